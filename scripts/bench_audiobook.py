"""Builds a long M4B, beside ffmpeg's encoding alone at the same settings and parallelism.

    python scripts/bench_audiobook.py --hours 30 --chapters 300

The run folder repeats a few real Piper takes through hard links. It needs about 60 MB of disk an hour.
"""

from __future__ import annotations

import itertools
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import psutil
import soundfile

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipeline.audiobook import ffmpeg, presets
from pipeline.audiobook.book import read_chapters
from pipeline.audiobook.tracks import Joiner, default_parallel
from pipeline.manifest import Metadata
from scripts.stitched_run import stitch_run

ROOT = Path(__file__).resolve().parents[1]
VOICE = "en_US-ljspeech-medium"
PAUSE_S = 0.4
SENTENCES = (
    "The ferry left at dawn, and nobody on the quay looked up from the nets.",
    "By noon the wind had turned, so that the old boat laboured through a short and ugly sea.",
    "She asked the mate how far it was.",
    "He said that it depended on the tide, on the engine, and on whether the harbour master was at lunch.",
    "They came in after dark, with the lamps of the town laid out before them like a string of amber beads.",
)


@dataclass
class Cost:
    wall_s: float = 0
    cpu_s: float = 0

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Adds the block's wall time, and the CPU time of the processes that it started."""
        wall, cpu = time.perf_counter(), _children_cpu()
        yield
        self.wall_s += time.perf_counter() - wall
        self.cpu_s += _children_cpu() - cpu


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def speak(folder: Path) -> list[Path]:
    from engine.api import Model

    with Model(VOICE) as model:
        speeches = model.generate(SENTENCES)
    takes = [folder / f"take-{number}.wav" for number in range(len(speeches))]
    for take, speech in zip(takes, speeches, strict=True):
        soundfile.write(take, speech.pcm, speech.sample_rate)
    return takes


def build(run: Path, book: Path, jobs: int, cost: Cost) -> tuple[float, str]:
    """Runs the command. Returns the peak of its processes' summed resident memory in MB, and its summary."""
    command = [sys.executable, "-m", "pipeline", "audiobook", str(run), "-o", str(book), "--jobs", str(jobs)]
    peak = 0
    with tempfile.TemporaryFile("w+") as findings, cost.timing():
        process = psutil.Popen(command, cwd=ROOT, stdout=findings)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(part.memory_info().rss for part in (process, *process.children())))
            time.sleep(0.1)
        findings.seek(0)
        lines = findings.read().splitlines()
    if process.returncode:
        raise click.ClickException("\n".join(line for line in lines if not line.startswith("pass")))
    return peak / 1e6, lines[-2].removeprefix(f"{book}: ")


def encode_alone(pcm: Path, preset: presets.Preset, chapters: int, jobs: int, cost: Cost) -> None:
    """ffmpeg reads finished samples from a file, and nothing is mastered, measured or joined."""

    def encode(number: int) -> None:
        out = pcm.with_name(f"alone-{number}.aac")
        source = ["-f", "f32le", "-ar", str(preset.rate), "-ac", "1", "-i", str(pcm)]
        ffmpeg.feed([*source, *preset.output_arguments, out], [])
        out.unlink()

    with cost.timing(), ThreadPoolExecutor(jobs) as pool:
        list(pool.map(encode, range(chapters)))


def last_mark_error_ms(book: Path, pcm: Path, preset: presets.Preset) -> float:
    """Finds the last chapter's first take in the audio around the last mark, by correlation."""
    mark, rate = float(ffmpeg.probe(book)["chapters"][-1]["start_time"]), preset.rate
    before = min(mark, 2)
    cut = ["-ss", str(mark - before), "-t", "8", "-i", str(book), "-f", "f32le", "-"]
    heard = np.frombuffer(subprocess.check_output(["ffmpeg", "-v", "error", *cut]), "<f4")
    speech = np.fromfile(pcm, "<f4", 2 * rate, offset=4 * (round(preset.head_s * rate) - preset.delay))
    size = len(heard) + len(speech)
    found = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(speech, size).conj(), size).argmax()
    return float(found / rate - before - preset.head_s) * 1000


@click.command(help=__doc__)
@click.option("--hours", default=30.0, show_default=True)
@click.option("--chapters", default=300, show_default=True)
@click.option("--jobs", default=default_parallel(), show_default=True)
@click.option("--peer-chapters", type=int, help="ffmpeg encodes only so many, and its time is scaled up.")
@click.option("--scratch", type=click.Path(exists=True, file_okay=False), help="Where to put the files.")
def main(hours: float, chapters: int, jobs: int, peer_chapters: int | None, scratch: str | None) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name).absolute()
        takes = speak(folder)
        mean_s = sum(soundfile.info(take).duration for take in takes) / len(takes) + PAUSE_S
        rows = [
            {"text": text, "take": take, "chapter": chapter + 1, "pause_after": PAUSE_S}
            for chapter in range(chapters)
            for text, take in itertools.islice(
                itertools.cycle(zip(SENTENCES, takes, strict=True)),
                math.ceil(hours * 3600 / chapters / mean_s),
            )
        ]
        run = stitch_run(folder / "run", rows, Metadata(title="A long crossing"))
        preset = presets.choose("m4b", retail=False, kbps=None, take_rate=soundfile.info(takes[0]).samplerate)
        # Every chapter has the same samples, so one file stands for them all.
        last, pcm, book = read_chapters(run, book_title="")[-1], folder / "chapter.f32", folder / "book.m4b"
        with pcm.open("wb") as file:
            file.writelines(block.data for block in Joiner(run, last, preset))

        ours, alone, again = Cost(), Cost(), Cost()
        # Half of the peer's work comes before ours and half after, which evens out a drifting load.
        sample = peer_chapters or chapters
        encode_alone(pcm, preset, sample // 2, jobs, alone)
        peak_mb, summary = build(folder / "run", book, jobs, ours)
        encode_alone(pcm, preset, sample - sample // 2, jobs, alone)
        alone = Cost(alone.wall_s * chapters / sample, alone.cpu_s * chapters / sample)
        error_ms = last_mark_error_ms(book, pcm, preset)
        os.unlink(changed := folder / "run" / str(last.spoken[0].audio_path))
        changed.write_bytes(takes[0].read_bytes())
        _, summary_again = build(folder / "run", book, jobs, again)

        results = {
            "book": summary,
            "segments": len(rows),
            "jobs": jobs,
            "peer_chapters": sample,
            "m4b_mb": round(book.stat().st_size / 1e6),
            "peak_memory_mb": round(peak_mb),
            "last_mark_error_ms": round(error_ms, 2),
            "wall_ratio": round(ours.wall_s / alone.wall_s, 3),
            "cpu_ratio": round(ours.cpu_s / alone.cpu_s, 3),
            "after_one_new_take": summary_again,
            "load_average": [round(load, 1) for load in os.getloadavg()],
        }
        for label, cost in (("quire", ours), ("ffmpeg_alone", alone), ("rebuild", again)):
            results[label] = {name: round(value, 1) for name, value in vars(cost).items()}
        click.echo(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
