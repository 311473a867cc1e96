"""Notes what a manifest's rows hold as they go by, so that a run can tell if it has hashed them before."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from pipeline.manifest import Manifest
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.manifest.row import LENGTH_COLUMNS, SAMPLING_COLUMNS
from pipeline.manifest.schema import PLACE_COLUMNS
from pipeline.manifest.voice_checks import VOICE_COLUMNS
from pipeline.store.row_edits import RowEdits

_STYLE_COLUMNS = (*VOICE_COLUMNS, *SAMPLING_COLUMNS, *LENGTH_COLUMNS)
_MOST_STYLES, _MOST_STYLE_BYTES = 16_384, 64 << 20


class Seen(NamedTuple):
    digest: str
    """Of every cell, and of the edits that are yet to be laid over them."""
    examples: pa.Table
    """Each distinct `style_cells` of the rows to speak."""


class Witness(Manifest):
    def __init__(self, rows: Manifest, edits: RowEdits) -> None:
        self.location, self.name, self.metadata = rows.location, rows.name, rows.metadata
        self.schema, self.warnings, self._rows, self._edits = rows.schema, rows.warnings, rows, edits
        self.seen: Seen | None = None
        """In the last whole pass. None if its styles were too many to keep, as when each row has a clip."""

    def count_rows(self) -> int:
        return self._rows.count_rows()

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        digest = hashlib.sha256(json.dumps(self._edits, sort_keys=True).encode())
        examples: pa.Table | None = style_cells(self.schema.empty_table())
        for batch in self._rows.batches(size, report=report):
            if examples is not None:
                digest.update(batch.drop_columns(list(PLACE_COLUMNS)).serialize())
                examples = _with_those_of(batch, examples)
            yield batch
        self.seen = None if examples is None else Seen(digest.hexdigest(), examples)


def style_cells(rows: pa.RecordBatch | pa.Table) -> pa.RecordBatch | pa.Table:
    """The columns that bear on how a row is spoken."""
    return rows.select([name for name in _STYLE_COLUMNS if name in rows.schema.names] or ["skip"])


def _with_those_of(batch: pa.RecordBatch, examples: pa.Table) -> pa.Table | None:
    both = pa.concat_tables([examples, pa.table(style_cells(batch).filter(batch["skip"].is_null()))])
    distinct = both.group_by(both.column_names, use_threads=False).aggregate([])
    return distinct if len(distinct) <= _MOST_STYLES and distinct.nbytes <= _MOST_STYLE_BYTES else None
