"""Turns a chapter's blocks into segments: one sentence each, so that an edit touches no other."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from pipeline.books.book import Block, Document, Reading, Skip, has_words
from pipeline.books.cutting import UNSPACED, cut_spans, speech_length, trim
from pipeline.books.dialogue import Span, speech_spans
from pipeline.books.options import Pause as Pause
from pipeline.books.pauses import pause_borders
from pipeline.books.sentences import sentence_spans
from pipeline.books.spoken import SpokenForm
from pipeline.manifest.row import MAX_PAUSE_SECONDS

_SHORT_SENTENCE = 3
"""Up to so many words, a sentence joins a neighbour in its paragraph; a paragraph does at one word."""
_WORD = re.compile(rf"[{UNSPACED}]{{1,3}}|[^\s{UNSPACED}]*\w[^\s{UNSPACED}]*")
_UNSPACED = re.compile(f"[{UNSPACED}\u3001-\u303f\uff00-\uff65]")


@dataclass(slots=True)
class Segment:
    """A row of the manifest. `start` and `end` are its place in the document."""

    document: Document
    start: int
    end: int
    text: str
    kind: str
    skip: Skip | None = None
    spoken: str = ""
    is_speech: bool = False
    pause: Pause | None = None
    marked_pause: float | None = None
    """What the author asks for in its place."""
    opens_block: bool = False
    follows_space: bool = False
    quotation: tuple[Block, int] | None = None
    """Its block, and the number of its speech there. Set only where speakers are told apart."""


@dataclass(frozen=True, kw_only=True)
class Segmenter:
    language: str
    limit: int
    spoken_form: SpokenForm
    dialogue: bool
    dashes: bool = False
    """Whether a dash opens speech in this book, even if its language seldom has that."""
    speakers: bool = False
    """Whether each quotation gets rows of its own, since the next may be someone else's."""

    def speeches(self, block: Block) -> list[Span]:
        is_voiced = self.dialogue and block.kind == "text"
        return speech_spans(block.text, self.language, dashes=self.dashes) if is_voiced else []

    def segments(self, blocks: list[Block]) -> list[Segment]:
        rows: list[Segment] = []
        marks: list[Segment] = []
        last: Segment | None = None
        for block in blocks:
            if last and block.kind in ("break", "heading") and (not block.skip or block.kind == "break"):
                last.pause = max(
                    last.pause or Pause.CLAUSE, Pause.SCENE if block.kind == "break" else Pause.HEADING
                )
            for segment in self._skipped(block) if block.skip else self._spoken(block):
                if rows and self._should_join(rows[-1], segment):
                    _join(rows[-1], segment)
                else:
                    rows.append(segment)
                last = last if segment.skip else rows[-1]
            marks += _marks(block)
        if last:
            last.pause = Pause.CHAPTER
        return _with_marks(rows, marks)

    def _skipped(self, block: Block) -> Iterator[Segment]:
        # Cut too, so that clearing `skip` by hand gives rows that can be spoken.
        for start, end in cut_spans(block.text, 4 * self.limit):
            segment = _segment(block, start, end)
            segment.skip = block.skip
            yield segment

    def _spoken(self, block: Block) -> Iterator[Segment]:
        readings = _Readings(self.spoken_form.readings(block.text, block.readings))
        speeches = self.speeches(block)
        sentences = (
            [(0, len(block.text))] if block.kind == "heading" else sentence_spans(block.text, self.language)
        )
        sentence_ends, edges = {end for _, end in sentences}, [edge for span in speeches for edge in span]
        segments = []
        for span in _spans(block.text, readings, sorted({*sentence_ends, *edges, *pause_borders(block)})):
            for start, end, spoken in self._fit(block, readings, *span):
                segment = _segment(block, start, end)
                number, is_inside = divmod(bisect_right(edges, (start + end) // 2), 2)
                segment.spoken, segment.is_speech = spoken, bool(is_inside)
                segment.quotation = (block, number) if is_inside and self.speakers else None
                segment.pause = Pause.SENTENCE if end in sentence_ends else Pause.CLAUSE
                if not has_words(spoken):
                    segment.skip, segment.pause = Skip.NO_WORDS, None
                segments.append(segment)
        if spoken_ones := [segment for segment in segments if not segment.skip]:
            spoken_ones[0].opens_block = True
            spoken_ones[-1].pause = Pause.HEADING if block.kind == "heading" else Pause.PARAGRAPH
        yield from segments

    def _fit(self, block: Block, readings: _Readings, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Cuts a span until its spoken form, which numbers make longer, is within the limit."""
        text, spoken = block.text[start:end], None
        size = length = speech_length(text)
        if length <= self.limit:
            spoken = self._say(block, readings, start, end)
            size = speech_length(spoken)
        spans = [(start, end)]
        if size > self.limit:
            limit = max(3, min(self.limit, length * self.limit // size if spoken else self.limit))
            borders = [start + stop for _, stop in cut_spans(text, limit)]
            spans = _spans(block.text, readings, borders, start=start, needs_words=False)
        if len(spans) == 1:
            yield start, end, spoken or self._say(block, readings, start, end)
        else:
            for span in spans:
                yield from self._fit(block, readings, *span)

    def _say(self, block: Block, readings: _Readings, start: int, end: int) -> str:
        heading = block.kind == "heading" and start == 0
        text, own = block.text[start:end], readings.within(start, end)
        return self.spoken_form.say(text, self.language, readings=own, heading=heading)

    def _should_join(self, one: Segment, two: Segment) -> bool:
        if one.skip or two.skip or one.kind != two.kind or one.kind == "heading":
            return False
        if one.is_speech != two.is_speech or one.quotation != two.quotation:
            return False
        if one.document is not two.document or two.start < one.end:
            return False
        if one.document.pauses and one.document.pauses_in(one.start, two.start):
            return False
        if len(one.spoken) + len(two.spoken) + 2 > self.limit:
            return False
        if two.opens_block:
            is_lone_word = _words(one) == 1 or (_words(two) == 1 and two.pause is Pause.PARAGRAPH)
            is_short = is_lone_word and one.pause is Pause.PARAGRAPH and one.kind == "text"
        else:
            is_short = min(_words(one), _words(two)) <= _SHORT_SENTENCE
        return is_short and speech_length(one.spoken) + speech_length(two.spoken) + 2 <= self.limit


def give_marked_pauses(documents: list[Document], rows: list[Segment]) -> None:
    """Each goes to the last spoken row that starts before it. Several in a row add up."""
    if not any(document.pauses for document in documents):
        return
    rank = {document: index for index, document in enumerate(documents)}
    spoken = sorted((row for row in rows if not row.skip), key=lambda row: (rank[row.document], row.start))
    starts = [(rank[row.document], row.start) for row in spoken]
    for document in documents:
        for place, seconds in document.pauses:
            if before := bisect_left(starts, (rank[document], place)):
                row = spoken[before - 1]
                row.marked_pause = min((row.marked_pause or 0) + seconds, MAX_PAUSE_SECONDS)


class _Readings:
    """A block's readings, found by position."""

    def __init__(self, readings: list[Reading]) -> None:
        self._readings, self._ends = readings, [reading.end for reading in readings]

    def outside(self, border: int) -> int:
        """Moves a border to the end of the reading that it would cut."""
        index = bisect_right(self._ends, border)
        if index < len(self._ends) and self._readings[index].start < border and self._readings[index].say:
            return self._ends[index]
        return border

    def within(self, start: int, end: int) -> list[Reading]:
        found = self._readings[bisect_right(self._ends, start) : bisect_left(self._ends, end) + 1]
        return [Reading(max(a, start) - start, min(b, end) - start, say) for a, b, say in found if a < end]


def _spans(
    text: str, readings: _Readings, borders: list[int], *, start: int = 0, needs_words: bool = True
) -> list[tuple[int, int]]:
    """The spans between borders. Stray punctuation stays with the words before it."""
    spans: list[tuple[int, int]] = []
    for begin, end in pairwise([start, *map(readings.outside, borders)]):
        begin, end = trim(text, begin, end)
        if begin == end:
            continue
        if spans and needs_words and not (has_words(text[begin:end]) and has_words(text[slice(*spans[-1])])):
            begin = spans.pop()[0]
        spans.append((begin, end))
    return spans


def _segment(block: Block, start: int, end: int) -> Segment:
    text = block.text[start:end].replace("\n", " ").replace("\t", " ")
    place = block.offsets[start], block.offsets[end - 1] + 1
    return Segment(
        block.document, *place, text, block.kind, follows_space=block.text[start - 1 : start].isspace()
    )


def _words(segment: Segment) -> int:
    """Counted no further than it matters."""
    first = segment.text.split(" ", _SHORT_SENTENCE + 1)[: _SHORT_SENTENCE + 1]
    if len(first) > _SHORT_SENTENCE and all(word[:1].isalnum() or word[1:2].isalnum() for word in first):
        return len(first)
    return len(list(islice(_WORD.finditer(segment.text[:80]), _SHORT_SENTENCE + 1)))


def _join(one: Segment, two: Segment) -> None:
    gap = "" if _UNSPACED.match(one.text[-1]) or not (two.follows_space or two.opens_block) else " "
    stop = "." if two.opens_block and gap and one.spoken[-1].isalnum() else ""
    one.text += gap + two.text
    one.spoken += stop + gap + two.spoken
    one.end, one.pause = two.end, two.pause


def _marks(block: Block) -> Iterator[Segment]:
    for start, end, reason, _ in block.marks:
        start, end = trim(block.document.text, start, end)
        text = " ".join(block.document.text[start:end].split())
        yield Segment(block.document, start, end, text, "mark", skip=reason)


def _with_marks(rows: list[Segment], marks: list[Segment]) -> list[Segment]:
    """Puts each mark after the last row that starts before it."""
    if not marks:
        return rows
    places: dict[Document, list[tuple[int, int]]] = {}
    for index, row in enumerate(rows):
        places.setdefault(row.document, []).append((row.start, index))
    for found in places.values():
        found.sort()
    keyed = [(index, 0, row) for index, row in enumerate(rows)]
    previous = -1
    for mark in marks:
        own = places.get(mark.document, [])
        if before := bisect_left(own, (mark.start, 0)):
            previous = own[before - 1][1]
        elif own:
            previous = own[0][1] - 1
        keyed.append((previous, 1, mark))
    return [row for *_, row in sorted(keyed, key=lambda entry: entry[:2])]
