"""Finds the EPUB that a manifest was planned from."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

from pipeline.audiobook.settings import AudiobookSettings
from pipeline.books.book import SOURCE_VERSION
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Metadata

_REMEDY = "Name that book with --source, or do without its markup with --plain-markup."


def planned_from(metadata: Metadata) -> dict[str, Any]:
    """What the plan recorded of its source, if that was an EPUB."""
    record = metadata.extra.get("source")
    return record if isinstance(record, dict) and record.get("format") == "epub" else {}


def find_source(metadata: Metadata, settings: AudiobookSettings, book: Location | None = None) -> Path | None:
    """None if the text is to be set anew. Rows point into the source by offset, so it must be unchanged.

    `book` is where the project has it now.
    """
    record = planned_from(metadata)
    named = settings.source or (book.url if record and book and book.exists() else record.get("path"))
    if not named:
        return None
    if not locate(named).is_local and not settings.plain_markup:
        raise Refusal(f"The publisher's markup is read from a disk, and {named} is not on one. {_REMEDY}")
    path, out = Path(locate(named).path), locate(settings.out)
    if out.is_local and path.exists() and out.exists() and path.samefile(out.path):
        raise Refusal(f"The audiobook would overwrite the book that it was made from, {path}.")
    if settings.plain_markup:
        return None
    if record.get("version", SOURCE_VERSION) > SOURCE_VERSION:
        raise Refusal("The manifest was planned by a newer Quire. Upgrade, or use --plain-markup.")
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise Refusal(
            f"Cannot read {named}, which the manifest was planned from: {error.strerror}. {_REMEDY}"
        ) from error
    if digest != record.get("sha256", digest):
        raise Refusal(f"{path} is not the EPUB that the manifest was planned from, or has changed. {_REMEDY}")
    return path
