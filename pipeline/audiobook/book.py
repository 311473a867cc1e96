"""Reads a run's rows as the chapters of a book."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.books.options import choose_chapters
from pipeline.errors import Refusal
from pipeline.manifest.row import CREDITS, MAX_PAUSE_SECONDS
from pipeline.store import RunFolder
from pipeline.store.takes import recording_of

DEFAULT_PAUSE_S = 0.5
_LISTED_GAPS = 50
_COLUMNS = (
    *("id", "text", "status", "error", "audio_path", "duration_s", "sample_rate", "voice", "model", "skip"),
    *("chapter", "chapter_title", "pause_after", "kind", "source_file", "source_start", "source_end"),
)
_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class Place:
    """Where in the source a row's text stands."""

    file: str
    start: int
    end: int


@dataclass(slots=True, kw_only=True)
class BookRow:
    """One row of the manifest."""

    position: int
    id: str
    text: str
    status: str
    error: str | None
    audio_path: str | None
    seconds: float
    sample_rate: int
    speaker: str
    pause: float
    kind: str | None
    skip: str | None
    place: Place | None

    @property
    def is_gap(self) -> bool:
        return self.status in ("failed", "pending")


@dataclass(frozen=True, kw_only=True)
class Chapter:
    title: str
    rows: Sequence[BookRow]
    """With those that were skipped or have no audio."""
    number: int | None = None

    @property
    def credits(self) -> str | None:
        """Which of the two it is, if it is no chapter of the book."""
        return self.rows[0].kind if self.rows[0].kind in CREDITS else None

    @property
    def spoken(self) -> list[BookRow]:
        return [row for row in self.rows if row.status == "ok"]

    @property
    def seconds(self) -> float:
        """Before trimming, so a little too long."""
        return sum(row.seconds + row.pause for row in self.spoken)


def printable(text: str) -> str:
    """Without the control characters that tags, subtitles and XML cannot hold."""
    return _NOT_TEXT.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def read_chapters(run: RunFolder, *, book_title: str) -> list[Chapter]:
    """In manifest order. A chapter ends where `chapter` changes, or without numbers, `chapter_title`.

    The opening and the closing credits are each a chapter.
    """
    groups: list[tuple[int | None, str, list[BookRow]]] = []
    rows = (
        row
        for table in run.results([*_COLUMNS, *["take"] * ("cast" in run.metadata.extra)])
        for batch in table.to_batches(1024)
        for row in batch.to_pylist()
    )
    were_credits = None
    for position, row in enumerate(rows):
        if row.get("take", 1) > 1:
            continue  # A cast may ask for several takes of each text.
        number, title = row.get("chapter"), printable(row.get("chapter_title") or "").strip()
        credits = row.get("kind") if row.get("kind") in CREDITS else None
        title = credits.capitalize() if credits else title
        if (
            not groups
            or credits != were_credits
            or (number != groups[-1][0] if number is not None else title not in ("", groups[-1][1]))
        ):
            groups.append((number, title, []))
        elif title and not groups[-1][1]:
            groups[-1] = (groups[-1][0], title, groups[-1][2])
        groups[-1][2].append(_segment(position, row))
        were_credits = credits
    chapters = []
    for number, title, segments in groups:
        _carry_pauses(segments)
        title = title or (f"Chapter {number}" if number else book_title)
        chapters.append(Chapter(title=title, rows=segments, number=number))
    return chapters


def leave_out_others(chapters: Sequence[Chapter], choice: str) -> None:
    """Their rows count as skipped, so that the timeline and a read-along still hold all of the text."""
    chosen = choose_chapters(choice, {chapter.number for chapter in chapters if chapter.number is not None})
    for chapter in chapters:
        for row in chapter.rows if chapter.number not in chosen else ():
            row.status = "skipped"


def _segment(position: int, row: dict[str, Any]) -> BookRow:
    pause = row.get("pause_after")
    if pause is None:
        pause = DEFAULT_PAUSE_S if row["status"] == "ok" else 0.0
    if not 0 <= pause <= MAX_PAUSE_SECONDS:
        raise Refusal(
            f"Row {row['id']}: pause_after must be 0 to {MAX_PAUSE_SECONDS} seconds, not {pause:g}."
        )
    voice, model = row.get("voice"), (row["model"] or "").rpartition("/")[2]
    return BookRow(
        position=position,
        id=row["id"],
        text=printable(row["text"] or ""),
        status=row["status"],
        error=row["error"],
        audio_path=row["audio_path"],
        seconds=row["duration_s"] or 0.0,
        sample_rate=row["sample_rate"] or 0,
        speaker="" if recording_of(row["model"]) else voice if voice and voice != "default" else model,
        pause=pause,
        kind=row.get("kind"),
        skip=row.get("skip"),
        place=_place(row),
    )


def _place(row: dict[str, Any]) -> Place | None:
    try:
        # After a spreadsheet the offsets are text, and rows added there have none.
        return Place(str(row.get("source_file") or ""), int(row["source_start"]), int(row["source_end"]))
    except (KeyError, TypeError, ValueError):
        return None


def _carry_pauses(segments: Sequence[BookRow]) -> None:
    """The pause of a row without audio, such as `* * *`, goes to the take before it."""
    previous = None
    for segment in segments:
        if segment.status == "ok":
            previous = segment
        elif previous and segment.kind != "mark":
            previous.pause = max(previous.pause, segment.pause)


def describe_gaps(gaps: Sequence[BookRow]) -> str:
    lines = []
    for gap in gaps[:_LISTED_GAPS]:
        reason = f" ({one_line(gap.error)[:100]})" if gap.error else ""
        lines.append(f"  row {gap.position + 1}, {gap.id}, {gap.status}{reason}: {one_line(gap.text)[:60]}")
    if len(gaps) > _LISTED_GAPS:
        lines.append(f"  and {len(gaps) - _LISTED_GAPS:,} more; results.parquet has them all")
    return "\n".join(lines)


def split_long(chapter: Chapter, max_seconds: float) -> Iterator[Chapter]:
    """Parts of about equal length, cut between segments, for shops that limit a file's length."""
    total = chapter.seconds
    if total <= max_seconds:
        yield chapter
        return
    lengths = [row.seconds + row.pause if row.status == "ok" else 0 for row in chapter.rows]
    # A part overruns its share by at most one segment.
    count = int(total // max(max_seconds - max(lengths), max_seconds / 2)) + 1
    shares = (
        min(int(start * count / total), count - 1) for start in itertools.accumulate(lengths, initial=0)
    )
    parts = itertools.groupby(zip(shares, chapter.rows, strict=False), key=lambda pair: pair[0])
    for number, (_, part) in enumerate(parts, 1):
        yield dataclasses.replace(
            chapter, title=f"{chapter.title}, part {number}", rows=[row for _, row in part]
        )
