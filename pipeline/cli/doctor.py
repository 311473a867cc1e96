"""`pipeline doctor`."""

from __future__ import annotations

import platform
import shutil
import sys
from importlib import metadata
from typing import Any

import click

from engine import DeviceError, acceleration
from engine.accel import FLASHINFER, find_nvcc, how_to_install_torch
from engine.cards import count_cards
from engine.catalog import default_model, model_set
from pipeline.cli import EXIT_REFUSED, EXIT_ROWS_FAILED
from pipeline.cli.model_options import announce, engine_options


@click.command()
@click.option(
    "--model", metavar="NAME|DIR", help="Also speak with it on the fast and the plain path, and listen."
)
@click.option(
    "--asr-model", metavar="NAME|DIR", help="The recogniser that listens. [default: that of `check`]"
)
@engine_options
def doctor(model: str | None, asr_model: str | None, **options: Any) -> None:
    """Say what is installed, which mode would run, and why."""
    cards = count_cards()
    _package("quire-tts", "this is a checkout that was not installed")
    _line("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    _package("ray", "pip install 'ray[default]'")
    _package("piper-tts", "pip install piper-tts")
    _package("torch", f"all but Piper need it: {how_to_install_torch()}")
    _line(
        "ffmpeg", shutil.which("ffmpeg") or "missing; audiobooks and M4A clips need it (apt install ffmpeg)"
    )
    _line("NVIDIA cards", str(cards or "none"))
    if cards:
        _package("triton", "it comes with torch")
        _package("flashinfer-python", f"pip install {FLASHINFER}")
        _package("flashinfer-jit-cache", "not needed where there is nvcc")
        _line("nvcc", find_nvcc() or "missing")
    _line("Default model", default_model()[0])
    try:
        found = acceleration(accel=options["accel"], device=options["device"])
    except DeviceError as error:
        _line("Mode", f"none. {error}")
        sys.exit(EXIT_REFUSED)
    _line("Mode", f"{found.mode} on {found.device_name}")
    for reason in found.reasons:
        _line("", reason)
    if model and not _try_out(model, asr_model, options):
        sys.exit(EXIT_ROWS_FAILED)


def _try_out(model: str, asr_model: str | None, options: dict[str, Any]) -> bool:
    from pipeline.review.trial import SENTENCES, run_trials, verdict

    info = model_set(model).members[0]
    announce(info)
    trials = run_trials(info, asr_model, options)
    for trial in trials:
        click.echo(f"\n{info.label} in mode {trial.mode}: {trial.error_rate:.0%} of the sounds differ")
        for reason in trial.reasons:
            click.echo(f"  {reason}")
        for line in trial.lines:
            click.echo(f"  said:  {line.text}\n  heard: {line.heard}")
            if line.verdict.rejected or line.verdict.doubtful:
                _, kind, message = line.verdict.worst
                click.echo(f"  {'rejected' if line.verdict.rejected else 'doubtful'} ({kind}): {message}")
        click.echo(trial.checks)
    if options["precision"] == "fp8":
        from engine.divergence import divergence

        found = divergence(info, SENTENCES, "fp8", device=options["device"], gpu_memory=options["gpu_memory"])
        click.echo(
            f"\nAgainst the default precision, fp8 moves a prediction by {found.nats:.4f} nats, "
            f"and keeps the likeliest code in {found.agreement:.1%} of them."
        )
    right, conclusion = verdict(trials)
    click.echo(f"\n{conclusion}")
    return right


def _package(name: str, remedy: str) -> None:
    try:
        _line(name, metadata.version(name))
    except metadata.PackageNotFoundError:
        _line(name, f"missing; {remedy}")


def _line(name: str, value: str) -> None:
    click.echo(f"{name:<22}{value}")
