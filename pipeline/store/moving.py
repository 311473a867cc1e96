"""Finds the files that `run.json` names, once the project has been copied or moved."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location, is_url, locate
from pipeline.manifest.files import find_files

_PATH_SETTINGS = ("voices", "cast", "lexicon", "model", "asr_model")


def relocated(info: dict[str, Any], root: Location) -> dict[str, Any]:
    """A file is looked for where it lay as seen from the run folder, and then where it was."""
    manifest = info.get("manifest", "")
    if "folder" in info:
        was: Location | None = locate(info["folder"])
    else:
        was = former_place(root, manifest, lambda folder: _made_from(folder) == manifest)
    if was is None or was == root:
        return info

    def now(name: Any) -> Any:
        if not _is_full(name) or (file := locate(name)).scheme != was.scheme:
            return name
        beside = root / posixpath.relpath(f"/{file.path}", f"/{was.path}")
        return beside.url if is_there(beside) else name

    info = info | {"folder": root.url}
    if "manifest" in info:
        info["manifest"] = now(info["manifest"])
    info["settings"] = {k: now(v) if k in _PATH_SETTINGS else v for k, v in info.get("settings", {}).items()}
    info["models"] = [model | {"name": now(model["name"])} for model in info.get("models", ())]
    return info


def is_there(source: Location) -> bool:
    """A file or a folder, or a glob that matches."""
    try:
        return source.exists() or bool(find_files(source))
    except (Refusal, OSError):
        return False


def _is_full(name: Any) -> bool:
    return isinstance(name, str) and (name.startswith("/") or is_url(name))


def former_place(made: Location, source: str, is_original: Callable[[Location], bool]) -> Location | None:
    """Where a run folder or a plan was when it was made from `source`.

    The first release did not record it. It shows where two projects have the same layout.
    """
    if not (made.is_local and source.startswith("/")):
        return None
    file, here, is_gone = PurePosixPath(source), PurePosixPath(made.path), not is_there(locate(source))
    for new in here.parents:
        if file.is_relative_to(new) and not is_gone:
            break
        for old in file.parents:
            was = locate(old / here.relative_to(new))
            is_alike = old != new and is_there(locate(new / file.relative_to(old)))
            if is_alike and (is_gone or is_original(was)):
                return was
    return None


def _made_from(folder: Location) -> str | None:
    try:
        return json.loads((folder / "run.json").read_bytes())["manifest"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
