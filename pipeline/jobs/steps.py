"""What a job file asks for after its run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import click

from pipeline.audiobook import AudiobookSettings
from pipeline.errors import Refusal
from pipeline.export import ExportSettings
from pipeline.store import RunFolder

Step = AudiobookSettings | ExportSettings


def preflight(steps: Sequence[Step]) -> None:
    """Refuses now what would otherwise be refused after the run."""
    for step in steps:
        if isinstance(step, ExportSettings):
            from pipeline.export.build import preflight as preflight_export

            preflight_export(step)
        else:
            from pipeline.audiobook.build import preflight as preflight_audiobook

            preflight_audiobook(step)


def finish(folder: str, counts: Mapping[str, int], steps: Sequence[Step]) -> bool:
    """Whether all went well. A sample, or a shard that is not the last, leaves the steps to a later run."""
    if steps and counts["pending"]:
        names = " and ".join(step.out for step in steps)
        click.echo(
            f"{names} will be made when the {counts['pending']:,} pending row(s) are spoken.", err=True
        )
        return True
    outcomes = [_make(folder, step) for step in steps]
    return all(outcomes)


def _make(folder: str, step: Step) -> bool:
    try:
        if isinstance(step, ExportSettings):
            from pipeline.export.console import export_and_report

            export_and_report([folder], step)
            return True
        from pipeline.audiobook.console import build_and_report

        return build_and_report(RunFolder.open(folder), step)
    except Refusal as error:
        click.echo(f"Error: {step.out} was not made. {error}", err=True)
        return False
