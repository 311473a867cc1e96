"""Finds footnotes by their marks, and moves them to be read after the paragraph that cites them."""

from __future__ import annotations

import re

from pipeline.books.book import Block, Mark, Skip
from pipeline.books.outline import is_label
from pipeline.languages import in_any

_STAR_NOTE = re.compile(r"[*†‡]{1,3}(?=[\w“\"])[^*]*")
_STAR_MARK = re.compile(r"[\w.,;:!?”’)][*†‡]{1,3}(?![\w*])")
_TYPED_NOTE = re.compile(rf"\[(?i:{in_any('note_words')}) (\w{{1,4}})")
_TITLE = re.compile(rf"[\W_]*{in_any('notes_titles')}[\W_]*", re.IGNORECASE)
_LABEL = re.compile(
    r"[\[(（〔【]?[注註]?(?!(?:1[5-9]|20)\d\d )(\d{1,4})(?:[\])）〕】.、:*]|\s|$|(?=[A-ZА-Я][a-zа-я]|«))"
    r"|[\[(]([A-Za-z])[\])]|([*†‡]{1,3}|[①-⑳]|[⁰¹²³⁴-⁹]{1,3})"
)
_LONGEST_NOTE = 8
"""In paragraphs."""


def find_notes(blocks: list[Block]) -> dict[Block, Block]:
    """Marks notes as skipped. Returns, for each note that is cited, the block that first cites it."""
    labels = _skip_note_sections(blocks)
    labels |= _skip_closing_notes(blocks, taken=set(labels.values()))
    by_anchor = {anchor: block for block in blocks for anchor in block.anchors}
    order = {block: index for index, block in enumerate(blocks)}
    cited_by: dict[Block, Block] = {}
    waiting: dict[str, Block] = {}
    for block in blocks:
        label = labels.get(block) or _own_label(block)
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


def label_of_note(block: Block) -> str | None:
    """The label that a block starts with, if it stands where notes are expected."""
    match = _LABEL.match(block.text)
    return _own_label(block) or (match[match.lastindex or 0] if match else None)


def _skip_note_sections(blocks: list[Block]) -> dict[Block, str]:
    """Skips a line such as "Notes" with the labelled notes under it. Returns their labels."""
    labels: dict[Block, str] = {}
    worded = [block for block in blocks if block.text or _own_label(block)]
    for index, title in enumerate(worded):
        if len(title.text) < 80 and title.skip in (None, Skip.NOTE) and _TITLE.fullmatch(title.text):
            section = _note_section(worded, index + 1)
            for block in section:
                block.kind, block.skip = "text", block.skip or Skip.NOTE
                if label := label_of_note(block):
                    labels[block] = label
            if section:
                title.kind, title.level, title.skip = "heading", title.level, Skip.NOTE
    return labels


def _skip_closing_notes(blocks: list[Block], taken: set[str]) -> dict[Block, str]:
    """Skips a chapter's last paragraphs if they answer its unlinked marks one for one. Returns their labels.

    Their numbers are typed, or else are a list's own, under a line such as "Notes".
    """
    labels: dict[Block, str] = {}
    if not any(block.marks for block in blocks):
        return labels
    for chapter in _between_headings([block for block in blocks if block.text and not block.skip]):
        marks = ((mark, b) for b in chapter for mark in b.marks if mark.reason is Skip.NOTE_MARK)
        cited = list(dict.fromkeys(_label(m, b) for m, b in marks if not m.target and not _leads(m, b)))
        if not 0 < len(cited) < len(chapter) or taken.issuperset(cited):
            continue
        above, *last = chapter[-len(cited) - 1 :]
        is_titled = _TITLE.fullmatch(above.text[:80]) is not None
        if list(map(label_of_note, last)) == cited or (is_titled and all(b.stands_alone for b in last)):
            labels |= dict(zip(last, cited, strict=True))
            for block in [above, *last] if is_titled else last:
                block.skip = Skip.NOTE
    return labels


def _between_headings(blocks: list[Block]) -> list[list[Block]]:
    stretches: list[list[Block]] = []
    for block in blocks:
        is_start = (block.kind == "heading" or is_label(block.text)) and not _TITLE.fullmatch(block.text[:80])
        if not stretches or is_start or block.document is not stretches[-1][-1].document:
            stretches.append([])
        stretches[-1].append(block)
    return stretches


def _note_section(blocks: list[Block], start: int) -> list[Block]:
    """Up to the last note whose label counts on in the manner of the first. What follows that is prose."""
    end, count, is_bare, has_chapters = start, 0, None, False
    for index in range(start, len(blocks)):
        block, label = blocks[index], label_of_note(blocks[index])
        bare = label is not None and not _LABEL.sub("", block.text, 1).strip(" .")
        number = int(label) if label and label.isdecimal() else None
        if label and is_bare in (None, bare) and (bare or block.kind != "heading"):
            if number is None or not count or 0 < number - count <= 3 or (number == 1 and has_chapters):
                end, count, is_bare = index + 1 + bare, number or count, bare
                continue
            if bare:
                break
        if is_label(block.text) and (index == start or (has_chapters and index == end)):
            has_chapters = True  # The notes are listed chapter by chapter.
        elif is_bare is None or bare or block.kind == "heading" or is_label(block.text):
            break
        if index > end + _LONGEST_NOTE:
            break
    return blocks[start:end]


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
