"""Each worker's throughput, on a common clock that stops while the whole run does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.store.reader import busy_starts

MAX_WORKERS = 128
_MAX_STEPS = 120


@dataclass(frozen=True)
class WorkerFigures:
    name: str
    device: str
    rows: int
    speed: float
    """Seconds of audio for each second."""
    peak_memory: int
    speeds: NDArray[np.float64]
    """In equal steps of the clock."""


@dataclass(frozen=True)
class Work:
    workers: list[WorkerFigures]
    worker_count: int = 0
    clock_seconds: float = 0.0
    worker_seconds: float = 0.0
    on_gpus: bool = False


def work(intervals: pa.Table) -> Work:
    """`intervals` are in order of their start."""
    intervals = intervals.filter(pc.field("wall_s") > 0)
    if not len(intervals):
        return Work([])
    wall = intervals["wall_s"].to_numpy()
    starts = busy_starts(intervals)
    clock = float((starts + wall).max())
    edges = np.linspace(0, clock, int(np.clip(clock / np.median(wall), 1, _MAX_STEPS)) + 1)
    names = pc.unique(intervals["worker"]).to_pylist()
    workers = []
    for name in names[:MAX_WORKERS]:
        own = pc.equal(intervals["worker"], name).to_numpy()
        workers.append(_worker(intervals.filter(own), starts[own], edges))
    on_gpus = any(gpu not in (None, "", "CPU") for gpu in pc.unique(intervals["gpu"]).to_pylist())
    return Work(workers, len(names), clock, float(wall.sum()), on_gpus)


def _worker(intervals: pa.Table, starts: NDArray[np.float64], edges: NDArray[np.float64]) -> WorkerFigures:
    wall, audio = intervals["wall_s"].to_numpy(), intervals["audio_s"].fill_null(0).to_numpy()
    # The audio made so far, at each interval's two ends, spreads an interval over the steps that it spans.
    times = np.maximum.accumulate(np.column_stack([starts, starts + wall]).ravel())
    made = np.column_stack([audio.cumsum() - audio, audio.cumsum()]).ravel()
    return WorkerFigures(
        name=intervals["worker"][0].as_py(),
        device=intervals["gpu"][0].as_py() or "CPU",
        rows=pc.sum(intervals["rows"]).as_py() or 0,
        speed=float(audio.sum() / wall.sum()),
        peak_memory=pc.max(intervals["peak_memory"]).as_py() or 0,
        speeds=np.diff(np.interp(edges, times, made)) / np.diff(edges),
    )
