"""`pipeline takes` and `pipeline replace`."""

from __future__ import annotations

import click

from pipeline.cli.checks import folder_argument


@click.command()
@folder_argument
@click.argument("id")
def takes(folder: str, id: str) -> None:
    """List a row's takes, oldest first. `pipeline accept DIR ID --take N` picks one."""
    from pipeline.review.takes import kept_files, list_takes
    from pipeline.store import RunFolder

    run = RunFolder.open(folder)
    found = list_takes(run, id)
    for take in found:
        score = [] if take.entry.check_score is None else [f"score {take.entry.check_score:.2f}"]
        facts = [take.origin, f"{take.entry.duration_s or 0:.1f} s", *score, *take.remarks]
        click.echo(f"{take.number}{'*' if take.in_use else ' '} {take.path} ({', '.join(facts)})")
    for path in kept_files(run, found):
        click.echo(f"   {path} (moved aside; `pipeline replace` can use it)")
    if not found:
        click.echo(f"The row {id!r} has no takes yet.")


@click.command()
@folder_argument
@click.argument("id")
@click.argument("file")
def replace(folder: str, id: str, file: str) -> None:
    """Make a recording, in any format, the take of a row. Its other takes are kept."""
    from pipeline.review import replace as review
    from pipeline.store import RunFolder

    run = RunFolder.open(folder)
    entry = review.replace(run, id, file)
    click.echo(f"{id}: {entry.audio_path} ({entry.duration_s:.1f} s at {entry.sample_rate} Hz)")
    for line in run.changed_inputs():
        click.echo(f"Warning: {line} The recording is for the row as that run had it.", err=True)
