"""Takes that a person made or chose, and that their rows no longer use."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import Ledger
from pipeline.store.results import row_batches
from pipeline.store.takes import recording_of


def left_behind(ledger: Ledger, before: pq.ParquetFile, now: pq.ParquetFile) -> list[Entry]:
    """Those of the rows `before` that the rows `now` lack."""
    if len(hashes := ledger.chosen()):
        hashes = np.setdiff1d(hashes, now.read(["row_hash"])["row_hash"].to_numpy())
        hashes = np.intersect1d(hashes, before.read(["row_hash"])["row_hash"].to_numpy())
    return from_table(ledger.latest(hashes))


def displaced(ledger: Ledger, rows: pq.ParquetFile) -> list[Entry]:
    """Those whose row has changed since, until a person chooses a take for it again."""
    if not len(chosen := ledger.chosen()):
        return []
    entries = {e.id: e for e in from_table(ledger.latest(chosen).sort_by("sequence"))}
    found = []
    for batch in row_batches(rows, ["id", "row_hash", "skip"]):
        batch = batch.filter(pc.field("id").isin(pa.array(entries)) & pc.field("skip").is_null())
        ids = batch["id"].filter(~np.isin(batch["row_hash"].to_numpy(), chosen))
        found += [entries[id] for id in ids.to_pylist()]
    return found


def describe_take(entry: Entry) -> str:
    if name := recording_of(entry.model):
        return f"the recording {name}"
    return "the edited take" if entry.edited else "the chosen take"
