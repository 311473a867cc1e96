"""What a table of clips says of its voices, as columns for the rows that they speak."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from pipeline.manifest import COLUMNS
from pipeline.manifest.characters import CHARACTER
from pipeline.manifest.conversations import CONVERSATION, SPEAKER, TURN
from pipeline.manifest.splits import SPLIT
from pipeline.store import RESULT_FIELDS
from pipeline.store.schema import LATER_FIELDS

# These would be taken to describe the row, and not the clip.
_MEANINGFUL = {
    *(*COLUMNS, CHARACTER, CONVERSATION, SPEAKER, TURN, SPLIT, "take", "kind", "speaking_rate"),
    *(field.name for field in (*RESULT_FIELDS, *LATER_FIELDS)),
}


def trait_columns(traits: Mapping[str, Mapping[str, Any]], taken: Sequence[str]) -> dict[str, pa.Array]:
    """A value for each voice of `traits`. A name that is `taken` or has a meaning becomes `clip_<name>`."""
    columns: dict[str, pa.Array] = {}
    for name in dict.fromkeys(name for cells in traits.values() for name in cells):
        values = [cells.get(name) for cells in traits.values()]
        while name in _MEANINGFUL or name in taken or name in columns or name.startswith("_"):
            name = f"clip_{name}"
        try:
            columns[name] = pa.array(values)
        except (pa.ArrowException, OverflowError):  # Two tables disagree about its type.
            columns[name] = pa.array([None if value is None else str(value) for value in values])
    return columns
