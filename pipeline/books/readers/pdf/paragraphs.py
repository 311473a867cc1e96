"""Joins lines into paragraphs, across columns and pages, by their spacing, indents and lengths."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from pipeline.books.book import Skip
from pipeline.books.outline import CHAPTER, is_label, is_only_a_label
from pipeline.books.readers.pdf.lines import Line

_ENDED = re.compile(r"[.!?…:。！？][\"'”’“»«」』)\] ]*[0-9]{0,3}$|[”」]$")


@dataclass(eq=False)
class Paragraph:
    lines: list[Line]
    breaks: set[Line] = field(default_factory=set)
    """The lines that were meant to end, as in verse."""
    beside: list[Line] = field(default_factory=list)
    """The heads and footnotes of the pages that end while it is read."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


def paragraphs_of(pages: list[list[Line]]) -> list[Paragraph]:
    lines = [line for page in pages for line in page]
    layout = _Layout([line for line in lines if not line.skip])
    paragraphs: list[Paragraph] = []
    beside: list[Line] = []
    for line in lines:
        if line.skip:
            beside.append(line)
            continue
        gap = layout.gap(paragraphs[-1], line) if paragraphs else None
        if gap is None:
            paragraphs.append(Paragraph([line]))
        else:
            if gap == "\n":
                paragraphs[-1].breaks.add(paragraphs[-1].lines[-1])
            paragraphs[-1].lines.append(line)
        if beside:
            paragraphs[-1 if gap or len(paragraphs) == 1 else -2].beside += beside
            beside = []
    if paragraphs:
        paragraphs[-1].beside += beside
    return paragraphs


def notes_of(paragraph: Paragraph) -> list[Paragraph]:
    notes: list[Paragraph] = []
    for line in paragraph.beside:
        if line.skip is Skip.NOTE:
            if not notes or (line.marks and line.marks[0][0] == 0):
                notes.append(Paragraph([]))
            notes[-1].lines.append(line)
    return notes


def _is_below(one: Line, two: Line) -> bool:
    return one.page == two.page and two.y > one.y


class _Layout:
    """The margins of each line's column, and the book's usual distance between lines."""

    def __init__(self, lines: list[Line]) -> None:
        columns: list[list[Line]] = []
        for line in lines:
            if not columns or not _is_below(columns[-1][-1], line):
                columns.append([])
            columns[-1].append(line)
        # A title may span several columns, so the longest few lines do not count.
        edges = [
            (min(line.left for line in own), sorted(line.right for line in own)[(len(own) - 1) * 19 // 20])
            for own in columns
        ]
        self._width = median([right - left for left, right in edges] or [0])
        self._size = median([line.size for line in lines] or [0])
        self._margins = {
            line: (left, max(right, left + self._width))
            for own, (left, right) in zip(columns, edges, strict=True)
            for line in own
        }
        steps = Counter(
            round((two.y - one.y) / one.size, 1)
            for one, two in pairwise(lines)
            if _is_below(one, two) and not self._has_room(one, two) and not _ENDED.search(one.text[-8:])
        )
        self._leading = max(steps, key=steps.__getitem__, default=1.2)

    def gap(self, paragraph: Paragraph, line: Line) -> str | None:
        """A space where the last line was only full, a newline where it was meant to end, else None."""
        last = paragraph.lines[-1]
        is_first, ended = len(paragraph.lines) == 1, _ENDED.search(last.text[-8:]) is not None
        goes_on = not ended and line.text[0].islower()
        if not goes_on and abs(line.size - last.size) > 0.08 * last.size:
            return None
        if _is_below(last, line) and line.y - last.y > (self._leading + 0.25) * max(last.size, line.size):
            return None
        if not self._has_room(last, line):
            indent, before = self._indent(line), self._indent(last)
            opens = indent > 0.6 and (is_first or indent > before + 0.6)
            is_title = self._has_room(line, line) and not _ENDED.search(line.text[-8:])
            return None if ended and (opens or is_title or line.bold != last.bold) else " "
        if ended or line.bold != last.bold or (not goes_on and not _is_below(last, line)):
            return None
        if goes_on or last.right - last.left > 0.75 * self._width:
            return " "
        is_titled = is_first and CHAPTER.fullmatch(last.text) and not is_only_a_label(last.text)
        if is_titled and last.size > 1.12 * self._size and not is_label(line.text):
            return " "  # A long heading may wrap well within the margins.
        if is_label(line.text) or (is_first and (is_label(last.text) or is_only_a_label(last.text))):
            return None
        return "\n" if self._has_room(line, line) else None

    def _has_room(self, line: Line, following: Line) -> bool:
        """Whether the next word would have fitted. Centred lines leave half of their room on the left."""
        left, right = self._margins[line]
        before, after = line.left - left, right - line.right
        room = after + before if abs(before - after) < line.size else after
        return room > following.first_word + line.size

    def _indent(self, line: Line) -> float:
        return (line.left - self._margins[line][0]) / line.size
