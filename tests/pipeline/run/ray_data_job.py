"""The body of a test in `test_cluster`."""

import contextlib
import io
import runpy
from pathlib import Path

import pyarrow.parquet as pq

from scripts.stand_in import loopback


def main(model):
    loopback.enter()
    Path("texts.txt").write_text("Good   morning to you.\nShort.\nThe ferry is late.\n")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        runpy.run_path(str(Path(__file__).parents[3] / "jobs/ray_data.py"))["main"]("texts.txt", "out", model)
    items = pq.read_table("out/set/data").to_pydict()
    assert sorted(items["text"]) == ["Good morning to you.", "The ferry is late."]
    assert f"2 items, {sum(items['duration_s']):.1f} seconds" in printed.getvalue()


if __name__ == "__main__":
    import sys

    main(*sys.argv[1:])
