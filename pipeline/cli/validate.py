"""`pipeline validate`."""

from __future__ import annotations

import dataclasses
from typing import Any

import click

from pipeline.errors import Refusal


@click.command()
@click.argument("manifest")
@click.option("--model", metavar="NAME|DIR", help="The model to check against. [default: that of `run`]")
@click.option("--voice", metavar="NAME", help="The voice of rows that name none.")
@click.option("--voices", metavar="FILE", help="A voices file.")
@click.option("--cast", metavar="FILE", help="A pool of voices, as `run` takes it.")
@click.option(
    "--column", "columns", metavar="NAME=YOURS", multiple=True, help="Use a column under another name."
)
def validate(
    manifest: str,
    model: str | None,
    voice: str | None,
    voices: str | None,
    cast: str | None,
    columns: tuple[str, ...],
) -> None:
    """List every problem of a manifest or a job file, with row numbers. Needs no GPU or weights."""
    from pipeline import manifest as manifests
    from pipeline.run.job_file import is_job_file, read_job
    from pipeline.run.settings import RunSettings
    from pipeline.run.sources import open_rows

    settings = read_job(manifest).settings if is_job_file(manifest) else RunSettings(manifest=manifest)
    flags: dict[str, Any] = {"model": model, "voice": voice, "voices": voices, "cast": cast}
    flags["columns"] = manifests.parse_column_options(columns)
    settings = dataclasses.replace(settings, **{name: value for name, value in flags.items() if value})
    with open_rows(settings) as (rows, named):
        findings = manifests.validate(rows, voices=named, model=settings.model)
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
