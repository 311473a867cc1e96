"""Finds what a narrator leaves out where no markup says so: boilerplate, contents, notes."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import groupby, takewhile

from pipeline.books.book import Block, Skip, has_words
from pipeline.books.outline import CHAPTER, is_label
from pipeline.languages import in_any

_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG|\*END\*? ?THE SMALL PRINT", re.IGNORECASE)
_END = re.compile(r"(?:\*\*\* ?)?END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG", re.IGNORECASE)
_PRODUCED = re.compile(
    r"(?:Produced|E-?text prepared|Transcribed|This e-?(?:book|text) was \w+) (?:by|from)\b"
)
_COPYRIGHT = re.compile(
    r"[\W_]{0,3}(?:Copyright[ ,]+(?:©|\(c\)|[0-9]{4})|©|All rights reserved|ISBN\b)", re.I
)
_IMPRINT = re.compile(
    r"©|Copyright[ ,]+(?:\(c\)|[0-9]{4}\b)|(?i:all rights reserved)|\bISBN\b|No part of this|"
    r"Library of Congress|First published (?:in|by|[0-9])|is a work of fiction|"
    r"public domain|Creative Commons"
)
_LONGEST_IMPRINT = 3000
_BRACKETED = {
    "illustration": Skip.ILLUSTRATION,
    "footnote": Skip.NOTE,
    "sidenote": Skip.NOTE,
    "transcriber": Skip.CREDITS,
}
_OPENS_BRACKET = re.compile(rf"\[({'|'.join(_BRACKETED)})", re.IGNORECASE)
_SECTIONS = {
    Skip.CONTENTS: "contents_titles",
    Skip.NOTE: "notes_titles",
    Skip.INDEX: "index_titles",
    Skip.CREDITS: "credits_titles",
    Skip.LICENCE: "licence_titles",
}
_SECTION = {reason: re.compile(rf"[\W_]*{in_any(names)}[\W_]*", re.I) for reason, names in _SECTIONS.items()}
_PAGE_AT_LINE_END = re.compile(r"\S[ .\t]+(?:[0-9]{1,4}|[ivxl]{1,6})$", re.MULTILINE)
_LONGEST_ENTRY = 160


def skip_boilerplate(blocks: list[Block]) -> None:
    """Runs before headings are looked for, because a printed contents list looks like headings."""
    _skip_gutenberg(blocks)
    for index, block in enumerate(blocks):
        if block.text and not has_words(block.text):
            block.kind, block.skip = "break", block.skip or Skip.NO_WORDS
        elif len(block.text) < 400 and _COPYRIGHT.match(block.text):
            block.skip = block.skip or Skip.LICENCE
        elif not block.skip and (match := _OPENS_BRACKET.match(block.text)):
            _skip_bracket(blocks[index : index + 20], _BRACKETED[match[1].lower()])
        elif not block.skip and _SECTION[Skip.CONTENTS].fullmatch(block.text.partition("\n")[0][:60]):
            _skip_contents(blocks, index)
    _skip_link_lists(blocks)
    _skip_repeated_labels(blocks)
    _skip_copyright_pages(blocks)


def skip_sections(blocks: list[Block], starts_chapter: Callable[[Block], bool]) -> None:
    """Skips an index, say, from its heading to the next heading of the same rank."""
    sections: list[tuple[Skip, list[Block]]] = []
    heading = None
    for block in blocks:
        is_heading = block.kind == "heading"
        if heading and (
            (is_heading and block.level <= heading.level)
            or starts_chapter(block)
            or block.document is not heading.document
        ):
            heading = None
        if is_heading and not heading and (reason := _section_reason(block.text)):
            heading = block
            sections.append((reason, []))
        if heading:
            sections[-1][1].append(block)
    for reason, own in sections:
        for block in () if _only_shares_the_name(reason, own) else own:
            block.skip = block.skip or reason


def _section_reason(title: str) -> Skip | None:
    return next(
        (r for r, names in _SECTION.items() if r is not Skip.CONTENTS and names.fullmatch(title)), None
    )


def _only_shares_the_name(reason: Skip, blocks: list[Block]) -> bool:
    """A chapter about copyright is not a copyright page."""
    texts = [block.text for block in blocks if block.kind == "text"]
    if blocks[0].text.strip(".:").lower() == "notes":
        notes = [block for block in blocks if block.skip is Skip.NOTE or re.match(r"[0-9]+\b", block.text)]
        return len(notes) < len(texts) / 2
    if reason is Skip.INDEX:
        prose = [
            text for text in texts if len(text) > 100 and text.endswith(".") and not text[-2].isdecimal()
        ]
        return len(prose) > len(texts) / 2
    return blocks[0].text.lower() == "copyright" and not any(map(_IMPRINT.search, texts))


def _skip_copyright_pages(blocks: list[Block]) -> None:
    """A short page with several lines of legal matter holds nothing else, but perhaps the title above."""
    for _, group in groupby(blocks, lambda block: block.document):
        page = list(group)
        if len(page) == len(blocks) or sum(len(block.text) for block in page) > _LONGEST_IMPRINT:
            continue
        legal = [index for index, block in enumerate(page) if _IMPRINT.search(block.text)]
        if sum(len(_IMPRINT.findall(page[index].text)) for index in legal) > 1:
            for block in takewhile(lambda block: block.kind != "heading", page[legal[0] :]):
                block.skip = block.skip or Skip.LICENCE


def _skip_repeated_labels(blocks: list[Block]) -> None:
    """Chapter headings with nothing between them, which all come again, are a contents list."""
    keys = [None if block.skip or not is_label(block.text) else _entry_key(block.text) for block in blocks]
    last = {key: index for index, key in enumerate(keys)}
    for repeats, group in groupby(range(len(blocks)), lambda i: keys[i] is not None and last[keys[i]] > i):
        run = [blocks[index] for index in group]
        if repeats and len({_entry_key(b.text) for b in run if CHAPTER.fullmatch(b.text)}) > 1:
            # The run may end with the real heading of chapter 1, if a later part has that heading too.
            chapter = next(block for block in run if CHAPTER.fullmatch(block.text))
            is_real = _entry_key(run[-1].text) == _entry_key(chapter.text)
            for block in run[:-1] if is_real else run:
                block.skip = Skip.CONTENTS
            return


def _skip_gutenberg(blocks: list[Block]) -> None:
    start = next((index for index, block in enumerate(blocks[:500]) if _START.search(block.text)), -1)
    ends = (index for index in range(start + 1, len(blocks)) if _END.match(blocks[index].text))
    for block in blocks[: start + 1] + blocks[next(ends, len(blocks)) :]:
        block.skip = Skip.LICENCE
    for block in blocks[start + 1 : start + 3] if start >= 0 else ():
        if _PRODUCED.match(block.text):
            block.skip = Skip.CREDITS


def _skip_bracket(blocks: list[Block], reason: Skip) -> None:
    depth = 0
    for count, block in enumerate(blocks, 1):
        depth += block.text.count("[") - block.text.count("]")
        if depth <= 0:
            for inside in blocks[:count] if block.text.rstrip("._").endswith("]") else ():
                inside.skip = reason
            return


def _skip_contents(blocks: list[Block], heading: int) -> None:
    """The list ends where its first entry comes again, or just before the first prose."""
    end, seen = heading + 1, set[str]()
    while end < min(len(blocks), heading + 3000):
        block = blocks[end]
        is_link = block.linked > len(block.text) / 2
        if block.document is not blocks[heading].document or (block.kind == "heading" and not is_link):
            break
        if not is_link and _entry_key(block.text) in seen:
            break
        if not is_link and not _is_entries(block.text):
            # The last entries may really be the heading of this prose.
            labels = [i for i in range(max(heading + 2, end - 2), end) if _could_head(blocks[i])]
            end = min(labels, default=end)
            break
        if len(seen) < 3 and has_words(block.text):
            seen.add(_entry_key(block.text))
        end += 1
    if end > heading + 1 or "\n" in blocks[heading].text:
        for block in blocks[heading:end]:
            block.skip = block.skip or Skip.CONTENTS


def _could_head(block: Block) -> bool:
    if block.linked or "\n" in block.text or len(block.text) > 70:
        return False
    return is_label(block.text) or not _PAGE_AT_LINE_END.search(block.text)


def _entry_key(text: str) -> str:
    """An entry's first words, which its heading repeats."""
    words = re.findall(r"\w+", text[:60].partition("\n")[0].lower())
    return " ".join(words[: 2 if words and words[0] in ("chapter", "part", "book", "the", "a") else 1])


def _is_entries(text: str) -> bool:
    lines = text.split("\n")
    numbers = len(re.findall(r"(?i)\bchapter\b|\b[0-9]+\b|\b[IVXL]+\.", text))
    if numbers >= 3 and numbers > len(text) / 90:
        return True
    is_sentence = re.search(r"[a-z]{2} [a-z]+ [a-z]+[.!?][\"”]?$", text[-60:]) and not is_label(lines[0])
    return max(map(len, lines)) <= _LONGEST_ENTRY and not is_sentence


def _skip_link_lists(blocks: list[Block]) -> None:
    """Three or more lines in a row that are only links into the book are a contents list."""
    run: list[Block] = []
    for block in [*blocks, None]:
        if block and block.text and block.kind == "text" and block.linked >= 0.7 * len(block.text):
            run.append(block)
        elif block is None or block.text:
            for entry in run if sum(entry.text.count("\n") + 1 for entry in run) >= 3 else ():
                entry.skip = entry.skip or Skip.CONTENTS
            run = []
