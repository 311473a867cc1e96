"""What the driver and a worker cost without a model: `python -m scripts.bench_scale`. Prints JSON.

Each run is a fresh process, with real Ray actors that write a real take for every row.
"""

import json
import logging
import multiprocessing
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.run import RunSettings, run
from scripts.benchmark import head_start
from scripts.stand_in.engine import StandIn, write_models

_ROWS_A_FILE = 100_000
_INSTANT = StandIn(batch=1024)
_LIKE_A_GPU = StandIn(batch=64, take_seconds=11.0)
_SENTENCE = (
    "The ferry left the landing at dusk, and nobody on the bank could say when it might come back again"
)


def write_manifest_folder(folder: Path, rows: int) -> Path:
    folder.mkdir()
    for first in range(0, rows, _ROWS_A_FILE):
        numbers = range(first, min(rows, first + _ROWS_A_FILE))
        texts = [f"{_SENTENCE[: 40 + number % 60]}, {number}." for number in numbers]
        table = pa.table({"id": [f"row-{number}" for number in numbers], "text": texts})
        pq.write_table(table, folder / f"{first:09d}.parquet")
    return folder


def _timed_run(settings: RunSettings, engine: StandIn) -> dict[str, Any]:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    began, used = time.monotonic(), time.process_time()
    summary = run(settings, load_engine=engine)
    figures = {
        "made": summary.made,
        "ok": summary.counts["ok"],
        "wall_s": time.monotonic() - began,
        "driver_cpu_s": time.process_time() - used,
        "driver_peak_mb": summary.driver_memory / 1e6,
    }
    if summary.made and summary.first_row_at:
        figures["first_row_s"] = summary.first_row_at - summary.started_at
        for part in ("process_cpu", "stepping_thread_cpu"):
            seconds = sum(
                w.stats.seconds_by_part[part] - w.warm_stats.seconds_by_part[part] for w in summary.workers
            )
            figures[f"worker_{part}_us_a_row"] = 1e6 * seconds / summary.made
        figures["rows_per_s"] = summary.made / summary.speaking_s
        figures["audio_s_per_s"] = summary.audio_s_per_s
        figures["rows_per_driver_cpu_s"] = summary.made / figures["driver_cpu_s"]
    return {name: round(value, 1) for name, value in figures.items()}


def in_a_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def measure(settings: RunSettings, engine: StandIn) -> dict[str, Any]:
    figures: dict[str, Any] = in_a_new_process(_timed_run, settings, engine)
    click.echo(json.dumps(figures), err=True)
    return figures


@click.command(help=__doc__)
@click.option("--rows", "sizes", type=int, multiple=True, default=[100_000, 1_000_000], show_default=True)
@click.option("--full-takes", default=3000, show_default=True, help="Rows of 11 s, checked, in one worker.")
@click.option("--workers", default=max(1, (os.cpu_count() or 2) // 2), show_default=True)
@click.option("--pack", is_flag=True)
@click.option("--speak", type=click.IntRange(1), help="Only the last N rows; the others are entered as done.")
@click.option("--scratch", type=click.Path(exists=True), help="Needs 4 GB for a million rows, or 2 packed.")
def main(
    sizes: list[int], full_takes: int, workers: int, pack: bool, speak: int | None, scratch: str | None
) -> None:
    if speak and not pack:
        raise click.UsageError("--speak needs --pack.")
    report: dict[str, Any] = {"cores": os.cpu_count(), "workers": workers, "pack": pack}
    cases = [("full takes", full_takes, _LIKE_A_GPU), *((f"{rows} rows", rows, _INSTANT) for rows in sizes)]
    for name, rows, engine in (case for case in cases if case[1]):
        folder = Path(tempfile.mkdtemp(prefix="quire-scale-", dir=scratch))
        instant = engine is _INSTANT
        settings = RunSettings(
            manifest=str(write_manifest_folder(folder / "rows", rows)),
            out=str(folder / "run"),
            model=str(write_models(folder / "models")),
            device="cpu",
            workers=workers if instant else 1,
            check="none" if instant else "signal",
            pack=pack or None,
        )
        try:
            if instant and speak and speak < rows:
                in_a_new_process(head_start.enter, settings, rows - speak)
            report[name] = {"run": measure(settings, engine)}
            report[name]["files"] = sum(len(files) for _, _, files in os.walk(folder / "run"))
            if instant:
                report[name]["resume"] = measure(settings, engine)
        finally:
            shutil.rmtree(folder)
    click.echo(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
