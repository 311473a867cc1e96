"""Proves that a plan holds all of its source's text, once and in order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pipeline.books.book import Document
from pipeline.books.readers.builder import INVISIBLE
from pipeline.books.segments import Segment
from pipeline.errors import Refusal

_BLANK = re.compile(f"[{INVISIBLE}]+")


def verify(documents: Sequence[Document], rows: Sequence[Segment]) -> int:
    """Compares each row with the source itself. Returns how many visible characters were covered."""
    _verify_order(documents, rows)
    by_document: dict[Document, list[Segment]] = {document: [] for document in documents}
    for row in rows:
        by_document[row.document].append(row)
    return sum(_verify_document(document, own) for document, own in by_document.items())


def _verify_order(documents: Sequence[Document], rows: Iterable[Segment]) -> None:
    """Notes that were moved on request, and marks, which lie inside other rows, have no fixed order."""
    rank = {document: index for index, document in enumerate(documents)}
    reached = (0, 0)
    for row in rows:
        if row.kind not in ("note", "mark"):
            if (rank[row.document], row.start) < reached:
                raise _fault(row.document, row.start, "is out of order or repeated")
            reached = (rank[row.document], row.end)


def _verify_document(document: Document, rows: list[Segment]) -> int:
    # Each row crosses out its own characters, marks first; in the end none may be left.
    left = bytearray(document.text.encode("utf-32-le", "surrogatepass"))

    def take(start: int, end: int) -> str:
        taken = left[4 * start : 4 * end].decode("utf-32-le", "surrogatepass")
        left[4 * start : 4 * end] = bytes(4 * len(taken))
        return taken

    for start, end in document.markup:
        take(start, end)
    covered = 0
    for row in sorted(rows, key=lambda row: row.kind != "mark"):
        taken = take(row.start, row.end)
        written = _visible(taken)
        if taken != row.text and written != _visible(row.text):
            raise _fault(document, row.start, "differs from its row, or is in two rows")
        covered += len(written)
    if missed := re.search(rf"[^{INVISIBLE}\s]", left.decode("utf-32-le", "surrogatepass")):
        raise _fault(document, missed.start(), "is in no row")
    return covered


def _visible(text: str) -> str:
    if text.isprintable():  # No space but the plain one is, nor anything invisible.
        return text.replace(" ", "")
    return _BLANK.sub("", "".join(text.split()))


def _fault(document: Document, place: int, problem: str) -> Refusal:
    return Refusal(
        f"The coverage check failed: in {document.name}, the text at character {place:,} "
        f"({document.text[place : place + 40]!r}) {problem}. This is a fault in Quire; please report it."
    )
