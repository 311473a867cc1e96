"""Divides a book's blocks into chapters: by its contents, else its headings, else its files."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, takewhile
from statistics import median

from pipeline.books.book import Block, Book
from pipeline.books.cutting import CHARACTERS_PER_SECOND, speech_length
from pipeline.books.legal import is_the_end
from pipeline.books.outline import (
    CHAPTER,
    LONGEST_CHAPTER,
    is_first_chapter,
    is_label,
    is_only_a_label,
    is_part,
    undivided,
    without_ornaments,
)
from pipeline.languages import in_any

_HOUR = 3600 * CHARACTERS_PER_SECOND
_OPENING_PAGE = 120 * CHARACTERS_PER_SECOND
_TITLE_PAGE = 20 * CHARACTERS_PER_SECOND
_OPENING = re.compile(in_any("opening_pages"), re.IGNORECASE)


@dataclass
class Chapter:
    number: int
    title: str
    blocks: list[Block]
    part: str = ""

    @cached_property
    def size(self) -> int:
        return sum(speech_length(block.text) for block in self.blocks if not block.skip)

    @property
    def full_title(self) -> str:
        return f"{self.part.rstrip('.')}: {self.title}" if self.part else self.title


@dataclass(frozen=True)
class _Start:
    index: int
    title: str
    depth: int
    part: str = ""


def listed_blocks(book: Book) -> dict[Block, list[tuple[str, int]]]:
    """For each block that the contents point to, the titles and depths of their entries."""
    by_anchor: dict[str, Block] = {}
    waiting: list[str] = []
    for block in book.blocks:
        waiting += block.anchors
        if block.text:
            for anchor in waiting:
                by_anchor.setdefault(anchor, block)
            waiting = []
    listed: dict[Block, list[tuple[str, int]]] = {}
    for link in book.contents:
        found = by_anchor.get(link.target)
        if found is None and (found := by_anchor.get(link.target.partition("#")[0])) in listed:
            continue  # A link to a missing anchor leads to its file, unless another entry does.
        if found is not None:
            listed.setdefault(found, []).append((link.title, link.depth))
    return listed


def divide(book: Book, *, title: str) -> list[Chapter]:
    """Front matter is chapter 0, so that chapter 1 is where the reader expects it."""
    blocks = book.blocks
    sizes = [0, *accumulate(0 if block.skip else speech_length(block.text) for block in blocks)]
    starts = _choose(_starts(book), sizes)
    unlisted = not starts or starts[0].index > 0
    if unlisted:
        starts.insert(0, _Start(0, title, 0))
    chapters: list[Chapter] = []
    carried: list[Block] = []
    for start, end in zip(starts, [start.index for start in starts[1:]] + [len(blocks)], strict=True):
        own = blocks[start.index : end]
        spoken = [block for block in own if block.text and not block.skip]
        is_half_title = sizes[start.index] > _OPENING_PAGE and same_words(start.title, title)
        opens_the_next = is_half_title or is_part(start.title)
        if (
            chapters
            and not carried
            and len(spoken) == 1
            and len(spoken[0].text) < 20
            and is_the_end(spoken[0])
        ):
            chapters[-1].blocks += own
        elif spoken and not (opens_the_next and _is_only_a_title(spoken)):
            chapters.append(Chapter(0, start.title, carried + own, start.part))
            carried = []
        elif spoken or carried or not chapters:
            carried += own  # A part's heading opens its first chapter.
        else:
            chapters[-1].blocks += own
    if not chapters:
        return [Chapter(1, title, carried)]
    chapters[-1].blocks += carried
    return _number(chapters, title)


def doubts(chapters: list[Chapter]) -> list[str]:
    """Warnings of chapters whose length suggests that headings were missed, or imagined."""
    usual = median(chapter.size for chapter in chapters)
    warnings = [
        f"Chapter {chapter.number}, {chapter.title[:40]!r}, lasts {chapter.size / _HOUR:.1f} hours and may "
        "be several. Mark their headings in the book, or set `chapter` and `chapter_title` in the plan."
        for chapter in chapters
        if chapter.size > min(LONGEST_CHAPTER, max(_HOUR, 10 * usual) if chapter.number else _HOUR)
    ]
    short = sum(chapter.size < _TITLE_PAGE for chapter in chapters)
    if short >= max(10, len(chapters) / 3):
        warnings.append(
            f"{short:,} of the {len(chapters):,} chapters last under 20 seconds, and may be notes or a list."
        )
    return warnings


def same_words(one: str, two: str) -> bool:
    return re.sub(r"[\W_]+", "", one).casefold() == re.sub(r"[\W_]+", "", two).casefold()


def _is_only_a_title(blocks: list[Block]) -> bool:
    return all(
        block.kind == "heading" or (len(block.text) < 80 and block.text.rstrip(")）")[-1:].isalnum())
        for block in blocks
    )


def _number(chapters: list[Chapter], title: str) -> list[Chapter]:
    """Chapter 0 takes the opening pages, and a preface too if the book's own first chapter follows it."""
    count = len(list(takewhile(lambda chapter: _is_opening_page(chapter, title), chapters[:-1])))
    name = title
    first = next((index for index, chapter in enumerate(chapters[:12]) if is_first_chapter(chapter.title)), 0)
    if first and not count and same_words(chapters[0].title, title):
        count = 1  # However long, what stands under the book's own name is front matter.
    while count < first - 1 and chapters[count].size < _TITLE_PAGE and not is_label(chapters[count].title):
        count += 1  # The lines of a title page are often marked as headings.
    following = [is_first_chapter(chapter.title) for chapter in chapters[count : count + 2]]
    if following == [False, True]:
        is_named = is_label(chapters[count].title) or chapters[count].size >= _TITLE_PAGE
        count, name = count + 1, chapters[count].title if is_named else title
    if count:
        chapters[:count] = [Chapter(0, name, [block for front in chapters[:count] for block in front.blocks])]
    for number, chapter in enumerate(chapters, 0 if count else 1):
        chapter.number = number
    return chapters


