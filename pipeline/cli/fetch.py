"""`pipeline fetch`."""

from __future__ import annotations

import click

from engine.catalog import download, pin
from pipeline.cli.model_options import announce, chosen_lineup


@click.command()
@click.argument("models", metavar="[MODEL]...", nargs=-1)
@click.option("--revision", help="A commit, tag or branch of one checkpoint. [default: the newest]")
def fetch(models: tuple[str, ...], revision: str | None) -> None:
    """Download or update models, by default that of `run`, so that they then need no network."""
    members = [info for model in models or (None,) for info in chosen_lineup(model).members]
    if revision and len(members) > 1:
        raise click.UsageError(f"--revision belongs to one checkpoint, such as {members[0].name}.")
    for info in dict.fromkeys(members):
        announce(info)
        pinned = pin(info, revision, refresh=True)
        click.echo(f"{pinned.name}\t{pinned.revision}\t{download(pinned)}")
