#!/usr/bin/env python3
"""Times `pipeline report` on a run folder of made-up results, beside `pipeline status`, and prints JSON."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.benchmark import made_up_run
from scripts.oracles import PROJECT


def _measure(command: str, folder: Path) -> dict[str, float]:
    arguments = [sys.executable, "-m", "pipeline", command, str(folder)]
    process = subprocess.Popen(arguments, cwd=PROJECT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"`pipeline {command}` failed.")
    return {"cpu_s": round(usage.ru_utime + usage.ru_stime, 1), "peak_mib": round(usage.ru_maxrss / 1024)}


@click.command(help=__doc__)
@click.option("--rows", type=click.IntRange(1), default=1_000_000, show_default=True)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Make the run folder here, or use the one here."
)
def main(rows: int, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory(prefix="quire-bench-") as scratch:
        folder = (keep or Path(scratch)).resolve()
        if not (folder / "run.json").exists():
            made_up_run.write(folder, rows)
        figures = {command: _measure(command, folder) for command in ("report", "status")}
        figures["report"]["page_mb"] = round((folder / "report.html").stat().st_size / 1e6, 1)
    click.echo(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
