"""Lays the edits that a run folder keeps over a manifest's rows."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.books.spoken import SpokenForm
from pipeline.manifest import Manifest
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.run.planning.respelt import RespeltManifest
from pipeline.store import RunFolder, StagedRows
from pipeline.store.results import row_batches
from pipeline.store.row_edits import EDITABLE, EDITS, RowEdits
from pipeline.store.rows import UNEDITED


def with_edits(
    rows: Manifest, edits: RowEdits, names: Sequence[str], lexicon: dict[str, str] | None = None
) -> Manifest:
    """Only the cells `names`: a voice must be set before casting, and a spoken form after respelling."""
    edits = {id: cells for id, cells in edits.items() if cells.keys() & set(names)}
    return _EditedManifest(rows, edits, names, SpokenForm(lexicon=lexicon, rules=False)) if edits else rows


def without_new_forms(rows: Manifest) -> Manifest:
    """For a pass that needs no spoken forms made, whether or not edits lie over them."""
    if isinstance(rows, _EditedManifest):
        rows = copy.copy(rows)
        rows._rows = without_new_forms(rows._rows)
    return rows.without_new_forms() if isinstance(rows, RespeltManifest) else rows


class _EditedManifest(Manifest):
    def __init__(self, rows: Manifest, edits: RowEdits, names: Sequence[str], form: SpokenForm) -> None:
        self.location, self.name, self.metadata = rows.location, rows.name, rows.metadata
        self.warnings, self._rows, self._edits, self._form = list(rows.warnings), rows, edits, form
        self._names = [name for name in names if any(name in cells for cells in edits.values())]
        self._ids, self.schema = pa.array(edits, pa.string()), rows.schema
        for name in (*self._names, UNEDITED):
            if name not in self.schema.names:
                kind = pa.float64() if EDITABLE.get(name) is float else pa.string()
                self.schema = self.schema.append(pa.field(name, kind))
        self._warn_of_strays()

    def count_rows(self) -> int:
        return self._rows.count_rows()

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        for batch in self._rows.batches(size, report=report):
            held = batch.schema.names
            cells = {
                f.name: batch[f.name] if f.name in held else pa.nulls(len(batch), f.type) for f in self.schema
            }
            is_edited = pc.is_in(batch["id"], self._ids)
            rows = (
                pa.record_batch(cells)
                .select(["id", "text", *self._names, UNEDITED])
                .filter(is_edited)
                .to_pylist()
            )
            for row in rows:
                self._edit(row)
            cells |= _replaced(cells, is_edited, rows, [*self._names, UNEDITED])
            yield pa.record_batch(list(cells.values()), schema=self.schema)

    def _edit(self, row: dict) -> None:
        edit, before = self._edits[row["id"]], json.loads(row[UNEDITED] or "{}")
        for name in self._names:
            if name in edit and (name != "spoken" or edit.get("text") == row["text"]):
                before[name], row[name] = row[name], edit[name]
        if "spoken" in self._names and "spoken" in before and row["spoken"]:
            row["spoken"] = self._form.say(row["spoken"], "")
        row[UNEDITED] = json.dumps(before)

    def _warn_of_strays(self) -> None:
        texts: dict[str, str] = {}
        for batch in without_new_forms(self._rows).batches(report=lambda _: None):
            found = batch.filter(pc.is_in(batch["id"], self._ids))
            texts.update(zip(found["id"].to_pylist(), found["text"].to_pylist(), strict=True))
        for id, edit in self._edits.items():
            if id not in texts or (
                "spoken" in edit and "spoken" in self._names and edit.get("text") != texts[id]
            ):
                unused = {
                    name: edit[name]
                    for name in self._names
                    if name in edit and (id not in texts or name == "spoken")
                }
                self.warnings.append(
                    f"The row {id!r} has {'changed' if id in texts else 'gone'} since it was edited, "
                    f"so {unused} in the run folder's {EDITS} is not used."
                )


def _replaced(cells: dict, mask: pa.Array, rows: list[dict], names: Sequence[str]) -> dict[str, pa.Array]:
    new = {name: pa.array([row[name] for row in rows], cells[name].type) for name in names}
    return {name: pc.replace_with_mask(cells[name], mask, values) for name, values in new.items()}


@contextlib.contextmanager
def without_edits(folder: RunFolder | None) -> Iterator[RunFolder | None]:
    """The folder with its rows as they came from their source, which is what a resumed run holds on to."""
    with contextlib.ExitStack() as stack:
        if folder and UNEDITED in (rows := stack.enter_context(folder.rows())).schema_arrow.names:
            batches = (_unedited(batch) for table in row_batches(rows) for batch in table.to_batches())
            staged = StagedRows(batches, rows.schema_arrow)
            folder = _Unedited(folder, stack.enter_context(contextlib.closing(staged)))
        yield folder


def _unedited(batch: pa.RecordBatch) -> pa.RecordBatch:
    cells, is_edited = {name: batch[name] for name in batch.schema.names}, batch[UNEDITED].is_valid()
    names = [name for name in EDITABLE if name in cells]
    rows = [
        row | json.loads(row[UNEDITED])
        for row in batch.select([*names, UNEDITED]).filter(is_edited).to_pylist()
    ]
    return pa.record_batch(
        list((cells | _replaced(cells, is_edited, rows, names)).values()), schema=batch.schema
    )


class _Unedited(RunFolder):
    def __init__(self, folder: RunFolder, staged: StagedRows) -> None:
        super().__init__(folder.root, folder.info)
        self._staged = staged

    def rows(self) -> pq.ParquetFile:
        return self._staged.rows()
