"""Lets tools that need a seekable file on disk write anywhere, whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.location import Location

COPY_BYTES = 1 << 20


@contextmanager
def staged(target: Location) -> Iterator[Path]:
    """A path to write; the file takes the target's place if the block ends well."""
    folder = Path(target.parent.path if target.is_local else tempfile.gettempdir())
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{secrets.token_hex(8)}.tmp"
    try:
        yield partial
        if target.is_local:
            os.replace(partial, target.path)
        else:
            with partial.open("rb") as source, target.writing() as sink:
                shutil.copyfileobj(source, sink, COPY_BYTES)
    finally:
        partial.unlink(missing_ok=True)
