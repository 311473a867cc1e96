"""Finds what a page holds beside its text: running heads, page numbers and footnotes."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import takewhile

from pipeline.books.book import Skip
from pipeline.books.outline import is_label
from pipeline.books.readers.pdf.lines import Line

_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:(?:page|seite|p[áa]gina|стр|p)\W*)?(?:[0-9]{1,5}|(?-i:[ivxl]{1,7}))(?: ?(?:/|of) ?[0-9]+)?\W*"
)
_SENTENCE = re.compile(r"[^\W\d]{2} [a-zß-ÿа-я]+[.!?][\"”»]?$|[。！？”」]$")
_NOTE_LABEL = re.compile(r"[0-9]{1,3}|[*†‡]{1,3}")
_LONGEST_HEAD = 120
_LONGEST_QUOTATION = 30
_SET_APART = 1.45
"""The least distance from a head to the text, in font sizes."""


def skip_running_heads(pages: list[list[Line]], body_size: float) -> None:
    """A head stands at a page's edge, at a height where other pages repeat their words or count on."""
    for edge in (min, max, min, max):  # A head may have two lines.
        outer = [found for page in pages if (found := _outer_row(page, edge is min))]
        rows, is_apart = [row for row, _ in outer], {row[0]: apart for row, apart in outer}
        heights = Counter(round(y / 3) for page in pages for y in {line.y for line in page if not line.skip})
        by_height: dict[int, list[list[Line]]] = defaultdict(list)
        for row in rows:
            if all(line.size < body_size * 1.15 for line in row) and _could_be_a_head(row):
                by_height[round(row[0].y / 3)].append(row)
        for height, own in by_height.items():
            keys = Counter(key for row in own for key in set(_keys(row)))
            repeated = sum(any(keys[key] > 1 for key in _keys(row)) for row in own)
            is_lone_number = len(pages) <= 2 and edge is max and _PAGE_NUMBER.fullmatch(_text(own[0]))
            # Where the text itself often reaches this height, its lines outnumber those that repeat.
            if is_lone_number or repeated > max(heights[height] * 0.4, len(pages) * 0.05):
                heads = (row for row in own if is_apart[row[0]] or any(keys[key] > 2 for key in _keys(row)))
                for line in (line for row in heads for line in row):
                    line.skip = Skip.PAGE_NUMBER if _PAGE_NUMBER.fullmatch(line.text) else Skip.RUNNING_HEAD


def skip_footnotes(pages: list[list[Line]], body_size: float) -> None:
    """A note starts with the label of a mark on its page, in smaller type. The lines are in reading order."""
    runs_over = False
    for page in pages:
        lines = [line for line in page if not line.skip]
        cited = {line.text[start:end] for line in lines for start, end in line.marks if start}
        cited.update(
            stars for line in lines for stars in re.findall(r"(?<=[\w.,])[*†‡]{1,3}(?!\w)", line.text)
        )
        note = None
        for index, line in enumerate(lines):
            label, is_small = _NOTE_LABEL.match(line.text), line.size < body_size * 0.95
            is_raised = bool(line.marks) and line.marks[0][0] == 0
            if label and label[0] in cited and (is_small or is_raised):
                cited.remove(label[0])
                note, line.marks = line, [label.span()]
            elif note and (line.y < note.y or not _goes_on(note, line, lines[index:], body_size)):
                note = None
            line.skip = Skip.NOTE if note else None
        small = list(takewhile(lambda line: line.size < body_size * 0.95, reversed(lines)))
        for line in small if runs_over and len(small) < len(lines) else ():
            line.skip = Skip.NOTE
        runs_over = bool(lines and lines[-1].skip) and not re.search(r"[.!?。)]\W*$", lines[-1].text)


def _goes_on(note: Line, line: Line, rest: list[Line], body_size: float) -> bool:
    """A quotation in a small note may be in the text's type: it is indented, or more notes are below it."""
    if abs(line.size - note.size) <= 0.5:
        return True
    if note.size >= body_size * 0.95 or line.size > body_size * 1.05:
        return False
    column = list(takewhile(lambda other: other.y >= line.y, rest[:_LONGEST_QUOTATION]))
    is_indented = all(other.left > note.left + note.size for other in column)
    return is_indented or any(abs(other.size - note.size) <= 0.5 for other in column)


def _outer_row(page: list[Line], at_top: bool) -> tuple[list[Line], bool] | None:
    """The first or last lines that are level, and whether they stand apart. If not, they must be short."""
    lines = sorted((line for line in page if not line.skip), key=lambda line: line.y, reverse=not at_top)
    row = list(takewhile(lambda line: line.is_level_with(lines[0]), lines))
    if not row:
        return None
    is_apart = len(row) == len(lines) or abs(lines[len(row)].y - row[0].y) >= _SET_APART * row[0].size
    is_short = len(_text(row)) < 0.6 * max(len(line.text) for line in lines)
    return (sorted(row, key=lambda line: line.left), is_apart) if is_apart or is_short else None


def _could_be_a_head(row: list[Line]) -> bool:
    return len(_text(row)) <= _LONGEST_HEAD and not _SENTENCE.search(_text(row))


def _keys(row: list[Line]) -> Iterator[str]:
    """What two pages' heads share: their words, or how far their number is from the page's own."""
    text = _text(row)
    yield "roman" if re.fullmatch(r"\W*[ivxl]{1,7}\W*", text) else text
    if not is_label(text):
        yield from (str(int(number) - row[0].page) + " on" for number in re.findall(r"\b[0-9]{1,5}\b", text))


def _text(row: list[Line]) -> str:
    return " ".join(line.text for line in row)