def _is_opening_page(chapter: Chapter, title: str) -> bool:
    return chapter.size < _OPENING_PAGE and bool(
        same_words(chapter.title, title) or _OPENING.fullmatch(chapter.title)
    )


def _starts(book: Book) -> list[_Start]:
    listed = listed_blocks(book)
    entries = [
        _Start(index, name or _title_of(block), depth)
        for index, block in enumerate(book.blocks)
        for name, depth in listed.get(block, ())
    ]
    headings = [
        _Start(index, _title_of(block), block.level)
        for index, block in enumerate(book.blocks)
        if block.kind == "heading" and not block.skip
    ]
    labelled = sum(bool(CHAPTER.fullmatch(heading.title)) for heading in headings)
    # Converters leave contents such as "Cover, Start" on books with thirty chapters.
    if len({entry.index for entry in entries}) >= max(2, labelled / 3):
        return sorted(entries + _unlisted(book, entries, headings), key=lambda start: start.index)
    if len(headings) > 1 or len(book.documents) == 1:
        return headings or entries
    firsts = {block.document: index for index, block in reversed(list(enumerate(book.blocks))) if block.text}
    return [_Start(index, _title_of(book.blocks[index]), 0) for index in sorted(firsts.values())]


def _unlisted(book: Book, entries: list[_Start], headings: list[_Start]) -> list[_Start]:
    """The headings of the chapters that the contents omit, as entries below those that hold them."""
    listed = {book.blocks[entry.index] for entry in entries}
    by_block = {book.blocks[heading.index]: heading for heading in headings}
    deepest = max(entry.depth for entry in entries)
    found = []
    for stretch in undivided(book.blocks, listed.__contains__):
        own = [by_block[block] for block in stretch if block in by_block and block not in listed]
        labelled = [heading for heading in own if is_label(heading.title)]
        found += labelled if len(labelled) > 1 or len(own) < 2 else own
    return [replace(heading, depth=deepest + heading.depth) for heading in found]


def _title_of(block: Block) -> str:
    lines = [line for line in without_ornaments(block.text).strip("_*= ").split("\n") if line.strip("=-")]
    if len(lines) > 1 and is_only_a_label(lines[0]) and re.search(r"[0-9A-zÀ-я]$", lines[0]):
        lines[0] += "."
    title = " ".join(" ".join(lines).split())
    return title if block.kind == "heading" or len(title) <= 60 else title[:60].rsplit(" ", 1)[0] + "…"


def _choose(starts: list[_Start], sizes: list[int]) -> list[_Start]:
    """Keeps the levels that are chapters: it opens parts and whole works, but not chapters' sections."""
    ends, children = [len(sizes) - 1] * len(starts), [list[int]() for _ in starts]
    parents: list[int | None] = []
    open_entries: list[int] = []
    for number, start in enumerate(starts):
        while open_entries and starts[open_entries[-1]].depth >= start.depth:
            ends[open_entries.pop()] = start.index
        parents.append(open_entries[-1] if open_entries else None)
        if open_entries:
            children[open_entries[-1]].append(number)
        open_entries.append(number)
    opened: set[int | None] = {None}
    chosen: dict[int, int] = {}
    for number, start in enumerate(starts):
        if parents[number] not in opened:
            continue
        chosen[start.index] = number
        size = sizes[ends[number]] - sizes[start.index]
        holds_chapters = any(CHAPTER.fullmatch(starts[child].title) for child in children[number])
        is_large = size > min(_HOUR, 0.85 * sizes[-1]) and not CHAPTER.fullmatch(start.title)
        if holds_chapters or is_large or is_part(start.title):
            opened.add(number)
    # Where each part counts from one, "Chapter I" alone would not say which.
    uses = Counter(starts[number].title for number in chosen.values())
    recounted = {parents[number] for number in chosen.values() if uses[starts[number].title] > 1}
    return [
        replace(starts[number], part=starts[parent].title)
        if (parent := parents[number]) is not None
        and (uses[starts[number].title] > 1 or (parent in recounted and is_part(starts[parent].title)))
        else starts[number]
        for number in chosen.values()
    ]
