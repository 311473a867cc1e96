"""What the rewriting rules share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeAlias

Match: TypeAlias = re.Match[str]
Rewrite: TypeAlias = Callable[[Match], str]

STAND_INS = "\U000f0000-\U0010fffd"
"""Private characters that stand for words with a reading of their own, most often names."""

_SENTENCE_ENDS = re.compile(
    r"[\"'”’)\]]*\s*$|[\"'”’)\]]*\s+[\"“‘]?"
    r"(?:The|A|An|He|She|It|We|They|I|You|But|And|Then|There|This|That|These|In|On|At|His|Her|What|How)\b(?!\.)"
)


class Rules:
    """Patterns with their rewrites, applied in the order in which they were added."""

    def __init__(self) -> None:
        self._rules: list[tuple[str, Rewrite]] = []

    def rule(self, pattern: str) -> Callable[[Rewrite], Rewrite]:
        def add(rewrite: Rewrite) -> Rewrite:
            self._rules.append((pattern, rewrite))
            return rewrite

        return add

    def replace(self, pattern: str, template: str) -> None:
        self.rule(pattern)(lambda match: match.expand(template))

    def apply(self, text: str) -> str:
        for pattern, rewrite in self._compiled:
            text = pattern.sub(rewrite, text)
        return text

    @cached_property
    def _compiled(self) -> list[tuple[re.Pattern[str], Rewrite]]:
        return [(re.compile(pattern), rewrite) for pattern, rewrite in self._rules]


def full_stop(match: Match) -> str:
    """The full stop to keep where an abbreviation's own also ends the sentence."""
    return "." if match[0].endswith(".") and _SENTENCE_ENDS.match(match.string, match.end()) else ""


def word_before(match: Match) -> str:
    """What stands between the last two spaces before the match."""
    words = match.string[max(0, match.start() - 24) : match.start()].split()
    return words[-1].lstrip("\"'“‘([") if words else ""


def text_before(match: Match) -> str:
    return match.string[max(0, match.start() - 32) : match.start()]


def text_after(match: Match) -> str:
    return match.string[match.end() : match.end() + 32]


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of the words, or of a table's keys."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def pairs(table: str) -> dict[str, str]:
    """Reads `written=spoken, written=spoken`."""
    return dict(entry.strip().split("=") for entry in table.split(","))
