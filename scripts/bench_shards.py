"""What a shard's planning costs with --spoken-form: `python -m scripts.bench_shards`. Prints JSON."""

import contextlib
import json
import logging
import os
import tempfile
import time
from pathlib import Path

import click

from pipeline.files import locate
from pipeline.run import RunSettings
from pipeline.run.planning.plan import plan
from pipeline.run.planning.resolve import resolve
from scripts.bench_scale import in_a_new_process, write_manifest_folder
from scripts.stand_in.engine import write_models


def _timed_plan(settings: RunSettings) -> dict[str, float]:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    began, before = time.monotonic(), os.times()
    with contextlib.ExitStack() as cleanup:
        planned = plan(resolve(settings, locate(settings.out or ""), cleanup), (), cleanup)
    user, system, helpers_user, helpers_system, _ = (b - a for a, b in zip(before, os.times(), strict=True))
    figures = {"own_rows": planned.stages[0].rows, "wall_s": time.monotonic() - began}
    figures |= {"cpu_s": user + system, "helpers_cpu_s": helpers_user + helpers_system}
    return {name: round(value, 1) for name, value in figures.items()}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", default=200_000)
@click.option("--shard", "shards", multiple=True, default=["0/64", "0/1"])
def main(rows: int, shards: list[str]) -> None:
    report = {}
    with tempfile.TemporaryDirectory(prefix="quire-shards-") as name:
        manifest, model = write_manifest_folder(Path(name, "rows"), rows), write_models(Path(name, "models"))
        for number, shard in enumerate(shards):
            settings = RunSettings(
                manifest=str(manifest),
                out=f"{name}/{number}",
                model=str(model),
                spoken_form=True,
                shard=shard,
            )
            report[shard] = in_a_new_process(_timed_plan, settings)
    click.echo(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
