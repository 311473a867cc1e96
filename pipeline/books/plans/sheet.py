"""A plan's cells as they stand in its file, and when two cells say the same."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipeline.books.revision import Cells
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest import COLUMNS, Metadata, cells, open_manifest
from pipeline.manifest.characters import CHARACTER, GUESS
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.formats import open_source
from pipeline.manifest.problems import Problem, refuse
from pipeline.manifest.schema import map_columns
from pipeline.manifest.skips import FALSE_WORDS

PLACE = ("source_file", "source_start", "source_end")
UNKNOWN = "\ufffc"
"""Marks a planned text that could not be worked out. It is in no book, so it equals no edit and no draft."""
_NUMBERS = {name: kind for name, kind in COLUMNS.items() if kind not in (pa.string(), pa.binary())}
_TYPES = _NUMBERS | dict.fromkeys(PLACE[1:], pa.int64())
_TEXTS = ("id", "text", "spoken", "skip", "voice", "chapter_title", "kind", "source_file", "spoken_key")
_TEXTS_OF_SPEAKERS = (CHARACTER, GUESS)


@dataclass(frozen=True, kw_only=True)
class Sheet:
    schema: pa.Schema
    rows: list[Cells]
    ids: list[str]
    """As a run reads them: made from the content where the cell is empty."""
    metadata: Metadata


def read_sheet(file: Location, decoder: TextDecoder) -> Sheet:
    """Unlike a manifest's reader it fills in nothing, so that the cells can be written back."""
    source = open_source(file, file.name, {}, decoder)
    positions = sorted(map_columns(source.schema.names, {}, file.name).items(), key=lambda pair: pair[1])
    types = _TYPES | dict.fromkeys(_TEXTS + _TEXTS_OF_SPEAKERS * (GUESS in source.schema.names), pa.string())
    schema = pa.schema((name, types.get(name, source.schema.field(at).type)) for name, at in positions)
    rows = []
    for raw, numbers in source.batches(8192, refuse):
        columns = [_typed(raw.column(at), schema.field(name), file.name, numbers) for name, at in positions]
        rows += pa.record_batch(columns, schema=schema).to_pylist()
    manifest = open_manifest(file, encoding=decoder)
    ids = [id for batch in manifest.batches() for id in batch["id"].to_pylist()]
    if len(ids) != len(rows):
        raise Refusal(f"{file} changed while it was being read.")
    return Sheet(schema=schema, rows=rows, ids=ids, metadata=manifest.metadata)


def _typed(values: pa.Array, field: pa.Field, file: str, numbers: pa.Array) -> pa.Array:
    def complain(position: int, message: str) -> None:
        refuse(Problem(file, numbers[position].as_py(), f"{field.name} {message}"))

    return values if values.type == field.type else cells.convert(values, field.type, complain)


def meaning(row: Cells, name: str) -> Any:
    """A cell without what a spreadsheet changes by itself."""
    value = row.get(name)
    if isinstance(value, float):
        return round(value, 6) if value == value else None
    if not isinstance(value, str):
        return value
    text = " ".join(value.split())
    return None if not text or (name == "skip" and text.lower() in FALSE_WORDS) else text


def place_of(row: Cells) -> tuple[Any, ...]:
    return tuple(row.get(name) for name in PLACE)
