"""A folder with one tagged WAV or FLAC file for each chapter."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from pipeline.audiobook import ffmpeg
from pipeline.audiobook.mp3 import file_name
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed
from pipeline.audiobook.tracks import Track
from pipeline.files import Location


def write_masters(folder: Location, tracks: Sequence[Track], tags: Tags) -> list[Placed]:
    placed = []
    for number, track in enumerate(tracks, 1):
        name = file_name(number, len(tracks), track.chapter.title, track.preset.codec)
        write_master(folder / name, track, tags, f"{number}/{len(tracks)}")
        placed.append(Placed(track=track, number=number, file=name))
    return placed


def write_master(target: Location, track: Track, tags: Tags, number: str = "") -> None:
    format = track.preset.codec
    with target.staged() as path, tempfile.TemporaryDirectory() as scratch:
        inputs: list[str | Path] = ["-f", format, "-i", track.path]
        output = ["-map", "0:a", "-c", "copy", "-fflags", "+bitexact"]
        if tags.cover and format == "flac":
            inputs += tags.cover.as_input(Path(scratch))
            output += [
                "-map",
                "1:v",
                "-disposition:v",
                "attached_pic",
                "-metadata:s:v",
                "comment=Cover (front)",
            ]
        output += tags.arguments(title=track.chapter.title[:2000], track=number)
        ffmpeg.feed([*inputs, *output, "-f", format, path], [])
