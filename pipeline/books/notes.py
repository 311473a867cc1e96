"""Finds footnotes by their marks, and moves them to be read after the paragraph that cites them."""

from __future__ import annotations

import re

from pipeline.books.book import Block, Mark, Skip

_STAR_NOTE = re.compile(r"[*†‡]{1,3}(?=[\w“\"])[^*]*")
_STAR_MARK = re.compile(r"[\w.,;:!?”’)][*†‡]{1,3}(?![\w*])")
_TYPED_NOTE = re.compile(r"\[Footnote (\w{1,4})")


def find_notes(blocks: list[Block]) -> dict[Block, Block]:
    """Marks notes as skipped. Returns, for each note that is cited, the block that first cites it."""
    by_anchor = {anchor: block for block in blocks for anchor in block.anchors}
    order = {block: index for index, block in enumerate(blocks)}
    cited_by: dict[Block, Block] = {}
    waiting: dict[str, Block] = {}
    for block in blocks:
        label = _own_label(block)
        if label in waiting:
            citing = waiting[label] if label == "*" else waiting.pop(label)
            if label != "*" or order[block] - order[citing] < 12:
                block.skip = Skip.NOTE
                cited_by[block] = citing
        if block.skip:
            continue
        if "*" in block.text and _STAR_MARK.search(block.text):
            waiting["*"] = block
        for mark in block.marks:
            if mark.reason is not Skip.NOTE_MARK or _leads(mark, block):
                continue
            note = by_anchor.get(mark.target or "")
            if note is None:
                waiting.setdefault(_label(mark, block), block)
            elif note is not block and note.kind == "text" and _is_note(note, _label(mark, block)):
                note.skip = Skip.NOTE
                cited_by.setdefault(note, block)
    return cited_by


def read_notes(blocks: list[Block], cited_by: dict[Block, Block]) -> list[Block]:
    """The blocks with their notes to be spoken. A note that nothing cites stays where it is."""
    kept: list[Block] = []
    moved: dict[Block, list[Block]] = {}
    citing = None
    for block in blocks:
        continues = block.skip is Skip.NOTE and block.kind == "text" and not block.anchors
        citing = cited_by.get(block, citing if continues and not _own_label(block) else None)
        if block.skip is Skip.NOTE and block.kind == "text":
            block.kind, block.skip = "note", None
        (moved.setdefault(citing, []) if citing else kept).append(block)
    return [block for host in kept for block in (host, *moved.get(host, ()))]


def _is_note(block: Block, label: str) -> bool:
    """A link's target is a note if it is marked as one, or starts with the link's label."""
    if block.skip in (Skip.NOTE, Skip.NOT_IN_READING_ORDER) or _own_label(block) == label:
        return True
    return re.match(rf"[\[(]?{re.escape(label)}(?!\w)", block.text) is not None


def _leads(mark: Mark, block: Block) -> bool:
    return not block.text or mark.start < block.offsets[0]


def _label(mark: Mark, block: Block) -> str:
    return block.document.text[mark.start : mark.end].strip().strip("[]()^:.")


def _own_label(block: Block) -> str | None:
    """The label that a block starts with, as a note does."""
    if block.marks and block.marks[0].reason is Skip.NOTE_MARK and _leads(block.marks[0], block):
        return _label(block.marks[0], block)
    if typed := _TYPED_NOTE.match(block.text):
        return typed[1]
    return "*" if _STAR_NOTE.fullmatch(block.text) else None
