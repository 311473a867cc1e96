"""Reads one page of HTML as a book. Markdown, Word and OpenDocument files become such a page first."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import unquote

from pipeline.books import limits
from pipeline.books.book import Book
from pipeline.books.readers import read_file
from pipeline.books.readers.builder import too_many_blocks
from pipeline.books.readers.markup import (
    Element,
    attributes,
    count_paragraphs,
    find_all,
    parse,
    plain_text,
    tag,
)
from pipeline.books.readers.xhtml import BLOCKS, DocumentReader
from pipeline.manifest.encoding import TextDecoder

_GUTENBERG = re.compile(
    r"(?i)^(?:the )?project gutenberg(?:'s| e-?(?:book|text)(?: of|,)?) "
    r"| ?[-–—|]{1,2} ?(?:a )?project gutenberg(?: e-?book)?\.?$"
)
# Elsewhere "by" needs its comma, because of titles such as "Death by Water".
_TITLE_AND_AUTHOR = re.compile(r"(.+), by ([^a-z].*)"), re.compile(r"(?i)(.+?)(?:,? by (.+?))?\.?")


def read_html(path: Path, decoder: TextDecoder) -> Book:
    markup = decoder.text(read_file(path), str(path))
    if count_paragraphs(markup.encode()) > limits.BOOK_BLOCKS:
        raise too_many_blocks(str(path))
    root = parse(markup, str(path))
    end_lines(root)
    book = book_of_page(root, path, "html")
    about = {meta.get("name", "").lower(): meta.get("content") for meta in find_all(root, "meta")}
    titles = [plain_text(title) for head in find_all(root, "head") for title in find_all(head, "title")]
    book.title = about.get("dc.title") or next(filter(None, titles), None)
    book.author = about.get("author") or about.get("dc.creator")
    book.language = attributes(root).get("lang")
    split_title(book)
    return book


def split_title(book: Book) -> None:
    """A page's title may name its author and its source too."""
    title = _GUTENBERG.sub("", book.title or "")
    if named := _TITLE_AND_AUTHOR[title != book.title].fullmatch(title):
        title, book.author = named[1], book.author or named[2]
    book.title = title or None


def book_of_page(root: Element, path: Path, format: str) -> Book:
    reader = DocumentReader(
        root, path.name, link=lambda href: path.name + unquote(href).removeprefix(path.name)
    )
    return Book(
        format=format, documents=[reader.document], blocks=reader.blocks, may_be_scanned=format != "markdown"
    )


def end_lines(root: Element) -> None:
    """Puts a newline after each line, or its row would touch the next and be set with no space between."""
    for element in root.iter():
        if (tag(element) == "br" or BLOCKS.fullmatch(tag(element))) and not (element.tail or "")[
            :1
        ].isspace():
            element.tail = "\n" + (element.tail or "")
