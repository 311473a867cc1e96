"""A book as its readers hand it over: documents, and the blocks of text in them."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from pipeline.manifest.skips import Skip as Skip

DROP_CAPITAL = '["“‘]?[A-Z]'
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
SOURCE_VERSION = 1
"""The version of the rule by which `source_start` and `source_end` count characters."""


@dataclass(frozen=True)
class Link:
    """An entry of the contents. `target` is a file's name, with `#anchor` where there is one."""

    title: str
    target: str
    depth: int


@dataclass(eq=False)
class Document:
    """One file's text, in which rows keep their places."""

    name: str
    text: str
    markup: list[tuple[int, int]] = field(default_factory=list)
    """Spans that are not the book's words: scripts, styles, ruby readings."""
    pauses: list[tuple[int, float]] = field(default_factory=list)
    """The silences that the author asks for, in order: each one's place and seconds."""

    def pauses_in(self, after: int, last: int) -> list[int]:
        first, end = (bisect_left(self.pauses, (place + 1,)) for place in (after, last))
        return [place for place, _ in self.pauses[first:end]]


class Mark(NamedTuple):
    """Something within a block that is not read aloud. The span is in the document."""

    start: int
    end: int
    reason: Skip
    target: str | None = None


class Reading(NamedTuple):
    """How to say a span of a text. None keeps it as written, safe from the rules of the book's language."""

    start: int
    end: int
    say: str | None


@dataclass(eq=False, slots=True)
class Block:
    """A paragraph, heading, stanza or table row."""

    document: Document
    text: str = ""
    """With single spaces; a line ends with a newline, and a table's cell with a tab."""
    offsets: array[int] = field(default_factory=lambda: array("i"))
    """For each character, its place in the document."""
    kind: Literal["text", "heading", "note", "break"] = "text"
    level: int = 0
    """Of a heading."""
    skip: Skip | None = None
    marks: list[Mark] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    """The link targets that lead here."""
    linked: int = 0
    """How many characters are links to other places in the book."""
    group: int | None = None
    """Neighbouring blocks with the same number may be lines of one stanza."""
    stands_alone: bool = False
    """An item, a table's row or a caption, which no other block continues."""

    def absorb(self, other: Block, gap: str) -> None:
        """Appends the block that follows in the same document."""
        if self.text and other.text:
            self.text += gap
            self.offsets.extend([other.offsets[0]] * len(gap))
        shift = len(self.text)
        self.text += other.text
        self.offsets.extend(other.offsets)
        self.readings += [Reading(start + shift, end + shift, say) for start, end, say in other.readings]
        self.marks += other.marks
        self.anchors += other.anchors
        self.linked += other.linked

    def split(self, borders: list[int]) -> list[Block]:
        """The parts between the newlines at these places. Those after the first are plain text."""
        if not borders:
            return [self]
        parts = []
        for before, end in pairwise([-1, *borders, len(self.text)]):
            start = before + 1
            first = self.offsets[before] if start else -1
            last = self.offsets[end] if end < len(self.text) else len(self.document.text)
            part = Block(self.document, self.text[start:end], self.offsets[start:end])
            part.marks = [mark for mark in self.marks if first <= mark.start < last]
            part.readings = [
                Reading(max(a - start, 0), min(b, end) - start, say)
                for a, b, say in self.readings
                if start <= a < end or (say is None and a < start < b)
            ]
            parts.append(part)
        parts[0].kind, parts[0].level, parts[0].anchors = self.kind, self.level, self.anchors
        return parts


@dataclass(kw_only=True)
class Book:
    format: str
    documents: list[Document]
    blocks: list[Block]
    contents: list[Link] = field(default_factory=list)
    title: str | None = None
    author: str | None = None
    language: str | None = None
    cover: bytes | None = None
    cover_type: str | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    """The publisher's lexicon."""
    may_be_scanned: bool = False
    warnings: list[str] = field(default_factory=list)


def has_words(text: str) -> bool:
    return _LETTER_OR_DIGIT.search(text) is not None
