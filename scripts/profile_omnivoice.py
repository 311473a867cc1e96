"""Where a whole OmniVoice run spends its time on the card, kernel by kernel, with no Ray and no files.

python -m scripts.profile_omnivoice CHECKPOINT [--rows 64] [--max-batch N] [--accel MODE]
"""

from __future__ import annotations

import argparse
import time

import torch

from engine import Engine, Request, Speech, Voice
from engine.loading import load
from scripts.benchmark import workload
from scripts.profile_engine import print_kernels

_VOICES = 4


def add_rows(engine: Engine, rows: int) -> None:
    """The cloning benchmark's mix of lengths."""
    voices = [Voice(clip=clip, transcript=said) for clip, said in map(workload.clip, range(_VOICES))]
    for row, line in enumerate(workload.lines(rows)):
        engine.add(Request(id=str(row), text=line.text, voice=voices[row % _VOICES], duration=line.seconds))


def finish(engine: Engine) -> float:
    """Gives the seconds of audio."""
    seconds = 0.0
    while engine.pending:
        seconds += sum(event.duration for event in engine.step() if isinstance(event, Speech))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkpoint")
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--max-batch", type=int)
    parser.add_argument("--accel", default="auto")
    parser.add_argument("--precision")
    parser.add_argument("--lines", type=int, default=14)
    options = parser.parse_args()

    began = time.perf_counter()
    engine = load(
        options.checkpoint, accel=options.accel, precision=options.precision, max_batch=options.max_batch
    )
    loaded = time.perf_counter()
    engine.warm(options.rows)
    warm = time.perf_counter()
    add_rows(engine, options.rows)
    added, seconds = time.perf_counter(), finish(engine)
    print(engine.acceleration, engine.stats(), sep="\n")
    print(
        f"load {loaded - began:.1f} s, warm {warm - loaded:.1f} s, clips and prompts {added - warm:.2f} s, "
        f"then {seconds / (time.perf_counter() - added):.1f} audio-s/s"
    )
    if options.lines and torch.cuda.is_available():
        add_rows(engine, options.rows)
        print("Below, a frame is one row's step.")
        print_kernels(engine, lambda: finish(engine), options.lines)


if __name__ == "__main__":
    main()
