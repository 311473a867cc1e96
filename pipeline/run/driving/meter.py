"""Turns one worker's replies into rows of `throughput.parquet`."""

from __future__ import annotations

import time
from datetime import UTC, datetime
from typing import Any

from pipeline.run.summary import WorkerSummary

_SHORTEST, _LONGEST = 2.0, 60.0


class Meter:
    """Intervals grow from 2 s to 60 s, so that a short run has enough to plot and a long one not too many."""

    def __init__(self, worker: WorkerSummary) -> None:
        self.worker = worker
        self._born = time.time()
        self._begin(self._born)

    def count(self, audio_s: float) -> None:
        self._rows += 1
        self._audio_s += audio_s

    @property
    def is_due(self) -> bool:
        return time.time() - self._started >= min(_LONGEST, max(_SHORTEST, (self._started - self._born) / 20))

    def interval(self) -> dict[str, Any]:
        """Ends the interval and begins the next."""
        now, worker = time.time(), self.worker
        steps = worker.stats.steps - self._stats.steps
        interval = {
            "worker": worker.name,
            "started_at": datetime.fromtimestamp(self._started, UTC),
            "wall_s": now - self._started,
            "rows": self._rows,
            "audio_s": self._audio_s,
            "batch_size": (worker.stats.row_steps - self._stats.row_steps) / steps if steps else 0.0,
            "gpu": worker.acceleration.device_name,
            "peak_memory": worker.stats.peak_memory,
            "host_memory": worker.host_memory,
            "model": worker.model,
            "accel": worker.acceleration.mode,
        }
        self._begin(now)
        return interval

    def _begin(self, now: float) -> None:
        self._started, self._stats, self._rows, self._audio_s = now, self.worker.stats, 0, 0.0
