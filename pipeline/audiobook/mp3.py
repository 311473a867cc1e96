"""A folder with one tagged MP3 for each chapter."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.audiobook import ffmpeg
from pipeline.audiobook.book import one_line
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed
from pipeline.audiobook.tracks import Track
from pipeline.files import Location

_UNSAFE = re.compile(r'[<>:"/\\|?*\s]+')
_TITLE_BYTES = 120
_TAGS_A_PROCESS = 32
_TAG_CHARACTERS = 2000


def file_name(number: int, count: int, title: str, ending: str = "mp3") -> str:
    """Sorts in the book's order, and is allowed on Linux, macOS, Windows and a player's memory card."""
    return f"{number:0{max(len(str(count)), 2)}d} {safe_title(title)}".strip() + f".{ending}"


def safe_title(title: str) -> str:
    return _UNSAFE.sub(" ", one_line(title)).encode()[:_TITLE_BYTES].decode(errors="ignore").strip(" .")


def write_mp3s(folder: Location, tracks: Sequence[Track], tags: Tags) -> list[Placed]:
    placed = []
    for number, (track, tag) in enumerate(zip(tracks, _id3_tags(tracks, tags), strict=True), 1):
        name = file_name(number, len(tracks), track.chapter.title)
        _write(folder / name, tag, track)
        placed.append(Placed(track=track, number=number, file=name))
    return placed


def write_mp3(target: Location, track: Track, tags: Tags) -> None:
    [tag] = _id3_tags([track], tags)
    _write(target, tag, track)


def _write(target: Location, tag: bytes, track: Track) -> None:
    with target.writing() as file, track.path.open("rb") as audio:
        file.write(tag)
        shutil.copyfileobj(audio, file, 1 << 20)


def _id3_tags(tracks: Sequence[Track], tags: Tags) -> Iterator[bytes]:
    """Only the tags: to copy the audio through ffmpeg would rewrite the header that keeps its timing."""
    with tempfile.TemporaryDirectory() as scratch:
        inputs: list[str | Path] = ["-f", "mp3", "-i", tracks[0].path]
        # Version 2.3, because Windows and many car players read no later one.
        output = ["-map", "0:a", "-c", "copy", "-t", "0.1", "-id3v2_version", "3", "-fflags", "+bitexact"]
        if tags.cover:
            inputs += tags.cover.as_input(Path(scratch))
            output += ["-map", "1:v", "-metadata:s:v", "comment=Cover (front)"]
        for start in range(0, len(tracks), _TAGS_A_PROCESS):
            arguments, files = list(inputs), []
            for number, track in enumerate(tracks[start : start + _TAGS_A_PROCESS], start + 1):
                files.append(Path(scratch, f"{number - start}.mp3"))
                own = {"title": track.chapter.title[:_TAG_CHARACTERS], "track": f"{number}/{len(tracks)}"}
                arguments += [*output, *tags.arguments(**own), files[-1]]
            ffmpeg.feed(arguments, [])
            for data in map(Path.read_bytes, files):
                # The tag's header has ten bytes. The last four give the length of the rest, seven bits each.
                yield data[: 10 + sum(byte << 7 * place for place, byte in enumerate(data[9:5:-1]))]
