"""Finds what a narrator leaves out where no markup says so: boilerplate, contents, notes."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import takewhile

from pipeline.books import legal
from pipeline.books.book import Block, Skip, has_words
from pipeline.books.contents import skip_contents
from pipeline.books.notes import label_of_note
from pipeline.books.outline import is_label
from pipeline.books.readers import aozora
from pipeline.languages import in_any

_BRACKETED = {
    Skip.ILLUSTRATION: re.compile(rf"\[{in_any('illustration_words')}", re.IGNORECASE),
    Skip.NOTE: re.compile(rf"\[(?:footnote|sidenote|{in_any('note_words')} \w{{1,4}}:)", re.IGNORECASE),
    Skip.CREDITS: re.compile(rf"\[(?:transcriber|{in_any('credits_titles')})", re.IGNORECASE),
}
_SECTIONS = {
    Skip.NOTE: "notes_titles",
    Skip.INDEX: "index_titles",
    Skip.CREDITS: "credits_titles",
    Skip.LICENCE: "licence_titles",
}
_SECTION = {reason: re.compile(rf"[\W_]*{in_any(names)}[\W_]*", re.I) for reason, names in _SECTIONS.items()}
_CREDITS = re.compile(rf"[\W_]{{0,4}}{in_any('credits_titles')}(?:[\W_]*$|_?[:.\n])", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:(?: [^\W\d]+,?){4}[.!?]|[^\W\d]{6}。)[\"”»」]?$")
_LONGEST_CREDITS = 10_000


def skip_boilerplate(blocks: list[Block]) -> None:
    """Runs before headings are looked for, because a printed contents list looks like headings."""
    legal.skip_gutenberg(blocks)
    aozora.skip_file_notes(blocks)
    for index, block in enumerate(blocks):
        if block.text and not has_words(block.text):
            block.kind, block.skip = "break", block.skip or Skip.NO_WORDS
        elif not block.skip and block.text.startswith("["):
            for reason in (reason for reason, opens in _BRACKETED.items() if opens.match(block.text)):
                _skip_bracket(blocks[index : index + 20], reason)
    _skip_plain_credits(blocks)
    legal.skip_copyright_lines(blocks)
    skip_contents(blocks)
    legal.skip_copyright_pages(blocks)


def skip_sections(blocks: list[Block], starts_chapter: Callable[[Block], bool]) -> None:
    """Skips an index, say, from its heading to the next heading of the same rank."""
    sections: list[tuple[Skip, list[Block]]] = []
    heading = None
    for block in blocks:
        is_heading = block.kind == "heading" and block.level > 0  # A plain line over notes has no rank.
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
            block.skip = block.skip or (None if legal.is_the_end(block) else reason)


def _skip_plain_credits(blocks: list[Block]) -> None:
    """A transcriber's notes under a plain line: all that follows at the book's end, else one paragraph."""
    worded = [block for block in blocks if block.text and not block.skip]
    whole = left = sum(len(block.text) for block in worded)
    for index, block in enumerate(worded):
        if block.kind == "text" and (title := _CREDITS.match(block.text)):
            is_last = left < min(_LONGEST_CREDITS, whole / 4)
            end = len(worded) if is_last else index + 1 + (title.end() == len(block.text))
            for note in takewhile(lambda b: b.kind == "text" and not is_label(b.text), worded[index:end]):
                note.skip = None if legal.is_the_end(note) else Skip.CREDITS
        left -= len(block.text)


def _section_reason(title: str) -> Skip | None:
    return next((r for r, names in _SECTION.items() if names.fullmatch(title)), None)


def _only_shares_the_name(reason: Skip, blocks: list[Block]) -> bool:
    """A chapter about copyright is not a copyright page."""
    texts = [block.text for block in blocks if block.kind == "text"]
    if reason is Skip.NOTE:
        notes = [b for b in blocks[1:] if b.skip is Skip.NOTE or b.stands_alone or label_of_note(b)]
        return bool(texts) and len(notes) <= len(texts) / 2
    if reason is Skip.INDEX:
        return sum(bool(_SENTENCE.search(text[-80:])) for text in texts) > len(texts) / 2
    if reason is Skip.LICENCE and legal.are_spoken_credits(blocks):
        return True
    return blocks[0].text.lower() == "copyright" and not any(map(legal.IMPRINT.search, texts))


def _skip_bracket(blocks: list[Block], reason: Skip) -> None:
    depth = 0
    for count, block in enumerate(blocks, 1):
        depth += block.text.count("[") - block.text.count("]")
        if depth <= 0:
            for inside in blocks[:count] if block.text.rstrip("._").endswith("]") else ():
                inside.skip = reason
            return
