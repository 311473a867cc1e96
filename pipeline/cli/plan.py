"""`pipeline plan`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pipeline.books.options import DEFAULT_MAX_CHARS, PlanOptions
from pipeline.errors import Refusal


@click.command()
@click.argument("book", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", metavar="MANIFEST", help="A .parquet, .csv or .tsv file. Without it, only print."
)
@click.option("--chapters", metavar="1-2", help="Write only these chapters, numbered as printed.")
@click.option("--language", help="The book's language. [default: as declared, else detected]")
@click.option("--title", help="Instead of the book's own title.")
@click.option("--author", help="Instead of the book's own author.")
@click.option(
    "--lexicon", type=click.Path(path_type=Path), metavar="FILE", help="How to say particular words."
)
@click.option("--spoken-form/--no-spoken-form", default=True, help="Write out numbers and abbreviations.")
@click.option(
    "--notes",
    type=click.Choice(["skip", "read"]),
    default="skip",
    help="Skip notes (the default), or read each after the paragraph that cites it.",
)
@click.option("--dialogue-voice", metavar="NAME", help="A second voice, for quoted speech.")
@click.option("--max-chars", default=DEFAULT_MAX_CHARS, show_default=True, help="The longest segment.")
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
