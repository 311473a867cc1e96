"""Times `pipeline plan` on a book, and on its text once and ten times over. Prints JSON."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import pyarrow.parquet as pq


def seconds_to_plan(book: Path, manifest: Path) -> float:
    began = time.monotonic()
    subprocess.run(
        [sys.executable, "-m", "pipeline", "plan", book, "-o", manifest], check=True, capture_output=True
    )
    return round(time.monotonic() - began, 1)


@click.command(help=__doc__)
@click.argument("book", type=click.Path(exists=True, path_type=Path))
def main(book: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        manifest, longer = Path(scratch, "plan.parquet"), Path(scratch, "longer.txt")
        report = {book.name: seconds_to_plan(book, manifest)}
        rows = [row for row in pq.read_table(manifest).to_pylist() if not row["skip"]]
        text = "".join(row["text"] + ("\n\n" if (row["pause_after"] or 0) > 0.5 else " ") for row in rows)
        for times in (1, 10):
            longer.write_text(text * times, "utf-8")
            report[f"its text x{times}"] = seconds_to_plan(longer, manifest)
    click.echo(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
