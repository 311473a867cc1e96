"""Where a whole Qwen3-TTS run spends its time on the card, kernel by kernel, with no Ray and no files.

python -m scripts.profile_engine CHECKPOINT [--rows 4096] [--max-batch N] [--accel MODE] [--precision fp8]
"""

from __future__ import annotations

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, cast

import torch
from torch.profiler import ProfilerActivity, profile

from engine import Engine, Request, Speech
from engine.loading import load
from scripts.checkpoints.words import WORDS


def requests(rows: int) -> list[Request]:
    """The benchmark's mix of lengths, longest first."""
    dice = random.Random(0)
    return [
        Request(
            id=str(row),
            text=" ".join(dice.choices(WORDS, k=round(3.3 * seconds))),
            seed=row,
            forced_seconds=seconds * dice.uniform(0.75, 1.25),
        )
        for row, seconds in enumerate(sorted((dice.uniform(3, 20) for _ in range(rows)), reverse=True))
    ]


def speak(engine: Engine, rows: int) -> float:
    """Gives the seconds of audio."""
    queue, seconds = requests(rows)[::-1], 0.0
    while queue or engine.pending:
        while queue and engine.pending < engine.capacity:
            engine.add(queue.pop())
        seconds += sum(event.duration for event in engine.step() if isinstance(event, Speech))
    return seconds


def print_kernels(engine: Engine, work: Callable[[], object], lines: int) -> None:
    """Kernels on two streams overlap and slow each other, so their sum can exceed the wall time."""
    before = engine.stats()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
        wall = time.perf_counter() - began
    steps, frames = engine.stats().steps - before.steps, engine.stats().row_steps - before.row_steps
    nanos: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    # The raw events: torch takes minutes to make objects of a whole run's.
    for event in cast(Any, trace.profiler).kineto_results.events():
        if event.device_type() == torch.autograd.DeviceType.CUDA:
            nanos[event.name()[:70]] += event.duration_ns()
            calls[event.name()[:70]] += 1
    print(f"{frames / steps:.0f} rows, {1e3 * wall / steps:.2f} ms a step, {1e6 * wall / frames:.2f} µs each")
    for name, total in nanos.most_common(lines):
        print(f"{total / frames / 1e3:9.2f} µs a frame {calls[name] / steps:7.1f} calls a step  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--rows", type=int, default=4096)
    parser.add_argument("--max-batch", type=int)
    parser.add_argument("--gpu-memory", type=float)
    parser.add_argument("--accel", default="auto")
    parser.add_argument("--precision")
    parser.add_argument("--reproducible", action="store_true")
    parser.add_argument("--lines", type=int, default=20)
    options = parser.parse_args()

    began = time.perf_counter()
    names = ("accel", "max_batch", "gpu_memory", "precision", "reproducible")
    engine = load(options.checkpoint, **{name: getattr(options, name) for name in names})
    loaded = time.perf_counter()
    engine.warm(options.rows)
    warm = time.perf_counter()
    seconds = speak(engine, options.rows)
    wall = time.perf_counter() - warm
    print(engine.acceleration, getattr(engine, "sizes", ""), engine.stats(), sep="\n")
    print(f"load {loaded - began:.1f} s, warm {warm - loaded:.1f} s, {seconds / wall:.1f} audio-s/s")
    if options.lines and torch.cuda.is_available():
        print_kernels(engine, lambda: speak(engine, options.rows), options.lines)


if __name__ == "__main__":
    main()
