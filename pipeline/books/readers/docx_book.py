"""Reads a Word file as a book. mammoth makes it HTML, with changes accepted and without comments."""

from __future__ import annotations

import io
import re
import zipfile
from collections import Counter
from pathlib import Path

import mammoth
from lxml import etree

from pipeline.books import limits
from pipeline.books.book import Book
from pipeline.books.outline import is_label
from pipeline.books.readers import read_start
from pipeline.books.readers.archive import Archive
from pipeline.books.readers.docx_parts import Styles, prepare, visible_text
from pipeline.books.readers.html_book import book_of_page, end_lines
from pipeline.books.readers.markup import Element, find_all, parse, plain_text
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder

_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_PARTS = re.compile(r"word/(document|footnotes|endnotes|styles|numbering)[0-9]*\.xml")
_STYLE_MAP = """
p[style-name^='toc '] => p.toc:fresh
p[style-name='Source Code'] => pre > code:separator('\\n')
p[style-name='Title'] => p.title:fresh
p.quire-heading-1 => h1:fresh
p.quire-heading-2 => h2:fresh
p.quire-heading-3 => h3:fresh
p.quire-heading-4 => h4:fresh
p.quire-heading-5 => h5:fresh
p.quire-heading-6 => h6:fresh
r.quire-hidden => span[hidden='']
r.quire-reading => rt
r.quire-base => ruby
br[type='page'] => hr:fresh
br[type='column'] => br:fresh
"""


def read_docx(path: Path, decoder: TextDecoder) -> Book:
    if read_start(path, 4) == _OLD_OR_ENCRYPTED:
        raise Refusal(f"{path} has a password, or is an old .doc file. Save it as .docx, with no password.")
    with Archive(path, "a Word file", decoder) as archive:
        parts = _read_parts(archive)
        about = (
            archive.parse("docProps/core.xml") if archive.find("docProps/core.xml") else etree.Element("none")
        )
    styles = Styles(parts.get("styles"), parts.get("numbering"))
    for name in ("document", "footnotes", "endnotes"):
        if name in parts:
            prepare(parts[name], styles)
    root = _as_page(parts, path)
    titles = [element for element in root.iterfind(".//p[@class='title']") if plain_text(element)]
    for title in titles if len(titles) > 2 else ():  # Some authors head every chapter in that style.
        title.tag = "h1"
    book = book_of_page(root, path, "docx")
    names = map(plain_text, [*(titles if len(titles) == 1 else ()), *find_all(about, "title")])
    book.title = next((name for name in names if name and not is_label(name)), None)
    book.author = next(map(plain_text, find_all(about, "creator")), None) or None
    lost = Counter("".join(visible_text(parts["document"]).split())) - Counter(book.documents[0].text)
    if lost:
        book.warnings.append(
            f"{lost.total():,} characters of {path.name} lie in shapes or other objects that cannot be read. "
            "Make them ordinary paragraphs to hear them."
        )
    return book


def _read_parts(archive: Archive) -> dict[str, Element]:
    if archive.has_password:
        raise Refusal(f"{archive.path} is protected by a password. Save a copy without one.")
    names = {match[1]: name for name in archive.names if (match := _PARTS.fullmatch(name))}
    if "document" not in names:
        raise Refusal(f"{archive.path} is a zip archive but not a Word file: it has no word/document.xml.")
    if sum(archive.read(name).count(b"<") for name in names.values()) > limits.DOCUMENT_TAGS:
        raise Refusal(f"{archive.path} has more than {limits.DOCUMENT_TAGS:,} tags, which is the limit.")
    return {part: archive.parse(name, strict=True) for part, name in names.items()}


def _as_page(parts: dict[str, Element], path: Path) -> Element:
    """mammoth sees only the parts that were parsed within our limits, and so no picture and no link."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, part in parts.items():
            archive.writestr(f"word/{name}.xml", etree.tostring(part, encoding="utf-8"))
    try:
        body = mammoth.convert_to_html(packed, style_map=_STYLE_MAP, ignore_empty_paragraphs=False).value
    except (LookupError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise Refusal(
            f"{path} is damaged ({error!r}). Open it in a word processor and save it again."
        ) from None
    root = parse(f"<html><body>{body}</body></html>", str(path))
    for note in root.xpath("//li[starts-with(@id, 'footnote-') or starts-with(@id, 'endnote-')]"):
        note.set("class", "footnote")
        note.findall(".//a")[-1].set("role", "doc-backlink")
    for reading in root.xpath("//ruby/following-sibling::*[1][self::rt]"):
        base = reading.getprevious()
        base.tail, reading.tail = reading.tail, None
        base.append(reading)
    for page_break in root.iter("hr"):
        page_break.tail = "\n\n" + (page_break.tail or "")  # A title on a new page is set apart.
    end_lines(root)
    return root
