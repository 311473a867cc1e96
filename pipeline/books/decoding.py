"""Reads a book's or a lexicon's bytes as text."""

from __future__ import annotations

import contextlib
from pathlib import Path

from pipeline.books import limits
from pipeline.errors import Refusal
from pipeline.manifest import encoding

# Files that claim these are, in practice, in Windows-1252 or UTF-8; detection does better.
_UNRELIABLE = ("ascii", "us-ascii", "latin1", "latin-1", "iso-8859-1")


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > limits.FILE_BYTES:
        raise Refusal(f"{path} is larger than the limit, {limits.FILE_BYTES // limits.MIB} MiB.")
    return data


def decode(data: bytes, name: str, *, declared: str | None = None) -> str:
    """`declared` is the encoding that the file itself names. Valid UTF-8 overrules it."""
    with contextlib.suppress(UnicodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    if declared and declared.lower() not in _UNRELIABLE and not declared.lower().startswith("utf"):
        with contextlib.suppress(UnicodeError, LookupError):
            return data.decode(declared)
    try:
        return encoding.decode(data)
    except (Refusal, ValueError) as error:
        raise Refusal(f"{name} cannot be read as text: {error}") from None
