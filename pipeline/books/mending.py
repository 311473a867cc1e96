"""Undoes what pages did to a text: numbers between its lines, and words broken at a line's end."""

from __future__ import annotations

import re
from collections import Counter
from itertools import compress

from pipeline.books.book import Block, Document, Mark, Reading, Skip
from pipeline.languages import in_any, rules_of

_PAGE_NUMBER = re.compile(
    r"[0-9]{1,4}|(?P<labelled>(?:Page|PAGE) [0-9]{1,4}(?: of [0-9]+)?)|(?P<dashed>[-–—] ?[0-9]{1,4} ?[-–—])"
)
_BREAK = re.compile(r"-[ \t]*[\r\n]")
_HYPHENATED = re.compile(r"\b([^\W\d]++)-([a-zß-ÿа-я]+)")
_ENDING = re.compile("[a-z]?(?:ing|ed|ly|ful|ness|ment|[st]ion|ous|ity|ance|ence|ive|ible)s?")
_COMPOUND = re.compile(in_any("compounds"))
_ENOUGH_BREAKS = 10
_TITLE_PAGE = 60
_PAGE = 4500
"""More characters than a page holds."""
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)?")


def mark_page_numbers(blocks: list[Block]) -> None:
    """Bare numbers may head chapters. They count pages where some of them interrupt a sentence."""
    bare: list[Block] = []
    dashed: list[Block] = []
    interruptions = 0
    for index, block in enumerate(blocks):
        if block.kind != "text" or block.skip or block.stands_alone or block.marks:
            continue
        if (match := _PAGE_NUMBER.fullmatch(block.text)) and match["labelled"]:
            _make_mark(block)
        elif match:
            (dashed if match["dashed"] else bare).append(block)
            if 0 < index < len(blocks) - 1:
                before, after = blocks[index - 1].text, blocks[index + 1].text
                interruptions += after[:1].islower() and (before[-1:].isalpha() or before[-1:] in tuple(",-"))
    for block in bare if interruptions and interruptions >= len(bare + dashed) / 5 else ():
        _make_mark(block)
    if dashed and (interruptions >= len(dashed) / 5 or not _head_chapters(dashed, blocks)):
        for block in dashed:
            _make_mark(block)


def _head_chapters(numbers: list[Block], blocks: list[Block]) -> bool:
    """`- 2 -` counts pages, unless the first is above the text, or each has more text than a page."""
    above = sum(len(block.text) for block in blocks[: blocks.index(numbers[0])])
    opens = above < _TITLE_PAGE and len(numbers) > 1 and blocks[-1] is not numbers[-1]
    return opens or sum(len(block.text) for block in blocks) > _PAGE * (len(numbers) + 1)


def mend_words(documents: list[Document], blocks: list[Block]) -> None:
    """`wonder-ful` is said as one word and `well-known` as two. The book's own words tell which is which."""
    broken = {document for document in documents if _BREAK.search(document.text)}
    if not broken:
        return
    breaks = [
        (block, match)
        for block in blocks
        if block.document in broken
        for match in _HYPHENATED.finditer(block.text)
        if _BREAK.match(block.document.text, block.offsets[match.end(1)])
    ]
    halves = [(match[1], match[2]) for _, match in breaks]
    whole = are_whole_words(halves, "\n".join(document.text for document in documents))
    for block, match in compress(breaks, whole):
        block.readings.append(Reading(match.start(), match.end(), match[1] + match[2]))


def are_whole_words(halves: list[tuple[str, str]], text: str, *, typeset: bool = False) -> list[bool]:
    """For each word that a line's end broke, whether its hyphen is only there for that."""
    words = Counter(_WORD.findall(text.lower()))
    halves = [(first.lower(), second) for first, second in halves]
    is_usual = sum(bool(words[first + second]) for first, second in halves) > len(halves) / 2
    is_usual = is_usual if len(halves) >= _ENOUGH_BREAKS else typeset

    def is_whole(first: str, second: str) -> bool:
        hyphenated = f"{first}-{second}"
        if words[first + second] > words[hyphenated]:
            return True
        if words[hyphenated] or (words[first] > 1 and words[second] > 1) or _COMPOUND.fullmatch(hyphenated):
            return False
        return is_usual or _ENDING.fullmatch(second) is not None

    return [is_whole(*pair) for pair in halves]


def silence_glosses(blocks: list[Block], language: str) -> None:
    """The word is said and not its gloss, which may belong to only a part of it, or be no reading at all."""
    gloss = rules_of(language).gloss
    for block in blocks if gloss else ():
        block.readings += [Reading(*match.span(), "") for match in re.finditer(gloss, block.text)]


def _make_mark(block: Block) -> None:
    block.marks.append(Mark(block.offsets[0], block.offsets[-1] + 1, Skip.PAGE_NUMBER))
    block.text, block.readings = "", []
    del block.offsets[:]
