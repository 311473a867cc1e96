"""Gathers a document's text into blocks, remembering where each character came from."""

from __future__ import annotations

import re

from pipeline.books import limits
from pipeline.books.book import Block, Document, Mark, Reading, Skip
from pipeline.books.cutting import UNSPACED
from pipeline.errors import Refusal

INVISIBLE = "\u00ad\u200b\u2060\ufeff\x00-\x08\x0e-\x1b\x7f"
"""Soft hyphens, zero-width spaces and control codes, as the inside of a character class."""

_TOKEN = re.compile(rf"(\s+)|[^\s{INVISIBLE}]+(?: [^\s{INVISIBLE}]+)*")
_NEEDS_NO_SPACE = re.compile(f"[{UNSPACED}\u3001-\u303f\uff00-\uff65]")
_MAY_HOLD_MARK = re.compile(r"[\[{⁰¹²³⁴-⁹]")
_TYPED_MARK = re.compile(
    r"(?P<page>\[(?:Pg|Page|p\.) ?[0-9ivxlc]{1,6}\]|\{[0-9]{1,4}\})"
    r"|(?P<note>\[\^[\w-]{1,30}\]:?|\[[0-9]{1,3}\]|(?<=[^\W0-9][.,;:!?”\"])[⁰¹²³⁴-⁹]{1,3})"
)
# Where several kinds of white space meet, the one that is latest in this list is kept.
_GAPS = ("", "wrap", " ", "\n", "\t")


class BlockBuilder:
    def __init__(self, document: Document) -> None:
        self.blocks: list[Block] = []
        self.block = Block(document)
        self.length = 0
        self._parts: list[str] = []
        self._gap = ""
        self._glued = False

    def add(self, text: str, start: int, *, find_marks: bool = True) -> None:
        """Adds text that lies at `start` in the document."""
        done = 0
        for match in _TYPED_MARK.finditer(text) if find_marks and _MAY_HOLD_MARK.search(text) else ():
            self._add_words(text, start, done, match.start())
            reason = Skip.PAGE_NUMBER if match["page"] else Skip.NOTE_MARK
            self.block.marks.append(Mark(start + match.start(), start + match.end(), reason))
            done = match.end()
            if text[done : done + 1] in tuple(".,;:"):
                self._gap = ""
        self._add_words(text, start, done, len(text))

    def gap(self, kind: str) -> None:
        self._gap = max(self._gap, kind, key=_GAPS.index)

    def glue(self, *, unless: str) -> None:
        """Joins the next word to the text so far, unless that ends in one of these letters."""
        self._glued = bool(self._parts) and self._parts[-1][-1] not in unless

    @property
    def at_line_start(self) -> bool:
        return self._gap == "\n"

    def read_as(self, start: int, say: str | None) -> None:
        """Gives a reading to all that was added since the block's length was `start`."""
        if start < self.length:
            readings = self.block.readings
            while readings and readings[-1].start >= start:
                readings.pop()
            readings.append(Reading(start, self.length, say))

    def finish(self) -> Block | None:
        """Ends the block, unless it holds nothing yet."""
        block, self._gap = self.block, ""
        if not (self._parts or block.marks or block.kind == "break"):
            return None
        if len(self.blocks) >= limits.BOOK_BLOCKS:
            raise too_many_blocks(block.document.name)
        block.text = "".join(self._parts)
        block.readings = [
            Reading(start + block.text[start].isspace(), end, say) for start, end, say in block.readings
        ]
        self.blocks.append(block)
        self.block, self._parts, self.length = Block(block.document), [], 0
        return block

    def _add_words(self, text: str, start: int, begin: int, end: int) -> None:
        for match in _TOKEN.finditer(text, begin, end):
            if match[1]:
                if text[match.start() - 1 : match.start()] != "\u00ad":
                    self.gap("wrap" if "\n" in match[1] or "\r" in match[1] else " ")
                continue
            words, place = match[0], start + match.start()
            if self._parts and not self._glued and (gap := self._gap_before(words)):
                self._parts.append(gap)
                self.block.offsets.append(place)
            self._parts.append(words)
            self.block.offsets.extend(range(place, place + len(words)))
            self.length, self._gap, self._glued = len(self.block.offsets), "", False

    def _gap_before(self, words: str) -> str:
        """A wrapped line is a space, but not after a hyphen, nor in a script that has no spaces."""
        if self._gap not in ("wrap", "\n"):
            return self._gap
        before = self._parts[-1]
        hyphenated = before[-1] == "-" and before[-2:-1].isalpha() and not re.match(r"(and|or)\b", words)
        if self._gap == "\n":
            return "" if hyphenated and words[0].islower() else "\n"
        unspaced = _NEEDS_NO_SPACE.match(before[-1]) and _NEEDS_NO_SPACE.match(words)
        return "" if hyphenated or unspaced else " "


def too_many_blocks(name: str) -> Refusal:
    return Refusal(f"{name} has more than {limits.BOOK_BLOCKS:,} paragraphs, which is the limit.")
