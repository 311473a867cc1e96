"""Writes out a language's abbreviations."""

from __future__ import annotations

import re
from collections.abc import Callable

from pipeline.languages.spoken.reader import Match, Place
from pipeline.languages.spoken.symbols import one_of

_BEFORE_A_NAME = r"(?= (?:d[eu] |d['’]|l[ae] )?[A-ZÀ-Ý\U000f0000-\U0010fffd])"


class Abbreviations:
    """`stop` gives the full stop to keep. A space in an abbreviation is optional."""

    def __init__(
        self,
        anywhere: dict[str, str],
        titles: dict[str, str],
        labels: dict[str, str],
        *,
        stop: Callable[[Match], str],
    ) -> None:
        tables = [_with_capitals(entries) for entries in (anywhere, titles, labels)]
        self._said = {written.replace(" ", ""): said for table in tables for written, said in table.items()}
        whole, title, label = (one_of(table).replace(r"\ ", " ?") for table in tables)
        self._pattern = re.compile(
            rf"(?<![^\W\d]|[.'’-])(?:(?P<anywhere>{whole})(?!\w)"
            rf"|(?P<title>{title})(?:(?<=\w\w\.)(?!\w)|{_BEFORE_A_NAME})|{label}(?= ?[0-9]| [IVX]+\b))"
        )
        self._stop = stop

    def expand(self, text: str) -> str:
        return self._pattern.sub(self._say, text)

    def _say(self, match: Match) -> str:
        place = Place.of(match)
        if match["title"] and len(match[0]) == 2 and match[0][1] == "." and place.follows_a_name:
            return match[0]  # An initial.
        stop = self._stop(match) if match["anywhere"] or not place.after else ""
        said = self._said[match[0].replace(" ", "")] + stop
        return " " * place.before[-1:].isdecimal() + said + " " * place.after[:1].isalnum()


def _with_capitals(entries: dict[str, str]) -> dict[str, str]:
    """As at the start of a sentence, but for those that would then be initials."""
    return {
        written[0].upper() + written[1:]: said[0].upper() + said[1:]
        for written, said in entries.items()
        if len(written) > 2 and written[1:3] != ". "
    } | entries
