"""The voices that a run folder's rows were given before."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.manifest.conversations import label
from pipeline.manifest.ids import hash_values
from pipeline.store import RunFolder


class EarlierVoices:
    """Under the same cast every row keeps its voice; under a changed one, only the finished rows do.

    A row whose cell in one of the columns `labels` has changed is cast anew.
    """

    def __init__(
        self, folder: RunFolder | None, names: pa.Array, digest: str, labels: Sequence[str] = ()
    ) -> None:
        self._labels: list[str] = []
        ids, voices = [np.empty(0, np.uint64)], [np.empty(0, np.int32)]
        if folder is not None and (folder.root / "rows.parquet").exists():
            unchanged = folder.metadata.extra.get("cast", {}).get("digest") == digest
            self._labels = [name for name in labels if name in folder.schema.names]
            for rows in folder.results(["id", "voice", "status", *self._labels]):
                places = pc.index_in(pc.utf8_lower(rows["voice"]), pc.utf8_lower(names))
                stays = (
                    pc.not_equal(rows["status"], "skipped") if unchanged else pc.equal(rows["status"], "ok")
                )
                stays = pc.and_(stays, places.is_valid())
                ids.append(self._hashes(rows.filter(stays)))
                voices.append(places.filter(stays).to_numpy())
        order = np.argsort(np.concatenate(ids))
        self._ids, self._voices = np.concatenate(ids)[order], np.concatenate(voices)[order]
        self.counts: list[int] = np.bincount(self._voices, minlength=len(names)).tolist()

    def voices(self, rows: pa.RecordBatch) -> list[int | None]:
        """Each row's place in the pool, or None for a row that is yet to be cast."""
        if not len(self._ids):
            return [None] * len(rows)
        hashes = self._hashes(rows)
        nearest = np.searchsorted(self._ids, hashes).clip(max=len(self._ids) - 1)
        return list(pa.array(self._voices[nearest], mask=self._ids[nearest] != hashes).to_pylist())

    def _hashes(self, rows: pa.RecordBatch | pa.Table) -> NDArray[np.uint64]:
        labels = (pa.array(map(label, rows[name].to_pylist()), pa.string()) for name in self._labels)
        return hash_values(pc.binary_join_element_wise(rows["id"], *labels, "\x1f"))
