#!/usr/bin/env python3
"""Measures the checks by themselves, on the benchmark's rows, and prints JSON.

The signal check and the comparison are CPU time that is taken from the engine's interpreter. The recogniser
has the device to itself here; `scripts/bench.py` measures it beside the engine.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from engine.speech import to_pcm
from pipeline.checks import Checker, CheckSettings, Take
from pipeline.checks.compare import compare
from pipeline.checks.signal import check_signal
from scripts import checkpoints
from scripts.benchmark import workload

_CODE_FRAMES_PER_SECOND = 12.5
_MISHEARD_EVERY = 15


def _takes(count: int) -> list[Take]:
    clip, _ = workload.clip(0, 2 * workload.LONGEST)
    pcm, chance = to_pcm(clip.samples), np.random.default_rng(0)
    return [
        Take(
            id=str(number),
            text=line.text,
            pcm=pcm[: round(line.seconds * clip.sample_rate)],
            sample_rate=clip.sample_rate,
            language="en",
            codes=chance.integers(0, 2048, (round(line.seconds * _CODE_FRAMES_PER_SECOND), 16), np.int16),
        )
        for number, line in enumerate(workload.lines(count))
    ]


def _compare_with_a_good_transcript(take: Take) -> None:
    words = take.text.split()
    words[::_MISHEARD_EVERY] = [word[::-1] for word in words[::_MISHEARD_EVERY]]
    compare(take.text, " ".join(words), language="en")


def _cpu_microseconds(work: Callable[[Take], object], takes: list[Take]) -> float:
    began = time.process_time()
    for take in takes:
        work(take)
    return 1e6 * (time.process_time() - began) / len(takes)


def _recognise(takes: list[Take], model: Path, device: str, gpu_memory: float | None) -> dict[str, float]:
    began = time.perf_counter()
    with closing(
        Checker(CheckSettings(level="asr", asr_model=str(model)), device=device, gpu_memory=gpu_memory)
    ) as checker:
        loaded, used = time.perf_counter(), time.process_time()
        verdicts = [checker.submit(take) for take in takes]
    wall = time.perf_counter() - loaded
    if any(verdict.result().transcript is None for verdict in verdicts):
        raise click.ClickException("Some takes were not transcribed.")
    return {
        "asr_audio_s_per_s": sum(take.duration for take in takes) / wall,
        "asr_cpu_us_per_take": 1e6 * (time.process_time() - used) / len(takes),
        "asr_load_s": loaded - began,
        "asr_reserved_gib": checker.reserved_memory,
    }


@click.command(help=__doc__)
@click.option("--rows", type=click.IntRange(1), default=2048, show_default=True)
@click.option("--recogniser", type=click.Choice(["wav2vec2-base-960h", "whisper-large-v3-turbo"]))
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default="cuda", show_default=True)
@click.option("--gpu-memory", type=float, metavar="GB", help="A small budget means small batches.")
@click.option("--tiny", is_flag=True, help="A tiny recogniser: tries the benchmark, and measures nothing.")
@click.option("--checkpoints", "kept", envvar="QUIRE_CHECKPOINTS", help="Keep checkpoints in this folder.")
def main(
    rows: int, recogniser: str | None, device: str, gpu_memory: float | None, tiny: bool, kept: str | None
) -> None:
    takes = _takes(rows)
    figures = {
        "mean_take_s": sum(take.duration for take in takes) / rows,
        "signal_cpu_us_per_take": _cpu_microseconds(check_signal, takes),
        "compare_cpu_us_per_take": _cpu_microseconds(_compare_with_a_good_transcript, takes),
    }
    if recogniser:
        with tempfile.TemporaryDirectory(prefix="quire-bench-") as scratch:
            root = Path(kept or scratch) / ("tiny" * tiny)
            model = checkpoints.cached(recogniser, root, tiny=tiny, device=device)
            figures |= _recognise(takes, model, device, gpu_memory)
    click.echo(json.dumps({name: round(value, 2) for name, value in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
