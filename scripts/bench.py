#!/usr/bin/env python3
"""Measures seconds of audio per second of wall time, on random checkpoints, and prints JSON.

Each CASE (by default `preset`) takes the options below, or its own after a colon, as in
`clone:rows=2048,accel=torch-graph`. Every run also reports its start-up time and its memory over time.
"""

import math
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.benchmark import cases, host
from scripts.benchmark.options import SIZES, Options
from scripts.benchmark.report import Report, Result

_SHORTEST_CASE = 15
_HEADLINE = (
    "error cut_short audio_s_per_s repeats wall_s start_up_s command_to_exit_s accel mean_batch requeued "
    "seconds_by_part peak_memory kernels_compiled rows_by_check"
)


@click.command(help=__doc__, epilog=f"\b\nCases:\n{cases.listing()}", context_settings={"show_default": True})
@click.argument("labels", nargs=-1, metavar="[CASE]...")
@click.option("--size", type=click.Choice(SIZES), default=Options.size)
@click.option("--rows", type=int, default=Options.rows)
@click.option("--accel", default=Options.accel, metavar="MODE")
@click.option("--gpu-memory", type=float, metavar="GB")
@click.option("--max-batch", type=int)
@click.option("--check", type=click.Choice(["none", "signal", "asr"]))
@click.option("--cores", type=int, help="Hold the driver, Ray and the worker to so many cores.")
@click.option("--cold", is_flag=True, help="Start with empty kernel caches.")
@click.option("--batches", metavar="N+N…", help="The batch sizes of `sweep` and of peers.")
@click.option("--book", default=Options.book, metavar="FILE", help="A book, or its plan as .parquet.")
@click.option("--peers", is_flag=True, help=f"Add the cases {' and '.join(cases.PEERS)}.")
@click.option("--repeats", type=int, default=Options.repeats, help="Runs of each case; the median is kept.")
@click.option("--limit", type=float, default=Options.limit, help="Seconds for each case.")
@click.option("--total", type=click.FloatRange(0), help="Seconds for all cases; the rest are left out.")
@click.option("--device", type=click.Choice(["cuda", "cpu"]), default=Options.device)
@click.option("--tiny", is_flag=True, help="Tiny checkpoints: tries the benchmark, measures nothing of use.")
@click.option(
    "--checkpoints",
    type=click.Path(file_okay=False),
    envvar="QUIRE_CHECKPOINTS",
    show_envvar=True,
    help="Keep the checkpoints in this folder, and use those that it holds.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Add each result to this JSON file as it comes, in place of that case's last one.",
)
def main(labels: tuple[str, ...], peers: bool, total: float | None, out: Path | None, **given: Any) -> None:
    deadline = time.monotonic() + (math.inf if total is None else total)
    with tempfile.TemporaryDirectory(prefix="quire-bench-") as scratch:
        try:
            given["checkpoints"] = given["checkpoints"] or scratch
            options = Options(**given)
            labels = (labels or ("preset",)) + cases.PEERS * peers
            chosen = {label: cases.choose(label, options) for label in labels}
            saved = Report.read(out) if out and out.exists() else Report()
        except ValueError as error:
            raise click.UsageError(str(error)) from error
        report, machine = Report(), host.describe()
        if not machine["card"] and any(own.device == "cuda" for _, own in chosen.values()):
            raise click.UsageError(
                "There is no NVIDIA card. `--device cpu --tiny --rows 8` tries it without."
            )
        machine["command"] = " ".join(["scripts/bench.py", *sys.argv[1:]])
        for label, (name, own) in chosen.items():
            result = {"case": name, "label": label, "options": own.changed()}
            result |= _median([_attempt(name, own, deadline) for _ in range(own.repeats)]) | machine
            click.echo(f"{label}: {_headline(result)}", err=True)
            report.add(result)
            if out:
                saved.add(result)
                saved.write(out)
    click.echo(report.text(), nl=False)
    sys.exit(any("error" in result for result in report.results))


def _attempt(name: str, options: Options, deadline: float) -> Result:
    """One case that fails must not cost the others their time on the card."""
    began = time.monotonic()
    if deadline - began < _SHORTEST_CASE:
        return {"error": "left out: --total was spent"}
    try:
        result = cases.CASES[name].measure(replace(options, limit=min(options.limit, deadline - began)))
    except Exception as error:
        result = {"error": f"{type(error).__name__}: {error}"}
    return result | {"case_s": time.monotonic() - began}


def _median(runs: list[Result]) -> Result:
    """The middle run, or the slower of two. One run that failed fails the case."""
    if len(runs) == 1 or any("error" in run for run in runs):
        return max(runs, key=lambda run: "error" in run)
    speeds = [run["audio_s_per_s"] for run in runs]
    return runs[speeds.index(statistics.median_low(speeds))] | {"repeats": speeds}


def _headline(result: Result) -> str:
    figures = [f"{key} {_brief(result[key])}" for key in [*_HEADLINE.split(), "case_s"] if key in result]
    figures += [f"batch {at['batch']}: {_brief(at['audio_s_per_s'])}" for at in result.get("points", ())]
    return ", ".join(figures) + " (projected)" * ("projected" in result)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{key} {_brief(item)}' for key, item in value.items())})"
    return f"{value:.1f}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    main()
