"""`pipeline run` and `pipeline status`."""

from __future__ import annotations

import dataclasses
import json
import logging
import signal
import sys
from typing import Any

import click

from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.run.settings import RunSettings
from pipeline.settings.flags import flags, typed


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since the progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    log = logging.getLogger("pipeline")
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO)


@click.command()
@click.argument("manifest")
@flags(RunSettings)
@click.option("--job-folder", hidden=True, help="Where a submitted job file came from.")
@click.pass_context
def run(context: click.Context, /, job_folder: str | None, **values: Any) -> None:
    """Speak a manifest or a book, or run a job file (JOB.toml). Running again resumes.

    MANIFEST is a file, a folder or a glob, on disk or at s3://. A resumed run keeps the model, voices, seed,
    sampling and checks of the last one, where you give none.
    """
    from pipeline.jobs import steps as job_steps
    from pipeline.jobs.job_file import is_job_file, read_job
    from pipeline.run.status import describe_counts, describe_doubts
    from pipeline.run.steps import run as run_steps
    from pipeline.run.summary import clock

    given = typed(values)
    if is_job_file(given["manifest"]):
        job = read_job(given.pop("manifest"), folder=job_folder)
        settings, steps = dataclasses.replace(job.settings, **given), job.steps
    else:
        settings, steps = RunSettings(**given), ()
    job_steps.preflight(steps)
    log_to_stderr()
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        summary = run_steps(settings, progress=True, **(context.obj or {}))
    finally:
        signal.signal(signal.SIGTERM, handler)

    if summary.made:
        click.echo(
            f"Made {summary.made:,} row(s), {clock(summary.audio_s)} of audio, "
            f"in {clock(summary.speaking_s)}: {summary.audio_s_per_s:,.1f} audio-s/s."
        )
    elif not summary.workers:
        click.echo("Nothing to make.")
    click.echo(f"{summary.out}: {describe_counts(summary.counts)}.")
    forecast = summary.forecast.lines() if summary.forecast else ()
    notices = summary.notices if summary.made else ()
    for line in (*describe_doubts(summary.doubtful, summary.unverified), *forecast, *notices):
        click.echo(line)
    if summary.failed:
        click.echo("`pipeline status` says why rows failed; --retry-failed tries them again.", err=True)
    if not job_steps.finish(summary.out, summary.counts, steps) or summary.failed:
        context.exit(EXIT_ROWS_FAILED)


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def status(folder: str, as_json: bool) -> None:
    """Counts, throughput and failures by kind. It works during a run."""
    from pipeline.run import status as report
    from pipeline.store import RunFolder

    state = report.status(RunFolder.open(folder))
    click.echo(json.dumps(state, indent=2) if as_json else "\n".join(report.describe(state)))
