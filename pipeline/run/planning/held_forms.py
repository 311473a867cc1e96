"""The spoken forms that a run folder's rows were given by rules and lexicons."""

from __future__ import annotations

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.manifest import column
from pipeline.manifest.ids import hash_values
from pipeline.run.planning.recipe import Touched
from pipeline.store import RunFolder
from pipeline.store.inputs import is_newer
from pipeline.store.ledger import find
from pipeline.store.results import row_batches
from pipeline.store.rows import WRITTEN

_CELLS = ("id", "text", "language", "spoken")


def written_keys(rows: pa.RecordBatch | pa.Table) -> NDArray[np.int64]:
    """A hash of what a person wrote in each row, as far as its spoken form depends on it."""
    cells = (column(rows, name) for name in _CELLS)
    return hash_values(pc.binary_join_element_wise(*cells, "\x1f", null_handling="replace")).view(np.int64)


def _uncelled(rows: pa.RecordBatch | pa.Table) -> NDArray[np.int64]:
    return written_keys(rows.select(["id", "text"]))


class HeldForms:
    def __init__(self, folder: RunFolder, touched: Touched | None) -> None:
        self._folder, self._touched = folder, touched
        manifest = folder.sources.get("manifest")
        self._cells_are_old = bool(manifest and manifest.info().is_file and not is_newer(manifest, folder))

    @functools.cached_property
    def _held(self) -> tuple[NDArray[np.int64], NDArray[np.intp], pa.Array, bool]:
        """Sorted keys, their forms' places, the forms, and whether the keys were stored. Read when needed."""
        keys, forms = [np.empty(0, np.int64)], [pa.nulls(0, pa.large_string())]
        with self._folder.rows() as file:
            names = file.schema_arrow.names
            has_keys = WRITTEN in names
            wanted = [WRITTEN] if has_keys else ["id", "text"]
            for rows in row_batches(file, [n for n in ("spoken", "row_hash", *wanted) if n in names]):
                # A row has no hash if it is skipped, or its shard has yet to give it a form.
                rows = rows.filter((pc.field("row_hash") != 0) & pc.field(wanted[0]).is_valid())
                for batch in rows.to_batches():
                    keys.append(batch[WRITTEN].to_numpy() if has_keys else _uncelled(batch))
                    forms.append(column(batch, "spoken").cast(pa.large_string()))
        order = np.argsort(np.concatenate(keys))
        return np.concatenate(keys)[order], order, pa.concat_arrays(forms), has_keys

    def find(self, rows: pa.RecordBatch, keys: NDArray[np.int64]) -> tuple[NDArray[np.bool_], pa.Array]:
        """Which rows keep their spoken forms, and a column that has those."""
        known, order, forms, has_keys = self._held
        held, places = find(known, keys if has_keys else _uncelled(rows))
        spread = np.zeros(len(rows), np.int64)
        spread[held] = order[places]
        forms = forms.take(pa.array(spread, mask=~held)).cast(pa.string())
        if not (has_keys or self._cells_are_old):
            # The first release kept no keys, so a `spoken` cell may have been edited since.
            held &= rows["spoken"].is_null().to_numpy(zero_copy_only=False)
        if self._touched:
            cells = (rows["text"], rows["spoken"], forms, rows["language"])
            for at, (text, cell, form, language) in enumerate(
                zip(*(c.to_pylist() for c in cells), strict=True)
            ):
                held[at] = held[at] and not any(
                    self._touched(written, form, language) for written in (text, cell) if written
                )
        return held, forms
