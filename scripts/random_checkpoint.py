#!/usr/bin/env python3
"""Builds a checkpoint with random weights in the published layout. What it speaks is noise."""

import sys
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.checkpoints import NAMES, build


@click.command(help=__doc__, epilog=f"NAME is one of: {', '.join(NAMES)}.")
@click.argument("name", type=click.Choice(NAMES), metavar="NAME")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@click.option("--tiny", is_flag=True, help="A few megabytes, for tests. It ends its utterances by itself.")
@click.option("--device", default="cpu", show_default=True, help="Where the numbers are drawn.")
@click.option(
    "--text",
    "texts",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Teach the tokenizer this file's words too, so that it gives a realistic number of tokens.",
)
def main(name: str, folder: Path, tiny: bool, device: str, texts: tuple[Path, ...]) -> None:
    corpus = [path.read_text(encoding="utf-8", errors="replace") for path in texts]
    try:
        build(name, folder, tiny=tiny, device=device, corpus=corpus)
    except FileExistsError as error:
        raise click.UsageError(str(error)) from error
    click.echo(folder)


if __name__ == "__main__":
    main()
