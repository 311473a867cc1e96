"""Cuts a text that is too long for a model at its best borders. Standard library only."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator

from pipeline.languages import in_any

CHARACTERS_PER_SECOND = 16
"""A usual pace of narration, in the units of `speech_length`."""

UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""Kana and Han, as the inside of a character class."""

_SYLLABLE = re.compile(f"[{UNSPACED}\uac00-\ud7a3]")
_PAST_THE_ALPHABETS = re.compile("[^\0-\u303f]")
_SYLLABLE_LENGTH = 3

_CLOSERS = r"(?:[\"'”’»)\]_*」』）]|[«“](?=\s)|\s»(?!\w))*+"
_TITLES = "Mr|Mrs|Ms|Dr|St|Mt|Prof|Rev|Capt|Col|Gen|Lt|Sgt|Messrs|Mme|Mlle|No|Vol|Fig|vs|pp?|[A-Z]|[0-9]{1,2}"
# The language is not known here, and two of the others' abbreviations are English words.
_ABBREVIATION = re.compile(rf"\b(?:{_TITLES}|MM|Mgr|(?!(?i:on|me)\.){in_any('abbreviations')})\.\s+$")
# French sets a space inside its quotation marks and before its tall stops, and no cut belongs there.
_STRANDS_A_MARK = re.compile(r"(?<=\s)(?:»(?!\w)|[?!;:])|(?<=\s«\s)|(?<=^«\s)|[”」』）]")
_JOINING_WORDS = (
    "and|but|or|nor|yet|which|who|whom|whose|that|when|where|while|because|though|although|if|as|so"
)
# A border lies at the end of a match. The number is what cutting there is worth.
_BORDERS = [
    (worth, re.compile(pattern))
    for worth, pattern in [
        (10, r"\n\s*\n"),
        (9, rf"[.!?…।؟]{_CLOSERS}\s++(?![a-zà-ÿ.])|[。！？]++{_CLOSERS}"),
        (7, rf"[;:!?؛]{_CLOSERS}\s+|[；：]"),
        (6, rf",{_CLOSERS}\s++(?=(?:{_JOINING_WORDS})\b)|[,.]{_CLOSERS}[ ]*\n"),
        (5.5, r"(?:[—―]++|-{2,}+)(?![\"”’])\s*|\s[–-]\s+|[\n\t]"),
        (5, rf"[,،]{_CLOSERS}\s+|[、，]{_CLOSERS}"),
        (4, r"\)\s+|\s(?=[(“«])|[」』）]|.(?=[「『（])"),
        (3, rf"\s(?=(?:{_JOINING_WORDS})\b)"),
        (1.5, r"\s(?=(?:of|in|on|to|for|with|from|by|at)\b)|[ぁ-ゖ](?=[\u4e00-\u9fff])"),
        (0, r"\s+"),
        (-4, r"[-/]"),
    ]
]
_UNEVENNESS_COST = 4
_STUB_COST = 8
_LOOK_AHEAD = 16


def speech_length(text: str) -> int:
    """The length in characters, where one that is a whole syllable counts as three."""
    if text.isascii() or not _PAST_THE_ALPHABETS.search(text):
        return len(text)
    return len(text) + (_SYLLABLE_LENGTH - 1) * len(_SYLLABLE.findall(text))


def cut(text: str, limit: int) -> list[str]:
    """Returns the text in pieces whose `speech_length` is within the limit. Only spaces are lost."""
    return [text[start:end] for start, end in cut_spans(text, limit)]


def cut_spans(text: str, limit: int) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each piece of `cut`."""
    if limit < _SYLLABLE_LENGTH:
        raise ValueError(f"The limit must be at least {_SYLLABLE_LENGTH}, not {limit}.")
    start, stop = trim(text, 0, len(text))
    while start < stop:
        room = _room(text[start : min(stop, start + limit)], limit)
        end = stop if start + room >= stop else start + _best_border(text, start, room, stop - start)
        yield trim(text, start, end)
        start, _ = trim(text, end, stop)


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrows a span until it neither starts nor ends with white space."""
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def _room(window: str, limit: int) -> int:
    """How many of the window's characters fit."""
    room = len(window)
    while (excess := speech_length(window[:room]) - limit) > 0:
        room -= math.ceil(excess / _SYLLABLE_LENGTH)
    return room


def _best_border(text: str, start: int, room: int, remaining: int) -> int:
    window = text[start : start + room + _LOOK_AHEAD]
    even = remaining / math.ceil(remaining / room)
    stub = min(room // 6, 30)
    best, best_score = 0, -math.inf
    for worth, pattern in _BORDERS:
        if worth <= best_score:
            break
        for match in pattern.finditer(window):
            border = match.end()
            if trim(window, 0, border)[1] > room or border >= remaining:
                break
            score = worth - _UNEVENNESS_COST * abs(border - even) / room
            if min(border, remaining - border) < stub:
                score -= _STUB_COST
            if _ABBREVIATION.search(window, max(0, border - 12), border) or _STRANDS_A_MARK.match(
                window, border
            ):
                score -= worth + 3
            if score > best_score:
                best, best_score = border, score
    if best:
        return best
    border = max(1, int(even))
    while border > 1 and unicodedata.category(window[border]).startswith("M"):
        border -= 1  # An accent or a vowel sign stays with its letter.
    return border
