"""Finds quoted speech in a paragraph."""

from __future__ import annotations

import re

from pipeline.languages import languages, rules_of

_CLOSERS = {marks[0]: marks[1:] for language in languages().values() for marks in language.quotes}
# These four also close a quotation or stand for an apostrophe, so they open one only before a word.
_SURE = re.escape("".join(_CLOSERS.keys() - set("\"»‘'")))
_OPENER = re.compile(
    rf"[{_SURE}]|(?<![\w.,!?])[\"»](?=\S)|(?<![\w.,!?])[‘'](?![Tt](?:is|was|were|will)\b)(?=[^\Wa-z\d])"
)
_DASH = re.compile(r"(?<=\S)([—―][.,;:]?)(?!\w)|(?<=[,.!?…] )[—–―]|(?<= )[—―](?=\w)")
_APOSTROPHE = re.compile(r"(?<=\w)[’']|[’'](?=\w)")
_SPEECH_ENDING = re.compile(r"[.,!?…—;:。、！？，-][\W_]*$")


def speech_spans(text: str, language: str) -> list[tuple[int, int]]:
    """Speech that is never closed runs to the paragraph's end. A quoted "term" is not speech."""
    if rules_of(language).dash_opens_speech and text.startswith(("—", "–", "―")):
        return _between_dashes(text)
    spans = []
    position = 0
    while opener := _OPENER.search(text, position):
        start, position = opener.start(), _end_of_quotation(text, opener)
        inside, before = text[start + 1 : position - 1], text[max(0, start - 2) : start].strip()
        introduced = start == 0 or before.endswith((":", ",", "：", "。", ".", "!", "?"))
        if introduced or position == len(text) > start + 40 or _SPEECH_ENDING.search(inside[-4:]):
            position += text[position : position + 1] in (",", ".")
            spans.append((start, position))
    return spans


def _between_dashes(text: str) -> list[tuple[int, int]]:
    """Spanish and Russian open speech with a dash, and set the narrator's words between two more."""
    borders = [0, *(dash.end() if dash[1] else dash.start() for dash in _DASH.finditer(text, 1)), len(text)]
    return list(zip(borders[::2], borders[1::2], strict=False))


def _end_of_quotation(text: str, opener: re.Match[str]) -> int:
    for closer in re.compile(f"[{_CLOSERS[opener[0]]}]").finditer(text, opener.end()):
        if not _APOSTROPHE.match(text, closer.start()):
            return closer.end()
        if not re.match(r"\w", text[closer.end() : closer.end() + 1]) and not re.search(
            r"(?:s|in)$", text[closer.start() - 2 : closer.start()]
        ):
            return closer.end()
    return len(text)
