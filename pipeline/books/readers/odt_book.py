"""Reads an OpenDocument text as a book, by giving its elements the names that they have in HTML."""

from __future__ import annotations

from pathlib import Path

from lxml import etree

from pipeline.books.book import Book
from pipeline.books.readers.archive import Archive
from pipeline.books.readers.html_book import book_of_page, end_lines
from pipeline.books.readers.markup import Element, attributes, find_all, plain_text, tag
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder

# Deleted text is kept apart, in `tracked-changes`, so without that the changes are accepted.
_REMOVED = ("{*}tracked-changes", "{*}annotation", "{*}binary-data", "{*}title", "{*}desc", "{*}number")
_NAMES = {
    "a": "a",
    "line-break": "br",
    "list-item": "li",
    "p": "p",
    "ruby": "ruby",
    "ruby-text": "rt",
    "table-cell": "td",
    "table-of-content": "nav",
    "table-row": "tr",
}


def read_odt(path: Path, decoder: TextDecoder) -> Book:
    with Archive(path, "an OpenDocument text", decoder) as archive:
        listed = archive.read("META-INF/manifest.xml") if archive.find("META-INF/manifest.xml") else b""
        if archive.has_password or b"encryption-data" in listed:
            raise Refusal(f"{path} is protected by a password. Save a copy without one.")
        root = archive.parse("content.xml", strict=True)
        about = archive.parse("meta.xml") if archive.find("meta.xml") else etree.Element("none")
    if (text := root.find("{*}body/{*}text")) is None:
        raise Refusal(f"{path} is not an OpenDocument text: it has no body.")
    etree.strip_elements(text, *_REMOVED, with_tail=False)
    raised = {
        attributes(properties.getparent()).get("name")
        for properties in root.iter("{*}text-properties")
        if attributes(properties).get("text-position", "").startswith(("super", "3"))
    }
    notes = list(text.iter("{*}note"))
    for element in text.iterdescendants(etree.Element):
        _rename(element, raised)
    for number, note in enumerate(notes):
        _move_note(note, f"quire-note-{number}", text)
    end_lines(root)
    book = book_of_page(root, path, "odt")
    book.title = next(map(plain_text, find_all(about, "title")), None) or None
    authors = [*find_all(about, "initial-creator"), *find_all(about, "creator")]
    book.author = next(filter(None, map(plain_text, authors)), None)
    return book


def _rename(element: Element, raised: set[str | None]) -> None:
    name, named = tag(element), attributes(element)
    element.attrib.clear()
    element.tag = _NAMES.get(name, "span")
    if name == "h":
        level = named.get("outline-level", "1")
        element.tag = f"h{level}" if level in tuple("12345") else "h6"
    elif name in ("s", "tab"):
        element.text = " "
    elif name == "a":
        element.set("href", named.get("href", ""))
    elif name in ("bookmark", "bookmark-start"):
        element.set("id", named.get("name", ""))
    elif name == "span" and named.get("style-name", "") in raised:
        element.tag = "sup"


def _move_note(note: Element, anchor: str, text: Element) -> None:
    """A note's text stands inside the sentence that cites it, after its mark."""
    if len(note) == 2:
        mark, body = note
        mark.tag, body.tag = "a", "aside"
        mark.attrib.update({"role": "doc-noteref", "href": f"#{anchor}"})
        body.attrib.update({"role": "doc-footnote", "id": anchor})
        text.append(body)
