"""`pipeline export`."""

from __future__ import annotations

from typing import Any, get_args

import click

from pipeline.export.settings import ExportSettings, FormatName


@click.command(context_settings={"show_default": True})
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("-o", "--out", required=True, metavar="DIR", help="A new folder, on disk or s3://.")
@click.option("--format", type=click.Choice(get_args(FormatName)), default=ExportSettings.format)
@click.option("--sample-rate", type=int, metavar="HZ", help="By default the highest among the takes.")
@click.option("--audio-format", type=click.Choice(["wav", "flac"]), default=ExportSettings.audio_format)
@click.option("--shard-size", default=ExportSettings.shard_size, help="Items to a shard.")
@click.option("--min-seconds", type=float, help="Leave out shorter takes.")
@click.option("--max-seconds", type=float, help="Leave out longer takes.")
@click.option("--max-score", type=float, help="The highest check_score to keep; 1 is a run's own limit.")
@click.option("--max-error-rate", type=float, help="The highest error rate of a transcript to keep.")
@click.option("--drop-duplicates", is_flag=True, help="Keep only the first take of each text.")
@click.option("--validation", default=0.0, metavar="SHARE", help="Such as 0.05.")
@click.option("--test", default=0.0, metavar="SHARE", help="Such as 0.05.")
@click.option("--split-speakers", is_flag=True, help="Splits share no speaker either.")
@click.option("--seed", default=0, help="Of the splits.")
@click.option("--path-prefix", metavar="DIR", help="nemo and qwen: goes before each listed path.")
@click.option("--jobs", type=int, metavar="N", help="Shards at a time. By default one a core, up to 8.")
@click.option("--address", metavar="RAY", help="Write the shards on this Ray cluster.")
def export(folders: tuple[str, ...], **options: Any) -> None:
    """Make a training set from one run folder or several. Running again resumes."""
    from pipeline.export.console import export_and_report

    export_and_report(folders, ExportSettings(**options))
