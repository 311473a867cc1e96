"""`pipeline plan`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pipeline.books.options import PlanOptions
from pipeline.errors import Refusal
from pipeline.settings.flags import flags


@click.command()
@click.argument("book", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", metavar="MANIFEST", help="A .parquet, .csv or .tsv file. Without it, only print."
)
@flags(PlanOptions)
def plan(book: Path, out: str | None, **options: Any) -> None:
    """Turn an EPUB, text or Markdown BOOK into a manifest. Needs no GPU."""
    from pipeline.books.plan import plan_book
    from pipeline.books.summary import summarise
    from pipeline.manifest import write_manifest

    if out and Path(out).resolve() == book.resolve():
        raise Refusal(f"The manifest would overwrite the book, {book}.")
    planned = plan_book(book, PlanOptions(**options))
    if out:
        write_manifest(planned.table, out, metadata=planned.metadata)
    for warning in planned.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(summarise(planned))
    if out:
        click.echo(f"Wrote {out}.", err=True)
