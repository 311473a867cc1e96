"""A folder with one tagged MP3 for each chapter."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence

from mutagen import id3

from pipeline.audiobook.book import one_line
from pipeline.audiobook.staging import staged
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed
from pipeline.audiobook.tracks import Track
from pipeline.location import Location

_UNSAFE = re.compile(r'[<>:"/\\|?*\s]+')
_TITLE_BYTES = 120


def file_name(number: int, count: int, title: str) -> str:
    """Sorts in the book's order, and is allowed on Linux, macOS, Windows and a player's memory card."""
    title = _UNSAFE.sub(" ", one_line(title)).encode()[:_TITLE_BYTES].decode(errors="ignore").strip(" .")
    return f"{number:0{max(len(str(count)), 2)}d} {title}".strip() + ".mp3"


def write_mp3s(folder: Location, tracks: Sequence[Track], tags: Tags) -> list[Placed]:
    placed = []
    for number, track in enumerate(tracks, 1):
        name = file_name(number, len(tracks), track.chapter.title)
        with staged(folder / name) as path:
            shutil.copyfile(track.path, path)
            # Version 2.3, because Windows and many car players read no later one.
            _tag(track.chapter.title, f"{number}/{len(tracks)}", tags).save(path, v2_version=3)
        placed.append(Placed(track=track, number=number, file=name))
    return placed


def _tag(title: str, track: str, tags: Tags) -> id3.ID3:
    tag = id3.ID3()
    texts = {
        id3.TIT2: title,
        id3.TRCK: track,
        id3.TALB: tags.title,
        id3.TPE1: tags.author,
        id3.TPE2: tags.author,
        id3.TCOM: tags.narrator,
        id3.TCON: "Audiobook",
    }
    for frame, text in texts.items():
        if text:
            tag.add(frame(encoding=id3.Encoding.UTF16, text=text))
    if cover := tags.cover:
        front = id3.PictureType.COVER_FRONT
        tag.add(id3.APIC(encoding=id3.Encoding.LATIN1, mime=cover.media_type, type=front, data=cover.data))
    return tag
