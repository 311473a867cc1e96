"""Where a Qwen3-TTS step spends its time on the card, kernel by kernel, with no Ray and no files.

python -m scripts.profile_engine CHECKPOINT [--rows 4096] [--max-batch N] [--accel MODE]
"""

from __future__ import annotations

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable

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


def speak(engine: Engine, rows: int, stop: Callable[[float], bool] = lambda _: False) -> float:
    """Seconds of audio made before the rows run out, or `stop` accepts that sum."""
    queue, seconds = requests(rows)[::-1], 0.0
    while (queue or engine.pending) and not stop(seconds):
        while queue and engine.pending < engine.capacity:
            engine.add(queue.pop())
        seconds += sum(event.duration for event in engine.step() if isinstance(event, Speech))
    return seconds


def print_kernels(engine: Engine, steps: int, lines: int) -> None:
    before = engine.stats().row_steps
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        began = time.perf_counter()
        for _ in range(steps):
            engine.step()
        torch.cuda.synchronize()
        wall = time.perf_counter() - began
    frames = engine.stats().row_steps - before
    micros: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    for event in trace.key_averages():
        micros[event.key[:70]] += event.device_time_total
        calls[event.key[:70]] += event.count
    print(f"{frames / steps:.0f} rows, {1e3 * wall / steps:.2f} ms a step, {1e6 * wall / frames:.2f} µs each")
    for name, total in micros.most_common(lines):
        print(f"{total / frames:9.2f} µs a frame {calls[name] / steps:7.1f} calls a step  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--rows", type=int, default=4096)
    parser.add_argument("--max-batch", type=int)
    parser.add_argument("--gpu-memory", type=float)
    parser.add_argument("--accel", default="auto")
    parser.add_argument("--lines", type=int, default=20)
    options = parser.parse_args()

    began = time.perf_counter()
    engine = load(
        options.checkpoint, accel=options.accel, max_batch=options.max_batch, gpu_memory=options.gpu_memory
    )
    loaded = time.perf_counter()
    engine.warm(options.rows)
    warm = time.perf_counter()
    seconds = speak(engine, options.rows)
    wall = time.perf_counter() - warm
    print(engine.acceleration, getattr(engine, "sizes", ""), engine.stats(), sep="\n")
    print(f"load {loaded - began:.1f} s, warm {warm - loaded:.1f} s, {seconds / wall:.1f} audio-s/s")
    if options.lines and torch.cuda.is_available():
        # Far enough in that rows are ending, and so the codec and prefill have work too.
        speak(engine, options.rows, lambda made: made > 0.1 * seconds)
        print_kernels(engine, 12, options.lines)


if __name__ == "__main__":
    main()
