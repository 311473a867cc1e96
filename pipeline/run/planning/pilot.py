"""`--limit`: which rows a pilot speaks, and what they say of the rest."""

from __future__ import annotations

import shutil
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.manifest import column
from pipeline.manifest.ids import hash_values
from pipeline.run.planning.styles import said
from pipeline.run.summary import Forecast, Summary
from pipeline.store.reader import RunReader
from pipeline.store.results import row_batches

# A run of fewer batches than this is mostly the ramp and the tail, where the GPU is part idle.
_FULL_BATCHES = 4


class Pilot:
    def __init__(self, left: Iterable[tuple[pa.RecordBatch, NDArray[np.intp]]], limit: int) -> None:
        """Picks from the rows left, and their positions, at even steps through each voice's lengths."""
        parts = [(np.empty(0, np.intp), np.empty(0, np.uint64), np.empty(0, np.int32))]
        for batch, places in left:
            voices = pc.coalesce(column(batch, "voice"), column(batch, "ref_audio"), "").cast(pa.string())
            parts.append((places, hash_values(voices), pc.utf8_length(said(batch)).to_numpy()))
        positions, voices, characters = map(np.concatenate, zip(*parts, strict=True))
        count = min(limit, len(positions))
        steps = (2 * np.arange(count) + 1) * len(positions) // max(2 * count, 1)
        chosen = np.lexsort((characters, voices))[steps]
        self.positions: NDArray[np.intp] = np.sort(positions[chosen])
        self._other_rows = len(positions) - count
        self._scale = int(characters.sum()) / max(int(characters[chosen].sum()), 1) - 1

    def forecast(self, folder: RunReader, summary: Summary) -> Forecast | None:
        if not self._other_rows or not summary.made:
            return None
        batches = sum(
            worker.capacity for worker in summary.workers if worker.acceleration.device_name != "CPU"
        )
        wanted = _FULL_BATCHES * batches
        return Forecast(
            rows=self._other_rows,
            audio_s=summary.audio_s * self._scale,
            wall_s=summary.speaking_s * self._scale,
            disk_bytes=round(self._bytes_written(folder) * self._scale),
            free_bytes=shutil.disk_usage(folder.root.path).free if folder.root.is_local else None,
            rows_for_full_speed=wanted if len(self.positions) < min(wanted, self._other_rows) else None,
        )

    def _bytes_written(self, folder: RunReader) -> int:
        with folder.rows() as rows:
            hashes = pa.concat_tables(row_batches(rows, ["row_hash"]))["row_hash"].take(self.positions)
        own = pc.field("row_hash").isin(hashes.combine_chunks()) & (pc.field("event") == "take")
        entries = folder.ledger().history(["row_hash", "event", "audio_bytes"])
        return sum(pc.sum(table.filter(own)["audio_bytes"]).as_py() or 0 for table in entries)
