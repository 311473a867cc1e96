"""Time and memory of `pipeline export` as a set grows: `python -m scripts.bench_export`. Prints JSON.

The peer is `tar` over the same files, which is the least that packing them can cost.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import soundfile

from pipeline.store.codes import code_columns
from scripts.benchmark import workload
from scripts.stitched_run import stitch_run

_RATE, _LINKS_A_FILE, _LABELLINGS = 24_000, 10_000, 5_000
# A child's own peak: `wait4` would count what this process held when it forked.
_EXPORT = (
    "import sys; from pipeline.cli import main; main(sys.argv[1:], standalone_mode=False); "
    "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
)


def _labels(seed: int) -> dict[str, Any]:
    """The words and codes of 10 s of Qwen3-TTS's speech."""
    codes = np.random.default_rng(seed).integers(2048, size=(125, 16), dtype=np.int16)
    words = [{"word": f"word{n}", "start_s": 0.4 * n, "end_s": 0.4 * n + 0.3} for n in range(25)]
    return code_columns([codes], "qwen3-tts-tokenizer-12hz", 12.5) | {"words": words}


def write_run(folder: Path, items: int, seconds: float, labelled: bool = False) -> None:
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-8000, 8000, round(seconds * _RATE), np.int16)
    for number in range(items // _LINKS_A_FILE + 1):
        soundfile.write(folder / f"{number}.wav", noise, _RATE)
    labels = [_labels(seed) if labelled else {} for seed in range(_LABELLINGS)]
    lines = workload.lines(997)
    rows = [
        {
            "text": f"{lines[n % 997].text} {n}",
            "voice": f"v{n % 40}",
            "take": folder / f"{n // _LINKS_A_FILE}.wav",
            "labels": labels[n % _LABELLINGS],
        }
        for n in range(items)
    ]
    stitch_run(folder / "run", rows)


@click.command(help=__doc__)
@click.option("--items", "sizes", type=int, multiple=True, default=[10_000, 100_000], show_default=True)
@click.option("--format", "formats", multiple=True, default=["hf", "webdataset", "nemo"], show_default=True)
@click.option("--seconds", default=0.5, show_default=True, help="Of each take.")
@click.option("--labelled", is_flag=True, help="Give each take the words and codes of 10 s of speech.")
def main(sizes: list[int], formats: list[str], seconds: float, labelled: bool) -> None:
    report = []
    for items in sizes:
        with tempfile.TemporaryDirectory(prefix="quire-export-") as scratch:
            folder = Path(scratch, "source")
            write_run(folder, items, seconds, labelled)
            began = time.monotonic()
            subprocess.run(
                ["tar", "--hard-dereference", "-cf", "all.tar", "run/audio"], cwd=folder, check=True
            )
            report.append({"items": items, "format": "tar", "wall_s": round(time.monotonic() - began, 1)})
            (folder / "all.tar").unlink()
            for format in formats:
                flags = ["--format", format, "--drop-duplicates", "--validation", "0.05", "--test", "0.05"]
                began = time.monotonic()
                command = [
                    sys.executable,
                    "-c",
                    _EXPORT,
                    "export",
                    f"{folder}/run",
                    "-o",
                    f"{scratch}/set",
                    *flags,
                ]
                peak_kib = int(subprocess.check_output(command).split()[-1])
                figures = {
                    "wall_s": round(time.monotonic() - began, 1),
                    "peak_mb": round(peak_kib * 1024 / 1e6),
                }
                report.append({"items": items, "format": format, **figures})
                shutil.rmtree(f"{scratch}/set")
    click.echo("\n".join(map(json.dumps, report)))


if __name__ == "__main__":
    main()
