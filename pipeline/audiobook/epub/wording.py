"""Finds the rows whose `text` is no longer what the publisher's page shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.audiobook.book import Chapter, one_line
from pipeline.books.readers import read_book
from pipeline.manifest.encoding import TextDecoder

_LISTED = 20


def describe_rewording(source: Path, encoding: str | None, chapters: Sequence[Chapter]) -> str | None:
    lines = list(_reworded(source, encoding, chapters))
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"  and {len(lines) - _LISTED:,} more"]
    advice = "Correct the EPUB and use `plan --update`, or show the rows' own text with --plain-markup."
    heading = "The publisher's pages show other words than are heard, because `text` was edited:"
    return "\n".join([heading, *lines, advice]) if lines else None


def _reworded(source: Path, encoding: str | None, chapters: Sequence[Chapter]) -> Iterator[str]:
    book = read_book(source, TextDecoder(encoding, lambda note: None))
    rows = [row for chapter in chapters for row in chapter.rows]
    pages = {document.name: list(document.text) for document in book.documents}
    # Ruby readings and page numbers lie inside a row's place, and are no part of its text.
    unread = [(document.name, *span) for document in book.documents for span in document.markup]
    unread += [(block.document.name, mark.start, mark.end) for block in book.blocks for mark in block.marks]
    unread += [(r.place.file, r.place.start, r.place.end) for r in rows if r.place and r.kind == "mark"]
    for name, start, end in unread:
        page = pages.get(name, [])
        page[start:end] = [""] * len(page[start:end])
    for row in rows:
        if row.status == "ok" and row.place and row.kind != "mark":
            shown = "".join(pages.get(row.place.file, [])[row.place.start : row.place.end])
            if _letters(shown) != _letters(row.text):
                both = f"{one_line(shown)!r} is heard as {one_line(row.text)!r}"
                yield f"  row {row.position + 1}, {row.id}: {both}"


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
