"""The silence after a segment: by what ends there, or by a mark that the author typed."""

from __future__ import annotations

import re
from bisect import bisect_left, insort
from collections.abc import Mapping

from pipeline.books.book import Block, Book, Mark, Reading, Skip
from pipeline.errors import Refusal
from pipeline.manifest.row import MAX_PAUSE_SECONDS

_TIME = re.compile(r"(?i)\s*([0-9]{0,9}[.,]?[0-9]{1,9})\s?(ms|s|secs?|seconds?)?\s*")
_TYPED = re.compile(
    r"(?i)\[pause(?:[:=\s]\s?(?P<time>[0-9.,]+\s?[a-z]{0,7}))?\]|<break(?P<attributes>\s[^<>]{0,80})?/?>(?:</break>)?"
)
_ATTRIBUTE = re.compile(r"(\w+)\s?=\s?[\"'“”‘’]?([\w.,-]+)")
_CLOSING = re.compile(r" ?(?:[.,;:!?…”’»)。，！？」]|[\"'](?!\w))+")
_STRENGTHS = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 1.0, "x-strong": 2.0}
_UNTIMED_S = 1.0


def seconds_of(named: Mapping[str, str]) -> float | None:
    """From the attributes of SSML's `break`. None for a time that is not one."""
    if "time" not in named:
        return _STRENGTHS.get(named.get("strength", ""), _UNTIMED_S)
    if not (time := _TIME.fullmatch(named["time"])):
        return None
    seconds = float(time[1].replace(",", ".")) / (1000 if (time[2] or "").lower() == "ms" else 1)
    if seconds > MAX_PAUSE_SECONDS:
        raise Refusal(
            f"The book asks for a pause of {named['time']}, and the limit is {MAX_PAUSE_SECONDS} s."
        )
    return seconds


def take_typed_pauses(book: Book) -> None:
    """Moves `[pause 2s]` and `<break time="2s"/>` out of the blocks' words, into their documents' pauses."""
    book.title = book.title and _TYPED.sub("", book.title).strip()
    for block in book.blocks:
        if block.skip or ("[" not in block.text and "<" not in block.text):
            continue
        for match in reversed(list(_TYPED.finditer(block.text))):
            named = dict(_ATTRIBUTE.findall((match["attributes"] or "").lower()))
            if (seconds := seconds_of({"time": match["time"]} if match["time"] else named)) is not None:
                place = block.offsets[match.start()]
                block.marks.append(Mark(place, block.offsets[match.end() - 1] + 1, Skip.PAUSE))
                insort(block.document.pauses, (place, seconds))
                _cut_out(block, *match.span())


def _cut_out(block: Block, start: int, end: int) -> None:
    text = block.text
    if text[start - 1 : start].isspace() and not re.match(r"[\w\"“‘«(<\[]", text[end : end + 1]):
        start -= 1
    elif not start and text[end : end + 1].isspace():
        end += 1
    block.text = text[:start] + text[end:]
    del block.offsets[start:end]

    def moved(place: int) -> int:
        return place if place <= start else max(start, place - (end - start))

    block.readings = [Reading(moved(a), moved(b), say) for a, b, say in block.readings if moved(a) < moved(b)]


def pause_borders(block: Block) -> list[int]:
    """Where in the block's text a marked pause falls. Closing punctuation stays with the words before it."""
    if not (block.document.pauses and block.text):
        return []
    places = block.document.pauses_in(block.offsets[0], block.offsets[-1])
    borders = (bisect_left(block.offsets, place) for place in places)
    return [closing.end() if (closing := _CLOSING.match(block.text, at)) else at for at in borders]
