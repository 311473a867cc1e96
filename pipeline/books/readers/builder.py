"""Gathers a document's text into blocks, remembering where each character came from."""

from __future__ import annotations

import re
from array import array

import numpy as np

from pipeline.books import limits
from pipeline.books.book import Block, Document, Mark, Reading, Skip
from pipeline.books.cutting import UNSPACED
from pipeline.books.readers import aozora
from pipeline.errors import Refusal
from pipeline.languages import in_any

INVISIBLE = "\u00ad\u200b\u2060\ufeff\x00-\x08\x0e-\x1b\x7f"
"""Soft hyphens, zero-width spaces and control codes, as the inside of a character class."""

_TOKEN = re.compile(rf"(\s+)|[^\s{INVISIBLE}]++(?: [^\s{INVISIBLE}]++)*+")
_NEEDS_NO_SPACE = re.compile(f"[{UNSPACED}\u3001-\u303f\uff00-\uff65]")
_CONJUNCTION = re.compile(rf"{in_any('after_an_open_hyphen')}\b")
_MAY_HOLD_MARK = re.compile(r"[\[{［〔（①-⑳⁰¹²³⁴-⁹1-9]")
_TYPED_MARK = re.compile(
    r"(?P<page>\[(?:Pg|Page|p\.) ?[0-9ivxlc]{1,6}\]|\{[0-9]{1,4}\})"
    r"|(?P<note>\[\^[\w-]{1,30}\]:?|\[[0-9]{1,3}\]|[［〔][注註]?\d{1,3}[］〕]|[\[（][注註]\d{0,3}[\]）]"
    r"|(?:(?<=[^\W0-9][.,;:!?”\"»。，」])|(?<=[.!?,][”\"»])|(?<=[^\W\d]{4})(?<!met[re]{2})(?<!met[re]{2}s))"
    r"⁽?[⁰¹²³⁴-⁹]{1,3}⁾?"
    r"|(?<=[\u3040-\ud7a3])[①-⑳](?=[，。、；！？”」]|\s*$)"
    r"|(?<=[а-яё]{3})[1-9][0-9]{0,2}(?![\w-]|[.,:][0-9])"
    r"|(?P<plain>(?:(?<=[a-zß-ÿа-я]{3}[.!?])|(?<=[^\W\d][.!?][”\"»)])|(?<=[^\W\d][)”»][.!?]))"
    r"[1-9][0-9]{0,2}(?:[,–][0-9]{1,3}){0,5}(?=\s+[A-ZÀ-ÞА-Я“\"«]|\s*$)))"
)
_TAKES_A_NUMBER = re.compile(
    rf"(?i)\b(?:{in_any('before_a_number')}|{in_any('chapter_words')}|pag|cap|стр|рис)\.$"
)
# Where several kinds of white space meet, the one that is latest in this list is kept.
_GAPS = ("", "wrap", " ", "\n", "\t")


class BlockBuilder:
    def __init__(self, document: Document) -> None:
        self.blocks: list[Block] = []
        self.block = Block(document)
        self.length = 0
        # Slices of this are copied at once, and a range would be copied number by number.
        self._places = array("i", np.arange(len(document.text), dtype=np.intc).tobytes())
        self._parts: list[str] = []
        self._gap = ""
        self._glued = False
        self._unwritten: list[tuple[int, str, bool]] = []
        """Characters that are pictures: their place, how to say them, and whether they open a word."""

    def add(self, text: str, start: int, *, find_marks: bool = True) -> None:
        """Adds text that lies at `start` in the document."""
        if not (find_marks and aozora.has_notation(text)):
            self._add_marked(text, start, find_marks)
            return
        lengths = {}
        for begin, end, is_text, say, reads_from in aozora.pieces(text):
            lengths[begin] = self.length
            if is_text:
                self._add_marked(text[begin:end], start + begin, find_marks)
                continue
            self.block.document.markup.append((start + begin, start + end))
            if reads_from is not None and lengths[reads_from] < self.length:
                self.read_as(lengths[reads_from], say)
            elif say:
                self.say_here(say)

    def say_here(self, say: str) -> None:
        """Has something spoken that the text lacks, such as a character that is set as a picture."""
        self._unwritten.append((self.length, say, bool(self._gap) or not self._parts))

    def _add_marked(self, text: str, start: int, find_marks: bool) -> None:
        done = 0
        for match in _TYPED_MARK.finditer(text) if find_marks and _MAY_HOLD_MARK.search(text) else ():
            if match["plain"] and _TAKES_A_NUMBER.search(text, max(0, match.start() - 12), match.start()):
                continue
            self._add_words(text, start, done, match.start())
            reason = Skip.PAGE_NUMBER if match["page"] else Skip.NOTE_MARK
            self.block.marks.append(Mark(start + match.start(), start + match.end(), reason))
            done = match.end()
            if text[done : done + 1] in tuple(".,;:"):
                self._gap = ""
        self._add_words(text, start, done, len(text))

    def gap(self, kind: str) -> None:
        self._gap = max(self._gap, kind, key=_GAPS.index)
        if self._unwritten and (last := self._unwritten[-1])[0] == self.length and last[2]:
            self._unwritten[-1] = (self.length, last[1].rstrip() + " ", True)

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
            self._unwritten = []
            return None
        if len(self.blocks) >= limits.BOOK_BLOCKS:
            raise too_many_blocks(block.document.name)
        block.text = "".join(self._parts)
        block.readings = [
            Reading(start + block.text[start].isspace(), end, say) for start, end, say in block.readings
        ]
        before = [entry for entry in self._unwritten if entry[2]]
        for place, say, opens in (
            before[::-1] + [e for e in self._unwritten if not e[2]] if block.text else ()
        ):
            _attach(block, place, say, opens=opens)
        self._unwritten = []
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
            self.block.offsets.extend(self._places[place : place + len(words)])
            self.length, self._gap, self._glued = len(self.block.offsets), "", False

    def _gap_before(self, words: str) -> str:
        """A wrapped line is a space, but not after a hyphen, nor in a script that has no spaces."""
        if self._gap not in ("wrap", "\n"):
            return self._gap
        before = self._parts[-1]
        hyphenated = before[-1] == "-" and before[-2:-1].isalpha() and not _CONJUNCTION.match(words)
        if self._gap == "\n":
            return "" if hyphenated and words[0].islower() else "\n"
        unspaced = _NEEDS_NO_SPACE.match(before[-1]) and _NEEDS_NO_SPACE.match(words)
        return "" if hyphenated or unspaced else " "


def _attach(block: Block, place: int, say: str, *, opens: bool) -> None:
    """A reading needs a span of text, so `say` joins that of the character after it, or before it."""
    goes_before = opens and place < len(block.text)
    index = place + block.text[place].isspace() if goes_before else place - 1
    own = next((r for r in block.readings if r.say and r.start <= index < r.end), None)
    start, end, said = own or (index, index + 1, block.text[index])
    if own:
        block.readings.remove(own)
    # First, so that it wins over a reading that only keeps foreign words as they are.
    block.readings.insert(
        0, Reading(start, end, f"{say}{said}" if goes_before else f"{said}{' ' * opens}{say}")
    )


def too_many_blocks(name: str) -> Refusal:
    return Refusal(f"{name} has more than {limits.BOOK_BLOCKS:,} paragraphs, which is the limit.")
