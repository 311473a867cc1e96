"""Builds an audiobook for a person at a terminal: progress on stderr, results on stdout."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from pipeline.audiobook.book import one_line
from pipeline.audiobook.build import Audiobook, Progress, build
from pipeline.audiobook.settings import AudiobookSettings
from pipeline.audiobook.timeline import clock
from pipeline.store import RunFolder


def build_and_report(run: RunFolder, settings: AudiobookSettings) -> bool:
    """Whether every limit was met."""
    with _progress() as progress:
        book = build(run, settings, progress=progress)
    for line in report(book):
        click.echo(line)
    return book.passed


@contextmanager
def _progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    if console.is_terminal:
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Bar(*columns, console=console, transient=True, refresh_per_second=4) as bar:
            task = bar.add_task("Encoding", total=1)
            yield lambda share: bar.update(
                task, completed=share, description="Encoding" if share < 1 else "Packing"
            )
        return
    tenths = 0

    def log_each_tenth(share: float) -> None:
        nonlocal tenths
        if int(share * 10) > tenths:
            tenths = int(share * 10)
            click.echo(f"Encoded {share:.0%}", err=True)

    yield log_each_tenth


def report(book: Audiobook) -> Iterator[str]:
    for place in book.files:
        title = one_line(place.track.chapter.title)[:40]
        for check in place.track.checks:
            verdict, limit = "pass" if check.passed else "FAIL", check.limit
            measured = f"{check.value:7.1f} {limit.unit:<6}"
            yield f"{verdict} {place.number:3d}  {limit.name:<17}{measured} {f'({limit})':<14} {title}"
    tracks = [place.track for place in book.placed]
    seconds = sum(place.end - place.start for place in book.placed)
    reused, failed = (
        sum(track.reused for track in tracks),
        sum(not place.track.passed for place in book.files),
    )
    count = "1 chapter" if len(tracks) == 1 else f"{len(tracks)} chapters"
    yield f"{book.out}: {clock(seconds)[:-4]}, {count} ({len(tracks) - reused} mastered, {reused} reused)."
    if failed or not book.mismatches:
        yield f"Chapters that miss a limit: {failed}." if failed else "Every limit is met."
    yield from (f"Out of date: {mismatch}" for mismatch in book.mismatches)
    yield from (f"Missing: {sentence}" for sentence in book.missing)
    if book.gaps:
        yield f"Rows left out for want of audio: {len(book.gaps):,}. {book.timeline} has their status."
