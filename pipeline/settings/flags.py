"""A command's flags, made from the fields of a settings class."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import click
from click.core import ParameterSource

from pipeline.errors import Refusal
from pipeline.settings.base import REQUIRED, Settings
from pipeline.settings.kinds import choices, kind_of

Command = TypeVar("Command", bound=Callable[..., Any])


def flags(settings: type[Settings], *only: str) -> Callable[[Command], Command]:
    """Decorates a command with a flag for each field that has help, or for `only` those fields."""

    def decorate(command: Command) -> Command:
        for field in reversed(dataclasses.fields(settings)):
            if field.metadata.get("help") and (not only or field.name in only):
                command = _option(field, kind_of(settings, field.name))(command)
        return command

    return decorate


def typed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that the user typed, which win over a job file's."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT}


def _option(field: dataclasses.Field[Any], kind: Any) -> Callable[[Command], Command]:
    about, default = field.metadata, field.default
    flag = about.get("flag", f"--{field.name.replace('_', '-')}")
    how: dict[str, Any]
    if kind is bool:
        flag += "" if default is False else f"/--no-{flag[2:]}"
        how = {"is_flag": True, "default": default}
    elif get_origin(kind) is dict:
        how = {"multiple": True, "callback": _pairs}
    elif get_origin(kind) is tuple:
        how = {"multiple": True, "type": _type(get_args(kind)[0])}
    elif default is REQUIRED:
        how = {"required": True, "type": _type(kind)}
    else:
        how = {"default": default, "show_default": default is not None, "type": _type(kind)}
    names = filter(None, (about.get("short"), flag, field.name))
    return click.option(*names, metavar=about.get("metavar"), help=about["help"], **how)


def _type(kind: Any) -> Any:
    return click.Choice(allowed) if (allowed := choices(kind)) else str if kind is Path else kind


def _pairs(_: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    parts = [pair.partition("=") for pair in pairs]
    for name, equals, _value in parts:
        if not equals:
            raise Refusal(f"{option.opts[0]} takes {option.metavar}, not {name!r}.")
    return {name.strip(): value.strip() for name, _equals, value in parts} or None
