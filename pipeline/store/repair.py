"""Puts a damaged `rows.parquet` right before a run reads it."""

from __future__ import annotations

import contextlib
import logging

from pipeline.files import Location
from pipeline.store.folder import RunFolder
from pipeline.store.results import manifest_columns, row_batches
from pipeline.store.rows import DamagedFile, StagedRows, StoredTable
from pipeline.store.shard import Shard
from pipeline.store.shard_forms import FORMS, list_forms

log = logging.getLogger(__name__)


def repair_rows(folder: RunFolder, shard: Shard) -> None:
    """The results hold the same rows, so a book's are not planned anew."""
    file = folder.root / "rows.parquet"
    if not file.exists():
        return
    for forms in (folder.root / FORMS / info.base_name for info in list_forms(folder.root)):
        if not _is_whole(forms):
            log.warning("%s is damaged, so its shard will make its spoken forms again.", forms)
            forms.delete()
    if _is_whole(file):
        return
    with folder.writing(shard, publish=False) as writer:
        try:
            with StoredTable(folder.root / "results.parquet") as results:
                names = [*manifest_columns(results.schema_arrow), "row_hash"]
                batches = (batch for table in row_batches(results, names) for batch in table.to_batches())
                staged = StagedRows(batches, results.schema_arrow.empty_table().select(names).schema)
        except (DamagedFile, FileNotFoundError):
            log.warning("%s is damaged, so the rows are taken from the manifest alone.", file)
            file.delete()
            return
        log.warning("%s is damaged, so it is rebuilt from results.parquet.", file)
        with contextlib.closing(staged):
            writer.lock.verify()
            staged.save(file)


def _is_whole(file: Location) -> bool:
    with contextlib.suppress(DamagedFile), StoredTable(file) as table:
        for _ in row_batches(table):
            pass
        return True
    return False
