"""`pipeline check`, `redo`, `accept` and `report`: what is done about the takes of a run folder."""

from __future__ import annotations

import dataclasses
from collections import Counter
from typing import Any

import click

from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.cli.model_options import engine_options
from pipeline.errors import Refusal

_LISTED = 20

folder_argument = click.argument("folder", metavar="DIR")
ids_argument = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@click.command()
@folder_argument
@click.option("--check", "level", type=click.Choice(["signal", "asr"]), default="asr", show_default=True)
@click.option("--asr-model", metavar="NAME|DIR", help="[default: the run's, or else one for each language]")
@click.option("--check-fraction", type=click.FloatRange(0, 1), default=1.0, help="The share to transcribe.")
@click.option("--device", metavar="cuda|cpu", help="[default: the first card, or else the CPU]")
@click.option("--words", is_flag=True, help="Time each word. [default: as the run did]")
@click.option("--keep-codes", is_flag=True, help="Encode takes that have no codes. [default: as the run did]")
@click.option("--score", metavar="similarity,quality", help="Score each take. [default: as the run did]")
@click.option("--min-similarity", type=click.FloatRange(0, 0.99), help="0 rejects none. [default: the run's]")
@click.option("--min-quality", type=click.FloatRange(0, 9.9), help="Likewise.")
@click.option("--similarity-model", metavar="NAME|DIR", help="[default: the run's]")
@click.option("--quality-model", metavar="NAME|DIR", help="[default: the run's]")
def check(
    folder: str,
    level: Any,
    asr_model: str | None,
    check_fraction: float,
    device: str | None,
    words: bool = False,
    keep_codes: bool = False,
    **scoring: Any,
) -> None:
    """Judge a run's files as they are now, and fail the rows of those that do not pass.

    Rows that an earlier `check` failed are judged again, and come back if they pass.
    """
    from rich.console import Console
    from rich.progress import Progress

    from engine.accel import inspect_host
    from pipeline.checks import CheckSettings
    from pipeline.checks.settings import scores_in
    from pipeline.review.encoding import add_codes, require_codec
    from pipeline.review.recheck import recheck
    from pipeline.run.status import describe_doubts, describe_unscored, describe_untimed
    from pipeline.store import RunFolder

    run = RunFolder.open(folder)
    asr_model = asr_model or run.info.get("settings", {}).get("asr_model")
    if words and level != "asr":
        raise Refusal("Words are timed by --check asr.")
    words = words or (level == "asr" and bool(run.info.get("settings", {}).get("words")))
    given = {name: value for name, value in scoring.items() if value is not None}
    scores = scores_in(run.info.get("settings", {}) | given, given)
    settings = CheckSettings(
        level=level, asr_model=asr_model, fraction=check_fraction, words=words, scores=scores
    )
    if keep_codes:
        require_codec(run)
    asked_device, device = device, inspect_host(device).device if level == "asr" or scores else "cpu"
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Checking", total=run.counts()["ok"])
        totals = recheck(run, settings, device=device, on_take=lambda: bar.advance(task))

    rejected = totals.rejected
    for id, finding in rejected[:_LISTED]:
        click.echo(f"{id}: {finding.kind}: {finding.message}")
    if len(rejected) > _LISTED:
        kinds = Counter(finding.kind for _, finding in rejected).most_common()
        click.echo(
            f"And {len(rejected) - _LISTED:,} more. In all: {', '.join(f'{n:,} {k}' for k, n in kinds)}."
        )
    click.echo(
        f"Checked {totals.passed + len(rejected):,} take(s), and transcribed {totals.transcribed:,}: "
        f"{totals.passed:,} passed, {len(rejected):,} rejected."
    )
    keep_codes = keep_codes or bool(run.info.get("settings", {}).get("keep_codes"))
    if keep_codes and (encoded := add_codes(run, asked_device)):
        click.echo(f"Encoded {encoded:,} take(s) that had no codes.")
    if totals.vouched_for:
        click.echo(f"Left {totals.vouched_for:,} take(s) that were accepted by id.")
    counts, *doubts = run.tally()
    for line in describe_doubts(*doubts):
        click.echo(line)
    if words and (untimed := counts["ok"] - run.timed()):
        click.echo(describe_untimed(untimed), err=True)
    for score in scores:
        if unscored := counts["ok"] - run.labelled(score.name):
            click.echo(describe_unscored(unscored, score.name), err=True)
    if failed := counts["failed"]:
        click.echo(
            f"{failed:,} row(s) are failed. `pipeline report` plays them, `pipeline accept` keeps a take, "
            "and `pipeline run --retry-failed` makes them again.",
            err=True,
        )
    if failed or rejected:
        click.get_current_context().exit(EXIT_ROWS_FAILED)


