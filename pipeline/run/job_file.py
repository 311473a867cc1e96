"""A job file: the settings of `pipeline run` in TOML, and what `pipeline submit` needs besides."""

from __future__ import annotations

import dataclasses
import tomllib
from dataclasses import dataclass
from typing import Any

from pipeline.audiobook import AudiobookSettings
from pipeline.errors import Refusal
from pipeline.export import ExportSettings
from pipeline.job_steps import Step
from pipeline.job_tables import read_tables
from pipeline.location import Location, locate
from pipeline.manifest.encoding import decode
from pipeline.run.settings import RunSettings

_PATHS = [field.name for field in dataclasses.fields(RunSettings) if field.metadata.get("path")]
_BOOK_PATHS = ("out", "cover", "source", "cache")
_MODELS = ("model", "asr_model")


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
    base = locate(folder) if folder else file.parent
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
        books = read_tables(
            "audiobook", AudiobookSettings, values.pop("audiobook", []), base=base, paths=_BOOK_PATHS
        )
        exports = read_tables("export", ExportSettings, values.pop("export", []), base=base, paths=["out"])
        if isinstance(values.get("cast"), dict):
            # The run reads the table from this file, and so does a later `redo`.
            values["cast"] = (base / file.name).url
        if type(values.get("chapters")) is int:
            values["chapters"] = str(values["chapters"])
        # The file is the whole job, so a line that is taken out of it stops applying.
        settings = RunSettings.from_mapping({"fresh_settings": True} | values)
    except Refusal as error:
        raise Refusal(f"{file}: {error}") from error
    return Job(dataclasses.replace(settings, **_resolved(settings, base)), env, (*books, *exports))


def _resolved(settings: RunSettings, folder: Location) -> dict[str, Any]:
    given = settings.given()
    # A model is a path only if it looks like one, or is there: `Qwen/Qwen3-TTS…` is a name on the hub.
    names = _PATHS + [
        name
        for name in _MODELS
        if name in given
        and (given[name].startswith(("./", "../")) or (folder.is_local and (folder / given[name]).exists()))
    ]
    return {name: locate(given[name], base=folder).url for name in names if name in given}
