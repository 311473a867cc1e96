"""`pipeline voices`."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import click

from engine import Model, Request, RequestError, SpeechError, Voice
from engine.catalog import ModelInfo, ModelSet
from engine.languages import language_code
from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.cli.model_options import chosen_models, engine_options, model_option, open_model, voices_option
from pipeline.cli.samples import sample_output
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.languages.samples import SAMPLE_TEXTS
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.requests import checked_voice, request_for

_AT_ONCE = 32

_names = click.argument("names", nargs=-1)


@click.group()
def voices() -> None:
    """List, check and audition a model's voices and those of a voices file."""


@voices.command("list")
@model_option
@voices_option
def list_voices(model: str | None, voices_file: str | None) -> None:
    """Print each voice's name, kind and source, and the checkpoint that speaks it."""
    models, specs = _select(model, voices_file, (), presets=True)
    table = [("VOICE", "KIND", "MODEL", "SOURCE")]
    for spec in specs:
        info = models.for_voice(spec.kind, spec.preset)
        source = str(spec.clip or spec.description or spec.preset or "")
        table.append(
            (
                spec.name,
                spec.kind,
                info.label if info.speaks(spec.kind) or info.is_voice(spec.preset) else "-",
                " ".join(source.split()),
            )
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@voices.command()
@_names
@model_option
@voices_option
def check(names: tuple[str, ...], model: str | None, voices_file: str | None) -> None:
    """Check that each voice's clip is fit, and that the model can speak it. Needs no GPU or weights."""
    for spec, voice in _checked(*_select(model, voices_file, names)).items():
        click.echo(
            f"{spec.name}: ok, {spec.kind}" + (f" of {voice.clip.duration:.1f} s" if voice.clip else "")
        )


@voices.command()
@_names
@click.option(
    "-o", "--out", type=click.Path(file_okay=False, path_type=Path), default="auditions", show_default=True
)
@click.option("--text", help="What every voice says. [default: its sample_text, or a line in its language]")
@click.option("--seed", default=0, show_default=True)
@model_option
@voices_option
@engine_options
def audition(
    names: tuple[str, ...],
    out: Path,
    text: str | None,
    seed: int,
    model: str | None,
    voices_file: str | None,
    **options: Any,
) -> None:
    """Write one sample WAV for each voice: those named, or those of the voices file, or the model's."""
    models, specs = _select(model, voices_file, names)
    work: dict[ModelInfo, list[Request]] = defaultdict(list)
    clips = {locate(spec.clip) for spec in specs if isinstance(spec.clip, str)}
    for (spec, voice), file in zip(_checked(models, specs).items(), _file_names(specs), strict=True):
        words = text or spec.sample_text or SAMPLE_TEXTS.get(language_code(spec.language) or "en")
        request = request_for(
            spec, voice, words or SAMPLE_TEXTS["en"], id=file, language=None if words else "auto", seed=seed
        )
        work[info := models.pick(request)].append(request)
        if locate(out / file) in clips:
            raise Refusal(f"This would overwrite a clip that is cloned, {out / file}. Choose another folder.")
        sample_output(out / file, info)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot make the folder {out}: {error.strerror}.") from error
    failures = 0
    for info, requests in work.items():
        # From several threads the samples share a batch. The model closes first, which ends them on Ctrl-C.
        with ThreadPoolExecutor(_AT_ONCE) as pool, open_model(info, options) as loaded:
            failures += sum(not made for made in pool.map(partial(_audition, loaded, out), requests))
    if failures:
        sys.exit(EXIT_ROWS_FAILED)


def _audition(model: Model, folder: Path, request: Request) -> bool:
    file = folder / request.id
    settings = {name: getattr(request, name) for name in ("voice", "language", "instruct", "seed")}
    try:
        speech = model.generate(request.text, **settings)
        with sample_output(file, model.info).replacing():
            speech.save(file)
    except (SpeechError, OSError, RuntimeError) as error:
        click.echo(f"{file.stem} failed: {error}", err=True)
        return False
    click.echo(file)
    return True


def _select(
    model: str | None, file: str | None, names: tuple[str, ...], *, presets: bool = False
) -> tuple[ModelSet, list[VoiceSpec]]:
    cast = Voices.load(file)
    models = chosen_models(model or cast.model)
    own = ("default", *models.for_kind("preset").presets) if presets or not file else ()
    return models, list(dict.fromkeys(map(cast.get, names or (*cast.named, *cast.characters.values(), *own))))


def _checked(models: ModelSet, specs: list[VoiceSpec]) -> dict[VoiceSpec, Voice]:
    fit, faults = {}, []
    for spec in specs:
        try:
            fit[spec] = checked_voice(spec, models.for_voice(spec.kind, spec.preset))
        except RequestError as error:
            faults.append(f"{spec.name}: {error}")
    if faults:
        raise Refusal("\n  ".join([f"{len(faults)} of {len(specs)} voices cannot be used:", *faults]))
    return fit


def _file_names(specs: list[VoiceSpec]) -> list[str]:
    """Safe and distinct, whatever the voices are called."""
    files: dict[str, str] = {}
    for spec in specs:
        stem = re.sub(r"[^\w-]+", "_", spec.name)[:50].strip("-") or "voice"
        file, number = f"{stem}.wav", 1
        while file.casefold() in files:
            number += 1
            file = f"{stem}-{number}.wav"
        files[file.casefold()] = file
    return list(files.values())
