"""The audiobooks that a job file asks for. A run without any imports no codec for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import click

from pipeline.audiobook.settings import AudiobookSettings
from pipeline.errors import Refusal
from pipeline.store import RunFolder


def preflight_job(books: Sequence[AudiobookSettings]) -> None:
    for book in books:
        from pipeline.audiobook.build import preflight

        preflight(book)


def finish_job(folder: str, counts: Mapping[str, int], books: Sequence[AudiobookSettings]) -> bool:
    """Whether all went well. A pilot, or a shard that is not the last, leaves the books to a later run."""
    if books and counts["pending"]:
        click.echo(f"No audiobook yet: {counts['pending']:,} row(s) are still to be spoken.", err=True)
        return True
    return all([_make(folder, book) for book in books])  # noqa: C419 - one failure must not stop the others


def _make(folder: str, book: AudiobookSettings) -> bool:
    from pipeline.audiobook.console import build_and_report

    try:
        return build_and_report(RunFolder.open(folder), book)
    except Refusal as error:
        click.echo(f"Error: {book.out} was not made. {error}", err=True)
        return False
