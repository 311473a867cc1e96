"""Edits of rows that have no file to hold them, such as those of a book that was run without a plan."""

from __future__ import annotations

import json
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location

EDITS = "edits.json"
EDITABLE = {"spoken": str, "voice": str, "character": str, "pause_after": float}

RowEdits = dict[str, dict[str, Any]]
"""By id: the cells of `EDITABLE` that were set, and the `text` that the row had."""


def read_edits(root: Location) -> RowEdits:
    file = root / EDITS
    try:
        edits = json.loads(file.read_bytes()) if file.exists() else {}
        for cells in edits.values():
            for name, kind in EDITABLE.items():
                if cells.get(name) is not None:
                    cells[name] = kind(cells[name])
        return edits
    except (ValueError, TypeError, AttributeError) as error:
        raise Refusal(
            f"{file} is damaged: {error}. Mend it, or move it away to do without its edits."
        ) from error


def write_edits(root: Location, edits: RowEdits) -> None:
    (root / EDITS).write_bytes(json.dumps(edits, ensure_ascii=False, indent=1).encode(), b"\n", durable=True)
