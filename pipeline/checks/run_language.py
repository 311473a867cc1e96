"""The language that a run heard a row in, where the row states none."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from engine import EngineError
from engine.catalog import describe
from engine.languages import language_code
from pipeline.checks.asr.choice import Guesses
from pipeline.manifest import rows
from pipeline.store import RunFolder
from pipeline.store.results import row_batches

_LOCALE = re.compile(r"([a-z]{2,3})_[A-Z]{2}-")


def guesses_of(folder: RunFolder, *, sample: int | None = None) -> tuple[set[str | None], Guesses]:
    """The languages that the rows state, and the guesses for the rest, from the first `sample` rows or all.

    The folder's copy of a row already has the language of its voice, or else of the run.
    """
    spoken = {code for model in folder.info.get("models", ()) for code in _languages(model) or [None]}
    stated, guesses = set(), Guesses(certain=spoken.pop() if len(spoken) == 1 else None)
    with folder.rows() as file:
        names = [name for name in ("text", "spoken", "language", "skip") if name in file.schema_arrow.names]
        for batch in row_batches(file, names):
            for row in rows(batch.filter(batch["skip"].is_null())[:sample]):
                stated.add(language := language_code(row.language))
                if language is None and not guesses.certain:
                    guesses.add([row.say])
            if sample:
                break
    return stated, guesses


def _languages(model: dict[str, Any]) -> list[str | None]:
    """Earlier releases recorded none, so the model's name or its files must tell."""
    if "languages" in model:
        return list(model["languages"])
    name = model["name"]
    if name.startswith("/"):
        with contextlib.suppress(EngineError):
            return list(describe(name).languages)
    locale = _LOCALE.match(name.rpartition("/")[2])  # As in de_DE-thorsten-low.
    return [language_code(locale[1]) or locale[1]] if locale else []
