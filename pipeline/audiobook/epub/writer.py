"""Puts pages, audio and overlays into one EPUB."""

from __future__ import annotations

import logging
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from engine.errors import RequestError
from engine.languages import language_code
from pipeline.audiobook.book import Chapter
from pipeline.audiobook.epub.overlays import Targets, clips_by_document, smil
from pipeline.audiobook.epub.package import ACTIVE_CLASS, Package
from pipeline.audiobook.epub.plain import set_pages
from pipeline.audiobook.epub.publisher import copy_pages
from pipeline.audiobook.settings import AudiobookSettings
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed, clock
from pipeline.audiobook.tracks import Track
from pipeline.books.epub import Epub
from pipeline.errors import Refusal

log = logging.getLogger(__name__)


def write_epub(
    path: Path,
    chapters: Sequence[Chapter],
    tracks: Sequence[Track],
    tags: Tags,
    source: Path | None,
    settings: AudiobookSettings,
) -> list[Placed]:
    language = _language_tag(tags.language)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        if source is None:
            package, targets = set_pages(archive, chapters, tags, language)
        else:
            with Epub(source) as book:
                spoken = [row for chapter in chapters for row in chapter.spoken]
                package, targets = copy_pages(archive, book, spoken, tags.title)
            _apply_overrides(package, settings, tags, language)
        placed = [
            Placed(track=track, number=number, file=f"{package.own_folder}/audio-{number:03d}.mp3")
            for number, track in enumerate(tracks, 1)
        ]
        _add_narration(package, placed, targets, tags.narrator)
        package.close()
    return placed


def _language_tag(language: str | None) -> str:
    """A manifest may name its language (`english`); an EPUB wants a code."""
    tag = (language or "").strip().replace("_", "-")
    if re.fullmatch(r"[A-Za-z]{2}(-[A-Za-z0-9]{2,8})*", tag):
        return tag
    try:
        return language_code(tag) or "und"
    except RequestError:
        log.warning("%r is not a known language, so the EPUB states none. See --language.", language)
        return "und"


def _apply_overrides(package: Package, settings: AudiobookSettings, tags: Tags, language: str) -> None:
    for name, given, value in (
        ("title", settings.title, tags.title),
        ("creator", settings.author, tags.author),
        ("language", settings.language, language),
    ):
        if given and value:
            package.set_dublin_core(name, value)
    if settings.cover and tags.cover:
        package.set_cover(tags.cover)


def _add_narration(package: Package, placed: Sequence[Placed], targets: Targets, narrator: str) -> None:
    overlays = clips_by_document(placed, targets)
    played = {clip.audio for clips in overlays.values() for clip in clips}
    for place in placed:
        if place.file not in played:
            raise Refusal(
                f"No row of the chapter {place.track.chapter.title!r} has a place in the source, "
                "so no reader would play it. Keep the plan's source_ columns, or use --plain-markup."
            )
        package.add_file(place.file, "audio/mpeg", place.track.path)
    total_ms = 0
    for number, (document, clips) in enumerate(overlays.items(), 1):
        name = f"{package.own_folder}/overlay-{number:03d}.smil"
        item = package.add_file(name, "application/smil+xml", smil(name, clips))
        package.documents[document].set("media-overlay", item.get("id"))
        length_ms = sum(clip.end_ms - clip.start_ms for clip in clips)
        package.add_meta("media:duration", clock(length_ms / 1000), refines=item)
        total_ms += length_ms
    package.add_meta("media:duration", clock(total_ms / 1000))
    package.add_meta("media:narrator", narrator)
    package.add_meta("media:active-class", ACTIVE_CLASS)