@click.command()
@folder_argument
@ids_argument
@click.option("--manifest", metavar="FILE", help="Where the manifest or job file is now, if it has moved.")
@click.option("--address", metavar="RAY", help="Join this Ray cluster, and start none.")
@engine_options
@click.pass_context
def redo(
    context: click.Context, /, folder: str, ids: tuple[str, ...], manifest: str | None, **given: Any
) -> None:
    """Make these rows again with new seeds, as the manifest has them now. Their old takes are kept."""
    from pipeline.cli.run import log_to_stderr
    from pipeline.files import locate
    from pipeline.jobs.job_file import is_job_file, read_job
    from pipeline.review.accept import latest_entries
    from pipeline.run import RunSettings, run
    from pipeline.store import RunFolder
    from pipeline.store.moving import is_there

    store = RunFolder.open(folder)
    before = latest_entries(store, ids)
    recorded = store.info["manifest"]
    if not manifest and not is_there(locate(recorded)):
        raise Refusal(f"The run's manifest, {recorded}, is gone. Say where it is now with --manifest.")
    settings = RunSettings(manifest=manifest or recorded)
    if manifest and is_job_file(manifest):
        settings = dataclasses.replace(read_job(manifest).settings, chapters=None, shard=None)
    settings = dataclasses.replace(settings, out=store.root.url, **given)
    log_to_stderr()
    click.echo(f"Reading {locate(settings.manifest)}.", err=True)
    run(settings, redo=ids, progress=True, **(context.obj or {}))
    after = latest_entries(store, ids)
    for id, entry in after.items():
        made = entry.audio_path if entry.status == "ok" else f"{entry.error_kind}: {entry.error}"
        old = before[id]
        click.echo(f"{id}: {made}" + f" (the old take is {old.audio_path})" * (old.status == "ok"))
    if any(entry.status != "ok" for entry in after.values()):
        click.echo("`pipeline accept --attempt N` brings back an earlier take.", err=True)
        context.exit(EXIT_ROWS_FAILED)


@click.command()
@folder_argument
@ids_argument
@click.option("--attempt", type=click.IntRange(1), metavar="N", help="The take of this attempt.")
@click.option(
    "--take", type=click.IntRange(1), metavar="N", help="The take that `pipeline takes` numbers so."
)
def accept(folder: str, ids: tuple[str, ...], attempt: int | None, take: int | None) -> None:
    """Make a take the audio of its row, with any edit of its file. No check overrules it.

    By default that is the take in use, or for a failed row the best rejected one.
    """
    from pipeline.review import accept as review
    from pipeline.store import RunFolder

    for id, path in review.accept(RunFolder.open(folder), ids, attempt=attempt, take=take).items():
        click.echo(f"{id}: {path}")


@click.command()
@folder_argument
@click.option("-o", "--out", metavar="FILE", help="[default: DIR/report.html]")
@click.option(
    "--worst",
    type=click.IntRange(0),
    default=25,
    show_default=True,
    help="Takes to put in the page: so many each of the doubtful, the failed and the accepted.",
)
def report(folder: str, out: str | None, worst: int) -> None:
    """Write one HTML page about a run, which needs no network. It works during a run."""
    from pipeline.files import locate
    from pipeline.report.page import write_report
    from pipeline.store import RunFolder

    run = RunFolder.open(folder)
    file = locate(out) if out else run.root / "report.html"
    write_report(run, file, worst=worst)
    click.echo(file.url)
