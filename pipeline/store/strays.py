"""Files with a take's name that the ledger lacks. Some are a killed run's, and some a person's."""

from __future__ import annotations

import contextlib
import posixpath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.store.ledger import PENDING, Ledger
from pipeline.store.listing import Listing
from pipeline.store.reader import RunReader
from pipeline.store.results import row_batches
from pipeline.store.takes import ACCEPTED, HASH_IN_NAME, REJECTED, attempt_of, hash_of, moved, take_stem


def clear_strays(folder: RunReader, ledger: Ledger, listing: Listing) -> None:
    """Deletes what is surely Quire's, moves what a run could write over, and leaves the rest."""
    strays = []
    for path in listing.unnamed:
        if path.endswith(".tmp") or _is_a_copy(folder, path):
            (folder.root / path).delete()
        else:
            strays.append(path)
    if not strays or not (folder.root / "rows.parquet").exists():
        return
    states, shown = _states(folder, ledger, strays), _shown(folder, strays)
    for path in strays:
        state = states.get(posixpath.basename(path).rpartition("-")[0])
        if state is None or (attempt_of(path) or 0) <= state[1]:
            continue
        if state[0] == PENDING and path not in shown and not ledger.damaged:
            (folder.root / path).delete()
        else:
            folder.takes.keep(path)


def _is_a_copy(folder: RunReader, path: str) -> bool:
    """A take that is set aside is under both folders for a while."""
    twin = folder.takes.find(moved(path, REJECTED if path.startswith(ACCEPTED) else ACCEPTED))
    return twin is not None and twin == folder.takes.find(path)


def _states(folder: RunReader, ledger: Ledger, paths: list[str]) -> dict[str, tuple[int, int]]:
    """The status and attempts of the rows that the files are named for, by the start of the name."""
    wanted = [hash_of(path) or 0 for path in paths]
    states: dict[str, tuple[int, int]] = {}
    with folder.rows() as rows:
        for batch in row_batches(rows, ["id", "row_hash"]):
            batch = batch.filter(np.isin(batch["row_hash"].to_numpy() & HASH_IN_NAME, wanted))
            found = ledger.states(batch["row_hash"].to_numpy())
            stems = map(take_stem, batch["id"].to_pylist(), batch["row_hash"].to_pylist())
            states |= zip(
                stems, zip(found.status.tolist(), found.attempts.tolist(), strict=True), strict=True
            )
    return states


def _shown(folder: RunReader, paths: list[str]) -> set[str]:
    """Those that the last results name: a person has had them, and the ledger has lost a part."""
    with contextlib.suppress(OSError, pa.ArrowException), (folder.root / "results.parquet").open() as file:
        results = pq.ParquetFile(file).read(["audio_path", "rejected_path"])
        return {path for c in results.columns for path in c.filter(pc.is_in(c, pa.array(paths))).to_pylist()}
    return set()
