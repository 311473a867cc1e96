"""`pipeline audiobook`."""

from __future__ import annotations

from typing import Any

import click

from pipeline.cli import EXIT_ROWS_FAILED


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("-o", "--out", required=True, metavar="PATH", help="A file; for MP3, a folder.")
@click.option("--format", type=click.Choice(["m4b", "mp3", "epub"]), help="By default, the ending of PATH.")
@click.option("--retail", is_flag=True, help="MP3 files within the ACX technical limits.")
@click.option("--bitrate", type=int, metavar="KBPS", help="By default 64; 192 with --retail.")
@click.option("--subtitles", type=click.Choice(["srt", "vtt"]), multiple=True, help="May be given twice.")
@click.option("--title", help="Replaces the manifest's.")
@click.option("--author", help="Replaces the manifest's.")
@click.option("--narrator", help="By default the voices' names, marked as synthetic.")
@click.option("--language", metavar="CODE", help="Replaces the manifest's, in an EPUB.")
@click.option("--cover", metavar="IMAGE", help="Replaces the manifest's.")
@click.option("--source", metavar="EPUB", help="The book that was planned, if it has moved.")
@click.option("--plain-markup", is_flag=True, help="Set an EPUB's text anew, without the publisher's markup.")
@click.option("--allow-gaps", is_flag=True, help="Leave out failed and pending rows instead of refusing.")
@click.option("--jobs", type=int, metavar="N", help="Chapters at a time. By default one a core, up to 16.")
@click.option("--cache", metavar="DIR", help="Where encoded chapters are kept. By default DIR/mastered.")
@click.pass_context
def audiobook(context: click.Context, folder: str, **options: Any) -> None:
    """Make an M4B, MP3 files or a read-along EPUB from a run.

    Prints a pass or fail line for each limit and chapter, and exits with 1 if one fails.
    """
    from pipeline.audiobook import AudiobookSettings
    from pipeline.audiobook.console import build_and_report
    from pipeline.store import RunFolder

    settings = AudiobookSettings(**options)
    if not build_and_report(RunFolder.open(folder), settings):
        context.exit(EXIT_ROWS_FAILED)
