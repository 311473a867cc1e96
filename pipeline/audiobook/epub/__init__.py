"""An EPUB 3 whose text is highlighted as it is read, in the publisher's markup or in our own."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from pipeline.audiobook.book import Chapter
from pipeline.audiobook.epub import plain, publisher
from pipeline.audiobook.epub.overlays import add_narration
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed
from pipeline.audiobook.tracks import Track
from pipeline.books.readers.epub import Epub
from pipeline.files import Location
from pipeline.manifest.encoding import TextDecoder


def is_read_along(file: Location) -> bool:
    """Whether `write_epub` made it."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            return any(re.search(r"(^|/)quire[^/]*/highlight\.css$", name) for name in archive.namelist())
    except zipfile.BadZipFile:
        return False


def write_epub(
    target: Location,
    chapters: Sequence[Chapter],
    tracks: Sequence[Track],
    tags: Tags,
    source: Path | None,
    encoding: str | None = None,
) -> list[Placed]:
    with target.staged() as path:
        if source is None:
            publication, anchors = plain.typeset(chapters, tags)
            placed = add_narration(publication, tracks, anchors, tags.narrator)
            publication.write(path)
        else:
            with Epub(source, TextDecoder(encoding)) as epub:
                publication, anchors = publisher.adopt(epub, chapters, tags)
                placed = add_narration(publication, tracks, anchors, tags.narrator)
                publication.write(path)
    return placed
