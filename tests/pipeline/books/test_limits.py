"""Oversized and malformed books are refused, and nothing outside the book is read."""

import zipfile

import pytest

from pipeline.books import limits
from pipeline.books.readers.builder import BlockBuilder
from pipeline.errors import Refusal

P = "<p>The ferry left at dawn.</p>"


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("ARCHIVE_ENTRIES", 3, "too many files"),
        ("ARCHIVE_DIRECTORY_BYTES", 100, "too many files"),
        ("ARCHIVE_UNPACKED_BYTES", 500, "unpacks to more"),
        ("BOOK_BYTES", 500, "documents unpack to more"),
        ("DOCUMENT_TAGS", 50, "tags"),
        ("BOOK_BLOCKS", 20, "paragraphs"),
    ],
)
def test_each_limit_refuses(epub, plan, monkeypatch, limit, value, message):
    book = epub(P * 40)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(Refusal, match=message):
        plan(book)


def test_a_document_that_unpacks_too_large(epub, plan):
    with pytest.raises(Refusal, match="more than the limit, 32 MiB"):
        plan(epub({"a.xhtml": b" " * (limits.FILE_BYTES + 1)}))


def test_an_entry_that_understates_its_size(epub, plan):
    book = epub(P)
    with zipfile.ZipFile(book, "a") as archive:
        archive.getinfo("OPS/text.xhtml").file_size = 20
        archive.writestr("other", "")
    with pytest.raises(Refusal, match="damaged"):
        plan(book)


@pytest.mark.parametrize("depth", [300, 5000])
def test_deep_markup(epub, text, plan, depth):
    with pytest.raises(Refusal, match="deep"):
        plan(epub("<div>" * depth + P + "</div>" * depth))
    with pytest.raises(Refusal, match="deep"):
        plan(text(">" * depth + " The ferry left.", "book.md"))


def test_entities_are_never_expanded(epub, text, plan):
    other = text("Not part of the book.", "other.txt")
    for value in ('"ha ha"', f'SYSTEM "{other.as_uri()}"'):
        page = f"<!DOCTYPE html [<!ENTITY a {value}>]><html><body><p>It is &a;</p></body></html>"
        with pytest.raises(Refusal, match="never expanded"):
            plan(epub({"a.xhtml": page.encode()}))


def test_a_dtd_is_not_loaded(epub, text, plan):
    dtd = text('<!ENTITY a "loaded">', "other.dtd")
    page = f'<!DOCTYPE html SYSTEM "{dtd.as_uri()}"><html><body><p>It is &a; here.</p></body></html>'
    assert plan(epub({"a.xhtml": page.encode()})).texts == ["It is &a; here."]


def test_a_path_cannot_leave_the_archive(text, plan, tmp_path):
    outside = text(f"<html><body>{P}</body></html>", "outside.xhtml")
    for href in (outside, f"../{outside.name}"):
        with zipfile.ZipFile(tmp_path / "book.epub", "w") as archive:
            archive.writestr("a.opf", f'<package><item id="a" href="{href}"/><itemref idref="a"/></package>')
        with pytest.raises(Refusal, match="not in the archive"):
            plan(tmp_path / "book.epub")


@pytest.mark.parametrize("name", ["book.md", "book.txt", "book.epub", "typed.epub"])
def test_too_many_paragraphs_are_refused_before_any_is_built(epub, text, plan, monkeypatch, name):
    monkeypatch.setattr(limits, "BOOK_BLOCKS", 20)
    monkeypatch.delattr(BlockBuilder, "finish")
    body = P * 15 if name == "book.epub" else "<pre>" + "Go.\n\n" * 15 + "</pre>"
    book = epub({"a": body, "b": body}) if name.endswith("epub") else text("Go.\n" * 21, name)
    with pytest.raises(Refusal, match="more than 20 paragraphs"):
        plan(book)


@pytest.mark.parametrize("limit", ["MARKDOWN_LINES", "EMPTY_LINES"])
def test_too_many_lines(text, plan, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 20)
    assert plan(text("Go.\r\n\r\n" * 20, "book.md")).rows
    with pytest.raises(Refusal, match=r"more than 20 (empty )?lines"):
        plan(text("Go.\r\n\r\n" * 21, "book.md"))
