"""The flags that choose and load a model, for the commands that run one in their own process."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from engine import Model
from engine.catalog import ModelInfo, ModelSet, default_model, family_named, model_set
from pipeline.run import RunSettings
from pipeline.settings.flags import Command, flags

model_option = click.option(
    "--model", metavar="NAME|DIR", help="A hub name, an alias or a folder. [default: that of `run`]"
)
voices_option = click.option("--voices", "voices_file", metavar="FILE", help="A voices file.")


def engine_options(command: Command) -> Command:
    """Adds `accel`, `gpu_memory`, `precision`, `reproducible` and `device`, as `engine.load` takes them."""
    device = click.option("--device", metavar="cuda|cpu", help="[default: the first card, or else the CPU]")
    return flags(RunSettings, "accel", "gpu_memory", "precision", "reproducible")(device(command))


def chosen_models(
    model: str | None, languages: Iterable[str | None] = (), *, cluster: bool = False
) -> ModelSet:
    name, why = default_model(languages, cluster=cluster) if model is None else (model, None)
    if why:
        click.echo(why, err=True)
    return model_set(name)


def announce(info: ModelInfo) -> None:
    if info.notice:
        click.echo(info.notice, err=True)


def open_model(info: ModelInfo, options: dict[str, Any]) -> Model:
    """Loads it, and says what runs."""
    announce(info)
    model = Model(info, **options)
    if "cuda" in family_named(info.family).devices:
        active = model.acceleration
        click.echo(f"{info.label} runs in mode {active.mode} on {active.device_name}.", err=True)
    return model
