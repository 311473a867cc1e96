"""The voices that a run folder's rows were given before."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.manifest.ids import hash_values
from pipeline.store import RunFolder


class EarlierVoices:
    """Under the same cast every row keeps its voice; under a changed one, only the finished rows do."""

    def __init__(self, folder: RunFolder | None, names: pa.Array, digest: str) -> None:
        ids, voices = [np.empty(0, np.uint64)], [np.empty(0, np.int32)]
        if folder is not None and (folder.root / "rows.parquet").exists():
            unchanged = folder.metadata.extra.get("cast", {}).get("digest") == digest
            for rows in folder.results(["id", "voice", "status"]):
                places = pc.index_in(pc.utf8_lower(rows["voice"]), pc.utf8_lower(names))
                stays = (
                    pc.not_equal(rows["status"], "skipped") if unchanged else pc.equal(rows["status"], "ok")
                )
                stays = pc.and_(stays, places.is_valid())
                ids.append(hash_values(rows["id"].filter(stays)))
                voices.append(places.filter(stays).to_numpy())
        order = np.argsort(np.concatenate(ids))
        self._ids, self._voices = np.concatenate(ids)[order], np.concatenate(voices)[order]
        self.counts: list[int] = np.bincount(self._voices, minlength=len(names)).tolist()

    def voices(self, ids: pa.Array) -> list[int | None]:
        """Each row's place in the pool, or None for a row that is yet to be cast."""
        if not len(self._ids):
            return [None] * len(ids)
        hashes = hash_values(ids)
        nearest = np.searchsorted(self._ids, hashes).clip(max=len(self._ids) - 1)
        return list(pa.array(self._voices[nearest], mask=self._ids[nearest] != hashes).to_pylist())
