"""Rows that a Python program holds, as a manifest file."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.manifest.splits import SPLIT


def save_rows(rows: Any, folder: Location) -> Location:
    """The file is named by its contents, so other rows never replace those that a run has read."""
    with tempfile.TemporaryFile() as draft:
        try:
            tables = _tables(rows)
            if (first := next(tables, None)) is None or not first.num_columns:
                raise Refusal("There are no rows to speak.")
            with pq.ParquetWriter(draft, first.schema, compression="zstd") as writer:
                writer.write_table(first)
                for table in tables:
                    writer.write_table(table)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise Refusal(f"The rows do not make one table: {error}") from error
        draft.seek(0)
        file = folder / f"rows-{hashlib.file_digest(draft, 'sha256').hexdigest()[:16]}.parquet"
        if not file.exists():
            draft.seek(0)
            with file.writing() as target:
                shutil.copyfileobj(draft, target)
    return file


def _tables(rows: Any) -> Iterator[pa.Table]:
    if isinstance(rows, Mapping) and hasattr(rows, "with_format"):  # A `datasets.DatasetDict`.
        for split, part in rows.items():
            for table in _tables(part):
                is_named = SPLIT in table.column_names
                yield table if is_named else table.append_column(SPLIT, pa.repeat(str(split), len(table)))
    elif hasattr(rows, "with_format"):  # Its own `data` would ignore `select`, `filter` and `shuffle`.
        yield from rows.with_format("arrow").iter(BATCH_ROWS)
    elif hasattr(rows, "__arrow_c_stream__") or hasattr(rows, "__arrow_c_array__"):
        yield pa.table(rows)
    elif isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        yield pa.table({name: _column(rows, name) for name in dict.fromkeys(k for row in rows for k in row)})
    else:
        raise Refusal(
            "run() takes RunSettings, an Arrow table, a list of dicts or a datasets.Dataset, "
            f"not this {type(rows).__name__}."
        )


def _column(rows: list | tuple, name: str) -> pa.Array:
    try:
        return pa.array([row.get(name) for row in rows], from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise Refusal(f"The values of {name!r} do not mix: {error}") from error
