"""A job file: the settings of `pipeline run` in TOML, and what `pipeline submit` needs besides."""

from __future__ import annotations

import dataclasses
import tomllib
from dataclasses import dataclass
from typing import Any

from pipeline.audiobook import AudiobookSettings, read_audiobooks
from pipeline.errors import Refusal
from pipeline.location import Location, locate
from pipeline.manifest.encoding import decode
from pipeline.run.settings import RunSettings

_PATHS = [field.name for field in dataclasses.fields(RunSettings) if field.metadata.get("path")]
_MODELS = ("model", "asr_model")


@dataclass(frozen=True)
class Job:
    settings: RunSettings
    env: dict[str, str]
    """Environment variables that `submit` gives the job's processes."""
    audiobooks: tuple[AudiobookSettings, ...] = ()
    """To be made when the run ends."""


def is_job_file(source: str) -> bool:
    return source.lower().endswith(".toml")


def read_job(source: str | Location) -> Job:
    """Relative paths start at the job file's folder."""
    file = locate(source)
    try:
        values = tomllib.loads(decode(file.read_bytes()))
    except FileNotFoundError as error:
        raise Refusal(f"There is no job file at {file}.") from error
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise Refusal(f"Cannot read the job file {file}: {error}") from error
    try:
        env = values.pop("env", {})
        if not isinstance(env, dict) or not all(isinstance(value, str) for value in env.values()):
            raise Refusal("env must be a table of texts.")
        audiobooks = read_audiobooks(values.pop("audiobook", []), base=file.parent)
        settings = RunSettings.from_mapping(values)
    except Refusal as error:
        raise Refusal(f"{file}: {error}") from error
    return Job(dataclasses.replace(settings, **_resolved(settings, file.parent)), env, audiobooks)


def _resolved(settings: RunSettings, folder: Location) -> dict[str, Any]:
    given = settings.given()
    # A model is a path only if it looks like one: `Qwen/Qwen3-TTS…` is a name on the hub.
    names = _PATHS + [name for name in _MODELS if given.get(name, "").startswith(("./", "../"))]
    return {name: locate(given[name], base=folder).url for name in names if name in given}
