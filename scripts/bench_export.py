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

import click
import numpy as np
import soundfile

from scripts.benchmark import workload
from scripts.stitched_run import stitch_run

_RATE, _LINKS_A_FILE = 24_000, 10_000
# A child's own peak: `wait4` would count what this process held when it forked.
_EXPORT = (
    "import sys; from pipeline.cli import main; main(sys.argv[1:], standalone_mode=False); "
    "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
)


def write_run(folder: Path, items: int, seconds: float) -> None:
    folder.mkdir()
    noise = np.random.default_rng(0).integers(-8000, 8000, round(seconds * _RATE), np.int16)
    for number in range(items // _LINKS_A_FILE + 1):
        soundfile.write(folder / f"{number}.wav", noise, _RATE)
    lines = workload.lines(997)
    rows = [
        {
            "text": f"{lines[n % 997].text} {n}",
            "voice": f"v{n % 40}",
            "take": folder / f"{n // _LINKS_A_FILE}.wav",
        }
        for n in range(items)
    ]
    stitch_run(folder / "run", rows)


@click.command(help=__doc__)
@click.option("--items", "sizes", type=int, multiple=True, default=[10_000, 100_000], show_default=True)
@click.option("--format", "formats", multiple=True, default=["hf", "webdataset", "nemo"], show_default=True)
@click.option("--seconds", default=0.5, show_default=True, help="Of each take.")
def main(sizes: list[int], formats: list[str], seconds: float) -> None:
    report = []
    for items in sizes:
        with tempfile.TemporaryDirectory(prefix="quire-export-") as scratch:
            folder = Path(scratch, "source")
            write_run(folder, items, seconds)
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
