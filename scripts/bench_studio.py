#!/usr/bin/env python3
"""Times what the studio does to open a run and to move about in it, beside `pipeline status`. Prints JSON."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipeline.run.driving.resident import Resident
from pipeline.store import RunFolder
from pipeline.studio import finding, listening, sound, takes
from pipeline.studio.desk import Desk
from scripts.benchmark import made_up_run


@click.command(help=__doc__)
@click.option("--rows", type=click.IntRange(2), default=1_000_000, show_default=True)
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Make the run folder here, or use the one here."
)
def main(rows: int, keep: Path | None) -> None:
    figures: dict[str, float] = {}

    def timed(name: str, action: Callable[[], object]) -> None:
        started = time.process_time()
        action()
        figures[f"{name}_cpu_s"] = round(time.process_time() - started, 2)

    with tempfile.TemporaryDirectory(prefix="quire-bench-") as scratch:
        path = (keep or Path(scratch)).resolve()
        folder = RunFolder.open(path) if (path / "run.json").exists() else made_up_run.write(path, rows)
        timed("status", folder.tally)
        desks: list[Desk] = []
        timed("read", lambda: desks.append(Desk(folder.root, Resident({}))))
        index = (desk := desks[0]).index()
        timed("first_page", lambda: (listening.state(desk), listening.chapters(desk), listening.page(desk)))
        timed("last_page", lambda: listening.page(desk, at=len(index) - 1))
        last = index.id_at(int(index.is_ok.nonzero()[0][-1]))
        timed("line_audio", lambda: sound.of_line(desk, last))
        timed("search", lambda: finding.search(index, "the window"))
        timed("first_doubt", lambda: finding.next_doubt(index, 0))
        timed("list_takes", lambda: takes.describe_takes(desk, last))
    figures |= {"rows": len(index), "hours": round(float(index.seconds.sum()) / 3600, 1)}
    click.echo(
        json.dumps(
            figures | {"peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}, indent=1
        )
    )


if __name__ == "__main__":
    main()
