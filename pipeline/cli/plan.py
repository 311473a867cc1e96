"""`pipeline plan`."""

from __future__ import annotations

import gc
from pathlib import Path
from typing import Any

import click

from pipeline.books.options import PlanOptions
from pipeline.errors import Refusal
from pipeline.settings.flags import flags, typed


@click.command()
@click.argument("book", type=click.Path(path_type=Path))
@click.option(
    "-o", "--out", metavar="MANIFEST", help="A .parquet, .csv, .tsv or .jsonl file. Without it, only print."
)
@click.option("--update", is_flag=True, help="Merge a new draft of the book with the edits in MANIFEST.")
@click.option("--replan", is_flag=True, help="With --update: cut and spell out unchanged text anew too.")
@flags(PlanOptions)
def plan(book: Path, out: str | None, update: bool, replan: bool, **options: Any) -> None:
    """Turn a BOOK (EPUB, DOCX, ODT, PDF, HTML, Markdown or text) into a manifest. Needs no GPU."""
    # A book's many small objects all live to the end, so looking for garbage among them only takes time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)

    from pipeline.books.plan import plan_book
    from pipeline.books.plans.writing import Written, write_plan
    from pipeline.books.summary import list_characters, summarise

    if out:
        written = write_plan(book, out, typed(options), update=update, replan=replan)
    elif update:
        raise Refusal("--update needs the plan to update. Name it with -o.")
    else:
        written = Written(plan=plan_book(book, PlanOptions(**options)))
    for warning in written.plan.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo("\n".join(written.report) if update else summarise(written.plan))
    if written.plan.characters and not update:
        click.echo(f"\n{list_characters(written.plan, written.voices)}")
    if out:
        click.echo(f"Wrote {out}." + (f" The old plan is {written.copy}." if written.copy else ""), err=True)
    if written.voices:
        click.echo("\n".join([*written.voices.notes, f"The voices are in {written.voices.file}."]), err=True)
