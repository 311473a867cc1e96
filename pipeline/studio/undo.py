"""The changes that were made, and their undoing."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.studio import cast, cells, listening, names, planning, takes
from pipeline.studio.changes import Change, Swap, perform, record
from pipeline.studio.desk import Desk

_OF_SOURCES: dict[str, Swap] = {
    **cells.SWAPS,
    "lexicon": names.swap_entry,
    "voice": cast.swap_voice,
    "default voice": cast.swap_default,
    "credits": planning.swap_credits,
}
_LISTED = 300


def history(desk: Desk) -> dict[str, Any]:
    """The newest first."""
    index, listed = desk.index(), list(reversed(desk.notes.history.value.items()))[:_LISTED]
    ids = pa.array([change["line"] for _, change in listed], pa.string())
    lines = {line["id"]: line for line in index.lines(np.flatnonzero(pc.is_in(index.ids, ids).to_numpy()))}
    return {
        "changes": [
            {name: change.get(name) for name in ("label", "time", "undone")}
            | {"number": int(number), "line": lines.get(change["line"])}
            for number, change in listed
        ]
    }


def is_of_a_flag(desk: Desk, number: int | None) -> bool:
    return desk.notes.history.value.get(str(number or _last(desk)), {}).get("kind") == "flag"


def undo(desk: Desk, number: int | None = None) -> dict[str, Any]:
    """By default the last change that still stands."""
    return _turn(desk, number or _last(desk), is_undone=False)


def redo(desk: Desk, number: int) -> dict[str, Any]:
    return _turn(desk, number, is_undone=True)


def _last(desk: Desk) -> int:
    return max(
        (int(key) for key, change in desk.notes.history.value.items() if not change.get("undone")), default=0
    )


def _turn(desk: Desk, number: int, *, is_undone: bool) -> dict[str, Any]:
    fields = desk.notes.history.value.get(str(number))
    if not fields or bool(fields.get("undone")) != is_undone:
        raise Refusal(f"There is nothing to {'redo' if is_undone else 'undo'}.")
    change = Change(**{field.name: fields[field.name] for field in dataclasses.fields(Change)})
    change = change if is_undone else change.reversed()
    if change.kind in _OF_SOURCES:
        return perform(desk, _OF_SOURCES[change.kind], change, number)
    (listening.swap_flag if change.kind == "flag" else takes.swap_take)(desk, change)
    return record(desk, change, number)
