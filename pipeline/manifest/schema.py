"""How a file's own names map onto the columns that have a meaning, which are the fields of `Row`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.manifest.row import COLUMNS
from pipeline.settings import suggestion

MAX_TEXT_CHARACTERS = 1_000_000

PLACE_COLUMNS: dict[str, pa.DataType] = {"_file": pa.string(), "_row": pa.int64()}
"""Where a row came from: the file's name, and the row (the line, in a text file), counted from 1."""

_ALIASES = {"language_id": "language"}


def column(batch: pa.RecordBatch | pa.Table, name: str) -> pa.Array:
    """One of `COLUMNS`; all null if the manifest lacks it."""
    return batch.column(name) if name in batch.schema.names else pa.nulls(batch.num_rows, COLUMNS[name])


def said(batch: pa.RecordBatch) -> pa.Array:
    return pc.coalesce(column(batch, "spoken"), batch.column("text"))


def header_key(name: str) -> str:
    """`Ref Audio`, `ref-audio` and `REF_AUDIO` are one name."""
    return re.sub(r"[\s_-]+", "_", name.replace("\ufeff", "").strip().casefold())


def parse_column_options(options: Iterable[str]) -> dict[str, str]:
    """Turns the values of `--column text=sentence` into a mapping."""
    mapping = {}
    for option in options:
        name, equals, source = option.partition("=")
        if not equals:
            raise Refusal(f"--column takes NAME=YOUR_COLUMN, such as text=sentence, not {option!r}.")
        mapping[name.strip()] = source.strip()
    return mapping


def map_columns(names: Sequence[str], mapping: Mapping[str, str], file: str) -> dict[str, int]:
    """Gives each column's position in the file, under the name that it has in the batches.

    Mapping a name to the empty string takes its meaning away: the column passes through as `input_<name>`.
    """
    for name in mapping.keys() - COLUMNS.keys():
        raise Refusal(f"--column: {name!r} is not a manifest column.{suggestion(name, COLUMNS)}")
    listing = ", ".join(repr(name) for name in names[:30]) or "none"
    positions: dict[str, int] = {}
    for name, source in mapping.items():
        if source:
            if (position := _find(names, source, file)) is None:
                raise Refusal(f"{file} has no column {source!r} to use as {name}. Its columns: {listing}.")
            positions[name] = position
    mapped = set(positions.values())
    for source, name in [*zip(COLUMNS, COLUMNS, strict=True), *_ALIASES.items()]:
        if name not in mapping and name not in positions:
            position = _find(names, source, file)
            if position is not None and position not in mapped:
                positions[name] = position
    if "text" not in positions:
        raise Refusal(
            f"{file} has no `text` column. Its columns: {listing}. "
            "Name the one to speak with --column text=NAME."
        )
    used = set(positions.values())
    for position, name in enumerate(names):
        if position not in used:
            name = name or f"column_{position + 1}"
            while name in COLUMNS or name in PLACE_COLUMNS or name in positions:
                name = f"input_{name}"
            positions[name] = position
    return positions


def _find(names: Sequence[str], wanted: str, file: str) -> int | None:
    found = [position for position, name in enumerate(names) if name == wanted] or [
        position for position, name in enumerate(names) if header_key(name) == header_key(wanted)
    ]
    if len(found) > 1:
        raise Refusal(f"{file} has {len(found)} columns named {wanted!r}. Rename all but one.")
    return found[0] if found else None
