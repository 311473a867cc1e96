"""Throughput at each batch size, from one load of the engine: no Ray, checks or files."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine import Engine, Failure, Request, Speech, load
from scripts.benchmark import points, workload

_WAVES = 2
# The engine admits rows only every few steps once its batch is large.
_ROWS_PER_STEP_OF_DELAY = 256


def sweep(folder: Path, *, batches: list[int], **options: Any) -> Iterator[points.Point]:
    engine = load(folder, max_batch=max(batches), **options)
    engine.warm(_WAVES * max(batches))
    for batch in batches:
        before, began = engine.stats(), time.perf_counter()
        audio = _speak(engine, workload.lines(_WAVES * batch), batch)
        wall, after = time.perf_counter() - began, engine.stats()
        steps = after.steps - before.steps
        yield {
            "batch": batch,
            "mean_batch": (after.row_steps - before.row_steps) / steps,
            "audio_s_per_s": audio / wall,
            "wall_s": wall,
            "step_ms": wall / steps * 1e3,
            "accel": engine.acceleration.mode,
            "method": f"the engine alone, on {_WAVES} batches' worth of rows, ramp and tail included",
        }


def _speak(engine: Engine, lines: list[workload.Line], batch: int) -> float:
    """Keeps `batch` rows generating, longest text first as in a run, and gives the seconds of audio."""
    waiting = deque(enumerate(sorted(lines, key=lambda line: -len(line.text))))
    audio, generating = 0.0, 0
    while waiting or engine.pending:
        for _ in range(min(batch - generating, len(waiting))):
            index, line = waiting.popleft()
            engine.add(
                Request(
                    id=str(index), text=line.text, language="english", seed=index, forced_seconds=line.seconds
                )
            )
        for _ in range(1 + batch // _ROWS_PER_STEP_OF_DELAY):
            before = engine.stats().row_steps
            for event in engine.step():
                if isinstance(event, Failure):
                    raise RuntimeError(event.message)
                audio += event.duration if isinstance(event, Speech) else 0
        # `pending` would also count the rows that only wait for the codec.
        generating = engine.stats().row_steps - before
    return audio


if __name__ == "__main__":
    points.answer(sweep)
