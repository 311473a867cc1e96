"""Joins encoded chapters into an M4B without encoding them again, and reads it back."""

from __future__ import annotations

import itertools
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.audiobook import ffmpeg
from pipeline.audiobook.presets import AAC_FRAME
from pipeline.audiobook.tags import Tags
from pipeline.audiobook.timeline import Placed
from pipeline.audiobook.tracks import Track
from pipeline.files import Location
from pipeline.files.location import COPY_BYTES

_MAX_NERO_CHAPTERS = 255
_MARK_TOLERANCE_S = 0.002
_AUDIOBOOK = "2"
# With a thread for each input, ffmpeg 5 spends most of its time handing packets over.
_NO_THREAD = ("-thread_queue_size", "0")


def write_m4b(target: Location, tracks: Sequence[Track], tags: Tags) -> list[Placed]:
    offsets = itertools.accumulate((track.samples for track in tracks), initial=0)
    placed = [
        Placed(track=track, number=number, file=target.name, offset=offset)
        for number, (track, offset) in enumerate(zip(tracks, offsets, strict=False), 1)
    ]
    with target.staged() as path, tempfile.TemporaryDirectory() as scratch:
        ffmpeg.feed([*_arguments(placed, tags, Path(scratch)), path], _packets(tracks))
        verify(path, placed)
    return placed


def _packets(tracks: Sequence[Track]) -> Iterator[bytes]:
    for track in tracks:
        with track.path.open("rb") as file:
            while data := file.read(COPY_BYTES):
                yield data


def _arguments(placed: Sequence[Placed], tags: Tags, scratch: Path) -> list[str | Path]:
    marks = scratch / "chapters.txt"
    marks.write_text(";FFMETADATA1\n" + "".join(map(_mark, placed)), encoding="utf-8", newline="\n")
    inputs: list[str | Path] = [*_NO_THREAD, "-f", "aac", "-i", "pipe:0"]
    inputs += [*_NO_THREAD, "-f", "ffmetadata", "-i", marks]
    outputs = ["-map", "0:a", "-map_chapters", "1", "-c", "copy"]
    if tags.cover:
        inputs += [*_NO_THREAD, *tags.cover.as_input(scratch)]
        outputs += ["-map", "2:v", "-disposition:v", "attached_pic"]
    outputs += tags.arguments(media_type=_AUDIOBOOK)
    for index, place in enumerate(placed):
        if (title := place.track.chapter.title).endswith("\\"):
            outputs += [f"-metadata:c:{index}", f"title={title}"]
    # Nero's list of chapters ends at 255, and some players would prefer it to the complete QuickTime one.
    flags = "+faststart" + ("+disable_chpl" if len(placed) > _MAX_NERO_CHAPTERS else "")
    return [*inputs, *outputs, "-movflags", flags, "-brand", "M4B ", "-f", "ipod"]


def _mark(place: Placed) -> str:
    # ffmpeg misreads a line that ends in a backslash, even an escaped one: such a title is an argument.
    title = re.sub(r"[=;#\\\n\r]", r"\\\g<0>", place.track.chapter.title.rstrip("\\"))
    start, end = round(place.start * 1000), round(place.end * 1000)
    return f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={title}\n"


def verify(path: Path, placed: Sequence[Placed]) -> None:
    """Checks that the file holds every frame that was measured, and every mark in its place."""
    report = ffmpeg.probe(path)
    audio = next(stream for stream in report["streams"] if stream["codec_type"] == "audio")
    frames, expected = int(audio["nb_frames"]), sum(place.track.samples for place in placed) // AAC_FRAME
    if (
        frames != expected
        or abs(float(audio["duration"]) - placed[-1].end) > AAC_FRAME / placed[0].track.preset.rate
    ):
        raise ffmpeg.EncodingError(
            f"The M4B reads back as {frames:,} frames in {float(audio['duration']):.3f} s, "
            f"not {expected:,} in {placed[-1].end:.3f} s."
        )
    marks = report["chapters"]
    if len(marks) != len(placed):
        raise ffmpeg.EncodingError(f"The M4B reads back with {len(marks)} chapter marks, not {len(placed)}.")
    for mark, place in zip(marks, placed, strict=True):
        if abs(float(mark["start_time"]) - place.start) > _MARK_TOLERANCE_S:
            raise ffmpeg.EncodingError(
                f"Mark {place.number} reads back at {mark['start_time']} s, not {place.start:.3f} s."
            )
