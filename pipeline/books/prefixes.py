"""Frees headings from the words that a web site puts before each: `The Ferry | Chapter 1`."""

from __future__ import annotations

import re
from collections import defaultdict

from pipeline.books.book import Block, Mark, Reading, Skip
from pipeline.books.cutting import UNSPACED
from pipeline.books.outline import CHAPTER, is_first_chapter, is_label

# Not a plain space after a word, as in "End of Chapter 1".
_BORDER = re.compile(rf"(?: [-–—|/>:]|[:：|》】{UNSPACED}])\s(?=\S)|[》】]")
_SHORT_LINE = re.compile(r"^.{4,120}$", re.MULTILINE)
_ENOUGH = 3


def free_headings(blocks: list[Block]) -> list[Block]:
    """Only in a book with no plain ones. The repeated words are skipped, as a running head is."""
    lines = (
        (b, line) for b in blocks if not b.skip and not b.linked for line in _SHORT_LINE.finditer(b.text)
    )
    found: dict[str, list[tuple[Block, re.Match[str]]]] = defaultdict(list)
    plain = 0
    for block, line in lines:
        if (plain := plain + bool(block.kind == "heading" or CHAPTER.fullmatch(line[0]))) >= _ENOUGH:
            return blocks
        for border in _BORDER.finditer(line[0], 0, 60):
            if CHAPTER.fullmatch(line[0][border.end() :]) and not is_label(line[0]):
                found[line[0][: border.end()]].append((block, line))
    prefix = max(found, key=lambda words: len(found[words]), default="")
    titles = [line[0][len(prefix) :] for _, line in found[prefix]]
    if len(set(titles)) < _ENOUGH or not is_first_chapter(titles[0]):
        return blocks
    borders: dict[Block, set[int]] = defaultdict(set)
    for block, line in found[prefix]:
        borders[block] |= {place for place in (line.start() - 1, line.end()) if 0 < place < len(block.text)}
    parts = [part for block in blocks for part in block.split(sorted(borders.get(block, ())))]
    for part in parts:
        if part.text.startswith(prefix) and part.text[len(prefix) :] in titles:
            _skip_start(part, len(prefix))
    return parts


def _skip_start(block: Block, length: int) -> None:
    block.marks.insert(0, Mark(block.offsets[0], block.offsets[length], Skip.RUNNING_HEAD))
    block.text, block.offsets = block.text[length:], block.offsets[length:]
    block.readings = [Reading(a - length, b - length, say) for a, b, say in block.readings if a >= length]
