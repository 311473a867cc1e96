"""The book and the lexicon that a plan was made from, and whether they have changed since."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.files.outputs import digest_of
from pipeline.manifest import Metadata, open_manifest
from pipeline.manifest.encoding import TextDecoder
from pipeline.store import RunFolder
from pipeline.store.inputs import book_digest
from pipeline.store.moving import former_place

_KEY = "inputs"


def with_inputs(metadata: Metadata, plan: Location, **files: str | Path | None) -> Metadata:
    """Their paths start at the plan's folder, so that a copy of the project has its own."""
    inputs = {
        kind: {"path": path_from(plan, file), "sha256": digest_of(locate(file))}
        for kind, file in files.items()
        if file
    }
    return dataclasses.replace(metadata, extra=metadata.extra | {_KEY: inputs})


def without_inputs(metadata: Metadata) -> Metadata:
    return dataclasses.replace(metadata, extra={k: v for k, v in metadata.extra.items() if k != _KEY})


def is_of_first_release(metadata: Metadata) -> bool:
    return "source" in metadata.extra and _KEY not in metadata.extra


def path_from(plan: Location, file: str | Path) -> str:
    return os.path.relpath(file, plan.parent.path) if plan.is_local else os.path.abspath(file)


def stale_inputs(run: RunFolder) -> list[str]:
    """A sentence for each file that has changed since the takes were made, with what to do about it."""
    stale = [f"{sentence} `pipeline run` takes that up." for sentence in run.changed_inputs()]
    return stale + changed_since_planning(run)


def book_of(run: RunFolder) -> Location | None:
    """Where the run's book lies now, if it has moved with the project."""
    manifest = run.sources.get("manifest")
    if manifest is None or book_digest(run):
        return manifest
    return next((file for kind, file, _ in _inputs(run.metadata, manifest) if kind == "book"), None)


def planned_inputs(run: RunFolder, *, changed: bool = False) -> dict[str, Location]:
    """The `book` and any `lexicon` of the run's plan; with `changed`, only those that have changed since."""
    plan = run.sources.get("manifest")
    if plan is None or "source" not in run.metadata.extra or book_digest(run):
        return {}
    inputs = _inputs(run.metadata, plan)
    return {kind: file for kind, file, digest in inputs if not changed or digest_of(file) != digest}


def changed_since_planning(run: RunFolder) -> list[str]:
    plan = run.sources.get("manifest")
    if plan is None or "source" not in run.metadata.extra or book_digest(run):
        return []
    with contextlib.suppress(OSError, Refusal):
        # The plan itself, which may have been updated since the run.
        decoder = TextDecoder(run.info.get("settings", {}).get("encoding"), lambda note: None)
        return changed_under(plan, open_manifest(plan, encoding=decoder).metadata)
    return []


def changed_under(plan: Location, metadata: Metadata) -> list[str]:
    """A sentence for the plan's book and for its lexicon, if they have changed."""
    with contextlib.suppress(OSError, Refusal):
        return [
            f"The {kind} {file} has changed since it was planned. `pipeline plan --update` takes that up."
            for kind, file, digest in _inputs(metadata, plan)
            if file != plan and digest_of(file) != digest
        ]
    return []


def _inputs(metadata: Metadata, plan: Location) -> Iterator[tuple[str, Location, str]]:
    """Those that are there. The first release recorded only the book, by its full path."""
    inputs: Any = metadata.extra.get(_KEY) or {"book": metadata.extra.get("source")}
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        for kind, known in inputs.items():
            path = known["path"]
            if is_of_first_release(metadata) and (was := former_place(plan, path, Location.exists)):
                path = path_from(was, path)
            if (file := locate(path, base=plan.parent)).info().is_file:
                yield kind, file, known["sha256"]
