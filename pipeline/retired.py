"""Names of earlier releases that Quire no longer uses. `engine/moved.py` keeps them where they were."""

import codecs
import contextlib
from collections.abc import Iterable
from typing import Any

from pipeline.books.readers import read_file as read_file
from pipeline.books.readers.markup import Element, parse
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest import VoiceSpec
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.voices_file import voice_fields

EPUB_SUFFIXES = (".epub", ".kepub")
MARKDOWN_SUFFIXES = (".md", ".markdown")
QWEN_RATE = 24_000

# Files that claim these are, in practice, in Windows-1252 or UTF-8.
_UNRELIABLE = ("ascii", "us-ascii", "latin1", "latin-1", "iso-8859-1")


def decode(data: bytes, name: str, *, declared: str | None = None) -> str:
    """`declared` is the encoding that the file itself names. Unicode overrules it."""
    if declared and not declared.lower().startswith("utf") and declared.lower() not in _UNRELIABLE:
        with contextlib.suppress(Refusal):
            return TextDecoder(declared).text(data, name)
    return TextDecoder().text(data, name)


def detect(chunks: Iterable[bytes]) -> str:
    """The codec of a file, or `ValueError`."""
    data, decoder = b"".join(chunks), TextDecoder(note=lambda _: None)
    try:
        codec = decoder.codec([data], "The file")
    except Refusal as error:
        raise ValueError(str(error)) from None
    data.decode(codec)  # For its error, a ValueError, where UTF-8 is damaged.
    return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else codec


def parse_bytes(data: bytes, name: str) -> Element:
    return parse(decode(data, name), name)


def voice_from_table(name: str, table: Any, folder: Location) -> VoiceSpec:
    return VoiceSpec(**voice_fields(name, table, folder))
