"""The spoken forms and row hashes that each shard has worked out for its own rows.

Shards share one `rows.parquet`, which leaves those cells open: the hash is 0, and `KEY` stands for all that
the row is planned from. Each shard fills in its own rows in a file under `forms/`, and readers join the two.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.fs as pafs
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.ledger import find, last_of_each
from pipeline.store.results import row_batches
from pipeline.store.rows import FRESH, KEY, StagedRows, StoredTable
from pipeline.store.shard import Shard

FORMS = "forms"
_FILLED = ["spoken", "row_hash"]
_SCHEMA = pa.schema([(KEY, pa.int64()), ("spoken", pa.string()), ("row_hash", pa.int64())])
_NAME = re.compile(r"\d+of\d+-forms\.parquet")


def forms_file(root: Location, shard: Shard) -> Location:
    return root / FORMS / f"{shard.prefix}forms.parquet"


def list_forms(root: Location) -> list[pafs.FileInfo]:
    """Oldest first: where the rows were shared out twice, the newer counts."""
    found = (info for info in (root / FORMS).list() if _NAME.fullmatch(info.base_name))
    return sorted(found, key=lambda info: (info.mtime_ns or 0, info.base_name))


def shared_part(staged: StagedRows) -> StagedRows:
    """The same bytes from every shard, so that none disturbs another's reading by writing it too."""
    with staged.rows() as rows:
        schema = rows.schema_arrow.remove(rows.schema_arrow.get_field_index(FRESH))
        return StagedRows(map(_left_open, _batches(rows)), schema, digest=staged.digest)


def _left_open(batch: pa.RecordBatch) -> pa.RecordBatch:
    for name, blank in (("spoken", None), ("row_hash", 0)):
        cells = pc.if_else(batch[FRESH].is_valid(), pa.scalar(blank, batch[name].type), batch[name])
        batch = batch.set_column(batch.schema.get_field_index(name), name, cells)
    return batch.drop_columns(FRESH)


def own_part(staged: StagedRows, shard: Shard) -> StagedRows:
    with staged.rows() as rows:
        keyed = (batch.filter(batch[KEY].is_valid()) for batch in _batches(rows, ["id", *_SCHEMA.names]))
        own = (batch.filter(shard.holds(batch["id"].to_pylist())).drop_columns("id") for batch in keyed)
        return StagedRows(own, _SCHEMA)


def _batches(rows: Any, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
    return (batch for table in row_batches(rows, columns) for batch in table.to_batches())


class JoinedRows(StoredTable):
    """`rows.parquet` with its open cells filled. A row whose shard has yet to run keeps the hash 0."""

    def __init__(self, root: Location) -> None:
        super().__init__(root / "rows.parquet")
        self._root, self._has_open_cells = root, KEY in self.schema_arrow.names
        self._files: list[StoredTable] = []
        self._last_read: dict[StoredTable, tuple[int, pa.Table]] = {}

    def close(self, force: bool = False) -> None:
        for file in self._files:
            file.close()
        super().close(force)

    def read(self, columns: Sequence[str] | None = None, **options: Any) -> pa.Table:
        if not self._has_open_cells or not self.num_row_groups:
            return super().read(columns, **options)
        return pa.concat_tables(row_batches(self, columns))

    def read_row_group(self, group: int, columns: Sequence[str] | None = None, **options: Any) -> pa.Table:
        table = super().read_row_group(group, columns, **options)
        if not self._has_open_cells or not (wanted := [n for n in _FILLED if n in table.column_names]):
            return table
        own = super().read_row_group(group, [KEY, "row_hash"], use_threads=False)
        is_open = (own["row_hash"].to_numpy() == 0) & own[KEY].is_valid().to_numpy()
        if is_open.any():
            is_open[is_open], found = self._look_up(own[KEY].filter(is_open).to_numpy())
            for name in wanted:
                cells = pc.replace_with_mask(table[name], is_open, found[name].combine_chunks())
                table = table.set_column(table.column_names.index(name), name, cells)
        return table

    @functools.cached_property
    def _index(self) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.intp], list[Any]]:
        """Sorted keys; each one's place among all the forms; where each row group starts; and the groups."""
        self._files += [StoredTable(self._root / FORMS / info.base_name) for info in list_forms(self._root)]
        groups = [(file, number) for file in self._files for number in range(file.num_row_groups)]
        keys = [file.read_row_group(number, [KEY])[KEY].to_numpy() for file, number in groups]
        starts = np.cumsum([0, *map(len, keys)])
        return *last_of_each(np.concatenate([np.empty(0, np.int64), *keys])), starts, groups

    def _look_up(self, wanted: NDArray[np.int64]) -> tuple[NDArray[np.bool_], pa.Table]:
        """Each shard's forms are in the manifest's order, so one row group of each is kept at hand."""
        keys, places, starts, groups = self._index
        known, at = find(keys, wanted)
        order = np.argsort(places := places[at])
        numbers = np.searchsorted(starts, places[order], "right") - 1
        tables = [_SCHEMA.empty_table()]
        for number in np.unique(numbers):
            file, group = groups[number]
            if self._last_read.get(file, [None])[0] != group:
                self._last_read[file] = group, file.read_row_group(group, use_threads=False)
            tables.append(self._last_read[file][1].take(places[order][numbers == number] - starts[number]))
        return known, pa.concat_tables(tables).take(np.argsort(order))
