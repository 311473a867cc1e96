"""Replays real takes through the real driver and worker, and prints what the checks would cost a run.

python -m scripts.replay_takes ../shared/inputs/takes [--check asr]

The folder's `index.jsonl` has a line for each take: `file`, `text`, `language` and `may_be_cut`.
"""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import click

from pipeline.run import RunSettings, run
from pipeline.store import RunFolder
from scripts.stand_in.audit import write_rows
from scripts.stand_in.replay import ReplayEngine, write_model


def replay(folder: Path, takes: list[dict[str, Any]], scratch: Path, **settings: Any) -> list[dict[str, Any]]:
    """Each take, with its row's results."""
    files = [str((folder / take["file"]).resolve()) for take in takes]
    languages = [take["language"] for take in takes]
    write_rows(scratch / "rows.parquet", [take["text"] for take in takes], language=languages, instruct=files)
    settings |= {
        "manifest": scratch / "rows.parquet",
        "out": scratch / "run",
        "model": write_model(scratch, languages),
    }
    summary = run(RunSettings(**settings), progress=True, load_engine=ReplayEngine)
    results = RunFolder.open(summary.out)
    table = results.read_results()
    doubtful = results.ledger().states(table["row_hash"].to_numpy()).doubtful.tolist()
    return [t | row | {"doubtful": d} for t, row, d in zip(takes, table.to_pylist(), doubtful, strict=True)]


def describe(name: str, rows: list[dict[str, Any]]) -> str:
    failed = sum(row["status"] != "ok" for row in rows)
    doubtful = sum(row["doubtful"] for row in rows)
    unverified = sum(row["check"] == "unverified" for row in rows)
    takes = sum(row["attempts"] for row in rows) / len(rows)
    return (
        f"{name}: {len(rows)} rows, {failed} failed, {doubtful} doubtful, {unverified} unverified; "
        f"{takes:.3f} takes a row"
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--check", type=click.Choice(["signal", "asr"]), help="[default: that of `run`]")
@click.option("--asr-model", metavar="NAME|DIR")
@click.option("--device", type=click.Choice(["cuda", "cpu"]), help="Of the recognisers.")
@click.option("--every", default=1, metavar="N", help="Replay only every Nth take.")
def main(folder: Path, every: int, **settings: Any) -> None:
    lines = (folder / "index.jsonl").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        rows = replay(folder, [json.loads(line) for line in lines[::every]], Path(scratch), **settings)
    for row in rows:
        if row["attempts"] > 1:
            what = f"{row['check_finding']} {row['check_score']:.2f}"
            click.echo(f"{row['file']}: {row['status']} after {row['attempts']} takes, {what}")
    for name, cut in (("whole", False), ("may_be_cut", True)):
        if group := [row for row in rows if bool(row.get("may_be_cut")) == cut]:
            click.echo(describe(name, group))


if __name__ == "__main__":
    main()
