"""`pipeline validate`."""

from __future__ import annotations

import dataclasses
from typing import Any

import click

from pipeline.errors import Refusal
from pipeline.run.settings import RunSettings
from pipeline.settings.flags import flags, typed

_CHECKED = ("columns", "encoding", "model", "voice", "voices", "cast", "language", "lexicon", "spoken_form")


@click.command()
@click.argument("manifest")
@flags(RunSettings, *_CHECKED)
def validate(manifest: str, **values: Any) -> None:
    """List every problem of a manifest, a book or a job file, with row numbers. Needs no GPU or weights."""
    from pipeline import manifest as manifests
    from pipeline.books.options import choose_chapters
    from pipeline.jobs import steps as job_steps
    from pipeline.jobs.job_file import Job, is_job_file, read_job
    from pipeline.manifest.encoding import TextDecoder
    from pipeline.run.planning.sources import open_rows, refuse_book_settings
    from pipeline.store import Shard

    job = read_job(manifest) if is_job_file(manifest) else Job(RunSettings(manifest=manifest), {})
    settings = dataclasses.replace(job.settings, **typed(values))
    refuse_book_settings(settings)
    job_steps.preflight(job.steps)
    if settings.shard:
        Shard.parse(settings.shard)
    decoder = TextDecoder(settings.encoding, lambda note: click.echo(f"Warning: {note}", err=True))
    with open_rows(settings, decoder=decoder) as (rows, named):
        findings = manifests.validate(rows, voices=named, model=settings.model, revision=settings.revision)
        if settings.chapters and not findings.problem_count:
            columns_of = (manifests.column(batch, "chapter").unique().drop_null() for batch in rows.batches())
            choose_chapters(settings.chapters, {number for part in columns_of for number in part.to_pylist()})
    for warning in findings.warnings:
        click.echo(f"Warning: {warning}", err=True)
    for line in findings.lines():
        click.echo(line)
    if findings.problem_count:
        hint = "" if settings.model else " Name another model with --model."
        raise Refusal(f"{findings.verdict} with {findings.model}.{hint}")
    skipped = findings.skipped.total()
    click.echo(
        f"No problems with {findings.model}. Rows: {findings.rows:,}. "
        f"To speak: {findings.rows - skipped:,} ({findings.characters:,} characters). Skipped: {skipped:,}."
    )
    for reason, count in findings.skipped.most_common(20):
        click.echo(f"  {count:>9,}  {reason}")
