"""Wraps the text of each row in spans that an overlay can point to, and changes nothing else."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipeline.audiobook.epub.xml import sibling_name
from pipeline.books.markup import Element, body_of, tag

_INLINE = frozenset(
    {"a", "abbr", "b", "bdi", "bdo", "br", "cite", "code", "data", "del", "dfn", "em", "i", "img", "ins",
     "kbd", "mark", "q", "ruby", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "u", "var",
     "wbr"}
)  # fmt: skip
_RUBY_PARTS = frozenset(("rb", "rp", "rt", "rtc"))
# These cannot hold a span, so they are highlighted whole.
_OPAQUE = frozenset(("math", "select", "svg", "textarea"))
_UNSEEN = frozenset(("", "rp", "rt", "script", "style"))


@dataclass(frozen=True)
class Highlight:
    id: str
    letters: int
    """Where a row needs several highlights, its time is shared out by these."""


@dataclass(frozen=True)
class _Extent:
    length: int
    letters: int
    first: int
    last: int
    """Counted from the element's start: its first visible character, and the one after its last."""
    inline: bool


@dataclass(frozen=True)
class _Piece:
    """A child element, or a stretch of text that no row's border cuts."""

    content: Element | str
    row: int | None
    letters: int


def _text_extent(text: str) -> _Extent:
    return _Extent(
        len(text), sum(map(str.isalnum, text)), len(text) - len(text.lstrip()), len(text.rstrip()), True
    )


class Highlighter:
    """`ranges` are the rows' offsets in the body's text: sorted, and without overlaps."""

    def __init__(self, root: Element, ranges: Sequence[tuple[int, int]], *, text_only: bool = False) -> None:
        """With `text_only` no element is put inside a span, as a navigation document demands."""
        self._body, self._ranges, self._text_only = body_of(root), ranges, text_only
        self._starts = [start for start, _ in ranges]
        self._borders = sorted({offset for pair in ranges for offset in pair})
        taken = set(root.xpath("//@id"))
        self._ids = (name for number in itertools.count(1) if (name := f"heard-{number}") not in taken)
        self._extents: dict[Element, _Extent] = {}
        self._found: list[list[Highlight]] = [[] for _ in ranges]

    def apply(self) -> list[list[Highlight]]:
        """For each range its highlights, in order: one, unless it crosses blocks or cuts an element."""
        self._measure(self._body)
        self._wrap(self._body, 0)
        return self._found

    def _measure(self, element: Element) -> _Extent:
        name = tag(element)
        parts = [_text_extent(element.text or "" if name else "")]
        for child in element:
            parts += [self._measure(child), _text_extent(child.tail or "")]
        length = letters = first = last = 0
        for part in parts:
            if part.last and name not in _UNSEEN:
                first, last = first if last else length + part.first, length + part.last
                letters += part.letters
            length += part.length
        inline = (not name or name in _INLINE or name in _RUBY_PARTS) and all(part.inline for part in parts)
        extent = self._extents[element] = _Extent(
            length, letters, first, last, inline or name in ("math", "svg")
        )
        return extent

    def _row_holding(self, start: int, end: int) -> int | None:
        row = bisect.bisect_right(self._starts, start) - 1
        return row if row >= 0 and max(end, start + 1) <= self._ranges[row][1] else None

    def _wrap(self, parent: Element, start: int) -> None:
        groups = []
        for row, group in itertools.groupby(list(self._pieces(parent, start)), key=lambda pair: pair[0].row):
            pairs = list(group)
            letters = sum(piece.letters for piece, _ in pairs)
            span = None
            if row is not None and letters:
                span = parent.makeelement(sibling_name(parent, "span"), id=next(self._ids))
                self._found[row].append(Highlight(span.get("id"), letters))
            elif row is None:
                for piece, offset in pairs:
                    if not isinstance(piece.content, str):
                        self._descend(piece.content, offset)
            groups.append((span, [piece.content for piece, _ in pairs]))
        if any(span is not None for span, _ in groups):
            _refill(parent, groups)

    def _descend(self, element: Element, start: int) -> None:
        extent = self._extents[element]
        if not extent.letters:
            return
        if tag(element) not in _OPAQUE:
            self._wrap(element, start)
            return
        first_row = max(bisect.bisect_right(self._starts, start) - 1, 0)
        for row in range(first_row, bisect.bisect_left(self._starts, start + extent.length)):
            if self._ranges[row][1] > start:
                element.set("id", element.get("id") or next(self._ids))
                self._found[row].append(Highlight(element.get("id"), extent.letters))

    def _pieces(self, parent: Element, start: int) -> Iterator[tuple[_Piece, int]]:
        yield from self._text_pieces(parent.text or "", start)
        start += len(parent.text or "")
        for child in parent:
            extent = self._extents[child]
            movable = extent.inline and not self._text_only and tag(child) not in _RUBY_PARTS
            row = self._row_holding(start + extent.first, start + extent.last) if movable else None
            yield _Piece(child, row, extent.letters), start
            start += extent.length
            yield from self._text_pieces(child.tail or "", start)
            start += len(child.tail or "")

    def _text_pieces(self, text: str, start: int) -> Iterator[tuple[_Piece, int]]:
        end = start + len(text)
        inside = self._borders[
            bisect.bisect_right(self._borders, start) : bisect.bisect_left(self._borders, end)
        ]
        for left, right in itertools.pairwise([start, *inside, end] if text else []):
            part = text[left - start : right - start]
            yield _Piece(part, self._row_holding(left, right), sum(map(str.isalnum, part))), left


def _refill(parent: Element, groups: Sequence[tuple[Element | None, Sequence[Element | str]]]) -> None:
    """Puts the same contents back, each group inside its span if it has one."""
    parent.text = None
    for child in list(parent):
        child.tail = None
        parent.remove(child)
    for span, contents in groups:
        if span is not None:
            parent.append(span)
        for content in contents:
            _append(parent if span is None else span, content)


def _append(parent: Element, content: Element | str) -> None:
    last = next(reversed(parent), None)
    if not isinstance(content, str):
        parent.append(content)
    elif last is None:
        parent.text = (parent.text or "") + content
    else:
        last.tail = (last.tail or "") + content
