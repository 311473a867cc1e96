"""A book format is one function from a path and a `TextDecoder` to a `Book`, and its line in READERS."""

from __future__ import annotations

import pkgutil
import re
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.books import limits
from pipeline.books.book import Book
from pipeline.errors import Refusal

if TYPE_CHECKING:
    from pipeline.manifest.encoding import TextDecoder

# A reader is imported when it is used. A file with another ending is read as plain text.
READERS = {
    ".epub": "epub_book:read_epub",
    ".kepub": "epub_book:read_epub",
    ".markdown": "text_book:read_markdown",
    ".md": "text_book:read_markdown",
}
_NOT_PLAIN_TEXT = re.compile(r"\.(pdf|mobi|azw3?|kfx|docx?|odt|rtf|fb2|x?html?|djvu|parquet|csv|jsonl?)")


def read_book(path: Path, decoder: TextDecoder) -> Book:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise Refusal(f"{path} is a folder. If it is an unpacked EPUB, zip its contents first.")
    if suffix not in READERS and _NOT_PLAIN_TEXT.fullmatch(suffix):
        raise Refusal(f"{path} is not EPUB, plain text or Markdown. Convert it, with Calibre or pandoc.")
    reader = READERS.get(".epub" if suffix == ".zip" else suffix, "text_book:read_text")
    return pkgutil.resolve_name(f"{__name__}.{reader}")(path, decoder)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > limits.FILE_BYTES:
        raise Refusal(f"{path} is larger than the limit, {limits.FILE_BYTES // limits.MIB} MiB.")
    return data
