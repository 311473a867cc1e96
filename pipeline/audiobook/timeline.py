"""Where each segment is heard in the finished files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.audiobook.book import BookRow, Chapter
from pipeline.audiobook.tracks import Track
from pipeline.files import Location

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "status": pa.string(),
        "text": pa.string(),
        "source_file": pa.string(),
        "source_start": pa.int64(),
        "source_end": pa.int64(),
        "chapter_title": pa.string(),
        "track": pa.int32(),
        "file": pa.string(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
    },
    metadata={"quire.timeline.version": "1"},
)
LATEST = "mastered/timeline.parquet"
"""In the run folder: a copy of the last build's, by which the studio finds a time."""
_GROUP_ROWS = 4096


@dataclass(frozen=True)
class Cue:
    segment: BookRow
    start: float
    end: float


@dataclass(frozen=True, kw_only=True)
class Placed:
    """A track in its finished file."""

    track: Track
    number: int
    file: str
    offset: int = 0
    """Samples of the file that come before it."""

    @property
    def start(self) -> float:
        return self.offset / self.track.preset.rate

    @property
    def end(self) -> float:
        return (self.offset + self.track.samples) / self.track.preset.rate

    def cues(self) -> Iterator[Cue]:
        rate = self.track.preset.rate
        for segment, (start, end) in zip(self.track.chapter.spoken, self.track.spans, strict=True):
            yield Cue(segment, (self.offset + start) / rate, (self.offset + end) / rate)


def clock(seconds: float, separator: str = ".") -> str:
    """Such as `01:02:03.456`."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{separator}{milliseconds:03d}"


def write_timeline(target: Location, chapters: Sequence[Chapter], placed: Sequence[Placed]) -> None:
    """One row for each row of the manifest; those that are not heard have no file and no times."""
    places = {id(place.track.chapter): place for place in placed}
    rows: list[dict[str, object]] = []
    with target.writing() as file, pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for chapter in chapters:
            rows += _rows(chapter, places.get(id(chapter)))
            if len(rows) >= _GROUP_ROWS or chapter is chapters[-1]:
                writer.write_table(pa.Table.from_pylist(rows, SCHEMA))
                rows = []


def _rows(chapter: Chapter, placed: Placed | None) -> Iterator[dict[str, object]]:
    cues = {cue.segment.position: cue for cue in placed.cues()} if placed else {}
    for segment in chapter.rows:
        row: dict[str, object] = {"id": segment.id, "status": segment.status, "text": segment.text}
        row["chapter_title"] = chapter.title
        if place := segment.place:
            row.update(source_file=place.file or None, source_start=place.start, source_end=place.end)
        if placed and (cue := cues.get(segment.position)):
            row.update(track=placed.number, file=placed.file, start_s=cue.start, end_s=cue.end)
        yield row


def files_in(timeline: Location) -> set[str]:
    """The audio files of an earlier build; none if there was none."""
    return _values(timeline, "file")


def heard_in(timeline: Location) -> set[str]:
    """The ids of the rows that an earlier build holds."""
    return _values(timeline, "id", heard=True)


def is_of_another_book(timeline: Location, spoken: Sequence[BookRow]) -> bool:
    """By its texts, since a run can be moved, corrected or continued."""
    earlier, now = _values(timeline, "text"), {segment.text for segment in spoken}
    return 2 * len(earlier & now) < min(len(earlier), len(now))


def _values(timeline: Location, column: str, *, heard: bool = False) -> set[str]:
    try:
        with timeline.open() as file:
            table = pq.ParquetFile(file)
            if b"quire.timeline.version" not in (table.schema_arrow.metadata or {}):
                return set()
            values = table.read([column])[column]
            values = values.filter(table.read(["file"])["file"].is_valid()) if heard else values
            return set(values.drop_null().unique().to_pylist())
    except (OSError, pa.ArrowException):
        return set()
