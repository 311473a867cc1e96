"""A job file: the settings of `pipeline run` in TOML, and what `pipeline submit` needs besides."""

from __future__ import annotations

import logging
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pipeline.audiobook import AudiobookSettings
from pipeline.errors import Refusal
from pipeline.export import ExportSettings
from pipeline.files import Location, locate
from pipeline.jobs.steps import Step
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.settings import RunSettings

_STEPS: dict[str, type[Step]] = {"audiobook": AudiobookSettings, "export": ExportSettings}


@dataclass(frozen=True)
class Job:
    settings: RunSettings
    env: dict[str, str]
    """Environment variables that `submit` gives the job's processes."""
    steps: tuple[Step, ...] = ()
    """To be made when the run ends."""


def is_job_file(source: str) -> bool:
    return source.lower().endswith(".toml")


def read_job(source: str | Location, *, folder: str | None = None) -> Job:
    """Relative paths start at `folder`, or else at the job file's."""
    file = locate(source)
    try:
        return _job(_read(file), (locate(folder) if folder else file.parent) / file.name)
    except FileNotFoundError as error:
        raise Refusal(f"There is no job file at {file}.") from error
    except (OSError, ValueError, RecursionError) as error:
        cause = "its values are nested too deeply." if isinstance(error, RecursionError) else error
        raise Refusal(f"Cannot read the job file {file}: {cause}") from None
    except Refusal as error:
        raise Refusal(f"{file}: {error}") from error


def _read(file: Location) -> dict[str, Any]:
    """--encoding is one of the job's own settings, so here it is no remedy."""
    warn = logging.getLogger(__name__).warning
    decoder = TextDecoder(note=lambda note: warn(note.replace("give --encoding", "save it as UTF-8")))
    try:
        return tomllib.loads(decoder.text(file.read_bytes(), str(file)))
    except Refusal as error:
        raise Refusal(str(error).replace(str(file), "it").replace(", or give --encoding", "")) from None


def _job(values: dict[str, Any], file: Location) -> Job:
    def resolve(path: str) -> str:
        return locate(path, base=file.parent).url

    env = values.pop("env", {})
    if not isinstance(env, dict) or not all(isinstance(value, str) for value in env.values()):
        raise Refusal("env must be a table of texts.")
    steps = tuple(step for name in _STEPS for step in _steps(name, values.pop(name, []), resolve))
    if isinstance(values.get("cast"), dict):
        values["cast"] = file.url  # The run reads the table from this file, and so does a later `redo`.
    if type(values.get("chapters")) is int:
        values["chapters"] = str(values["chapters"])
    for key in values.keys() & {"model", "asr_model", "asr-model"}:
        # A model is a path only if it looks like one, or is there: `Qwen/Qwen3-TTS…` is a name on the hub.
        name = values[key] if isinstance(values[key], str) else ""
        if name.startswith(("./", "../")) or (name and file.is_local and os.path.exists(resolve(name))):
            values[key] = resolve(name)
    if "fresh-settings" not in values:
        # The file is the whole job, so a line that is taken out of it stops applying.
        values.setdefault("fresh_settings", True)
    return Job(RunSettings.from_table(values, resolve=resolve), env, steps)


def _steps(name: str, tables: Any, resolve: Callable[[str], str]) -> list[Step]:
    """One `[name]` or several `[[name]]`."""
    tables = tables if isinstance(tables, list) else [tables]
    if not all(isinstance(table, dict) for table in tables):
        raise Refusal(f'{name} must be a table: [{name}], and under it out = "…".')
    try:
        steps = [_STEPS[name].from_table(table, resolve=resolve) for table in tables]
    except Refusal as error:
        raise Refusal(f"[{name}]: {error}") from error
    if len({step.out for step in steps}) < len(steps):
        raise Refusal(f"Two {name}s have the same `out`.")
    return steps
