"""A book format is one function from a path and a `TextDecoder` to a `Book`, and its line in READERS."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.books import limits
from pipeline.books.book import Book
from pipeline.errors import Refusal

if TYPE_CHECKING:
    from pipeline.manifest.encoding import TextDecoder

# A reader is imported when it is used. A file with another ending is read as plain text.
READERS = {
    ".docx": "docx_book:read_docx",
    ".epub": "epub_book:read_epub",
    ".htm": "html_book:read_html",
    ".html": "html_book:read_html",
    ".kepub": "epub_book:read_epub",
    ".markdown": "text_book:read_markdown",
    ".md": "text_book:read_markdown",
    ".odt": "odt_book:read_odt",
    ".pdf": "pdf.book:read_pdf",
    ".xhtml": "html_book:read_html",
}
# Books that must be converted first, and how.
UNREAD = {
    **dict.fromkeys([".doc", ".rtf", ".pages"], "Save it as .docx in a word processor."),
    **dict.fromkeys([".mobi", ".azw", ".azw3", ".kfx", ".fb2", ".djvu"], "Convert it to EPUB, with Calibre."),
}
FORMATS = "EPUB, DOCX, ODT, PDF, HTML, Markdown or plain text"
_MANIFESTS = (".parquet", ".csv", ".json", ".jsonl")


def read_book(path: Path, decoder: TextDecoder) -> Book:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise Refusal(f"{path} is a folder. If it is an unpacked EPUB, zip its contents first.")
    if suffix in UNREAD or suffix in _MANIFESTS:
        raise Refusal(f"{path} is not {FORMATS}. {UNREAD.get(suffix, 'A manifest needs no plan.')}")
    reader = READERS.get(".epub" if suffix == ".zip" else suffix, "text_book:read_text")
    return pkgutil.resolve_name(f"{__name__}.{reader}")(path, decoder)


def read_start(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None


def read_file(path: Path) -> bytes:
    data = read_start(path, limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise Refusal(f"{path} is larger than the limit, {limits.FILE_BYTES // limits.MIB} MiB.")
    return data
