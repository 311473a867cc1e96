"""Gives each segment's text in a publisher's page an id to be highlighted by."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lxml import etree

from pipeline.audiobook.book import BookRow
from pipeline.audiobook.epub.html5 import BLOCKS
from pipeline.audiobook.epub.publication import fresh_names, ids_in
from pipeline.books.readers.markup import Element, body_of, plain_text, tag, text_nodes

# A span may stand around these, but not inside them.
_WHOLE = {"ruby", "math", "svg", "select", "textarea", "script", "style", "title", "audio", "video", "iframe"}


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """An element that holds a segment's text, or a part of it."""

    page: str
    id: str
    order: int
    """Its order in the page."""
    letters: int


Anchors = dict[int, list[Anchor]]
"""By the segment's position."""


@dataclass
class _Run:
    """Neighbouring texts and elements that belong to one segment, or to no segment."""

    owner: int | None
    parts: list[str | Element] = field(default_factory=list)


def mark(root: Element, page: str, segments: Iterable[BookRow]) -> Anchors:
    """Only spans and ids are added. A segment that crosses an element's border gets several anchors."""
    marker = _Marker(root, page, segments)
    marker.visit(body_of(root))
    return marker.anchors


class _Marker:
    def __init__(self, root: Element, page: str, segments: Iterable[BookRow]) -> None:
        self.anchors: Anchors = {}
        self._page, self._ids = page, fresh_names("quire-", ids_in(root))
        self._offset = 0
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._owners: list[int] = []
        for start, end, position in sorted(
            (s.place.start, s.place.end, s.position) for s in segments if s.place
        ):
            start = max(start, self._ends[-1] if self._ends else 0)
            if start < end:
                self._starts.append(start)
                self._ends.append(end)
                self._owners.append(position)

    def visit(self, element: Element) -> None:
        runs: list[tuple[int, _Run]] = []
        children, text = list(element), element.text
        for offset, owner, part in self._parts(text, children):
            if not runs or runs[-1][1].owner != owner:
                runs.append((offset, _Run(owner)))
            runs[-1][1].parts.append(part)
        if all(run.owner is None for _, run in runs):
            return
        element.text = None
        for child in children:
            child.tail = None
            element.remove(child)
        for offset, run in runs:
            self._put(run, element, offset)

    def _parts(self, text: str | None, children: list[Element]) -> Iterator[tuple[int, int | None, Element]]:
        yield from self._slices(text)
        for child in children:
            start = self._offset
            end = start + (sum(len(node.text) for node in text_nodes(child)) if tag(child) else 0)
            index = bisect_right(self._ends, start)
            touched = index < len(self._ends) and self._starts[index] < end
            inside = touched and self._starts[index] <= start and end <= self._ends[index]
            if touched and (tag(child) in _WHOLE or (inside and not _holds_block(child))):
                yield start, self._owners[index], child
            else:
                if touched and tag(child):
                    self.visit(child)
                yield start, None, child
            self._offset = end
            yield from self._slices(child.tail)

    def _slices(self, text: str | None) -> Iterator[tuple[int, int | None, str]]:
        while text:
            index, owner, length = bisect_right(self._ends, self._offset), None, len(text)
            if index < len(self._ends):
                if self._starts[index] <= self._offset:
                    owner, length = self._owners[index], self._ends[index] - self._offset
                else:
                    length = self._starts[index] - self._offset
            piece, text = text[:length], text[length:]
            yield self._offset, owner, piece
            self._offset += len(piece)

    def _put(self, run: _Run, parent: Element, offset: int) -> None:
        text = "".join(part if isinstance(part, str) else plain_text(part) for part in run.parts)
        if run.owner is None or not text.strip():
            _extend(parent, run.parts)
            return
        if len(run.parts) == 1 and not isinstance(run.parts[0], str) and not run.parts[0].get("id"):
            holder = run.parts[0]
        else:
            holder = etree.Element(etree.QName(etree.QName(parent).namespace, "span"))
            _extend(holder, run.parts)
        holder.set("id", next(self._ids))
        parent.append(holder)
        letters = sum(character.isalnum() for character in text)
        anchor = Anchor(page=self._page, id=holder.get("id"), order=offset, letters=letters)
        self.anchors.setdefault(run.owner, []).append(anchor)


def _holds_block(element: Element) -> bool:
    return any(tag(inner) in BLOCKS for inner in element.iter())


def _extend(parent: Element, parts: Iterable[str | Element]) -> None:
    for part in parts:
        if not isinstance(part, str):
            parent.append(part)
        elif (last := next(parent.iterchildren(reversed=True), None)) is not None:
            last.tail = (last.tail or "") + part
        else:
            parent.text = (parent.text or "") + part
