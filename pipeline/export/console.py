"""An export as a command shows it: a progress bar, then the counts."""

from __future__ import annotations

from collections.abc import Sequence

import click
from rich.console import Console
from rich.progress import Progress

from pipeline.export.build import export
from pipeline.export.settings import ExportSettings


def export_and_report(folders: Sequence[str], settings: ExportSettings) -> None:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Exporting", total=None)
        done = export(
            folders, settings, progress=lambda items, most: bar.update(task, completed=items, total=most)
        )
    for name, count in done.counts.lines():
        click.echo(f"{count:>11,}  {name}")
    splits = ", ".join(
        f"{name} {items:,} ({hours:,.2f} h)" for name, items, hours in done.totals.rows("split")
    )
    click.echo(f"{settings.out}: {splits}. Wrote {done.written:,} of {done.shards:,} shard(s).")
    for sentence in done.stale:
        click.echo(f"Out of date: {sentence}")
    for split in sorted(settings.shares.keys() - done.totals.items["split"].keys()):
        click.echo(f"Warning: no item fell to the {split} split. Give it a larger share.", err=True)
