"""`pipeline audiobook`."""

from __future__ import annotations

from typing import Any

import click

from pipeline.audiobook import AudiobookSettings
from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.settings.flags import flags


@click.command()
@click.argument("folder", metavar="DIR")
@flags(AudiobookSettings)
@click.pass_context
def audiobook(context: click.Context, folder: str, **options: Any) -> None:
    """Make an M4B, MP3, WAV or FLAC files, or a read-along EPUB from a run.

    Prints a pass or fail line for each limit and chapter, and exits with 1 if one fails.
    """
    from pipeline.audiobook.console import build_and_report
    from pipeline.store import RunFolder

    settings = AudiobookSettings(**options)
    if not build_and_report(RunFolder.open(folder), settings):
        context.exit(EXIT_ROWS_FAILED)
