"""Prepares text with Ray Data, speaks it, and reads the set: python jobs/ray_data.py TEXTS OUT [MODEL]"""

import os
import sys

from engine.cards import count_cards
from pipeline import cluster
from pipeline.export import ExportSettings
from pipeline.export.build import export
from pipeline.run import RunSettings, run


def main(texts, out, model=None):
    out = os.path.abspath(out)
    # Before Ray is imported. A run uses the Ray that it finds, and leaves it running.
    with cluster.connect(None, cpus=max(os.cpu_count(), 2), gpus=count_cards()):
        import ray.data

        lines = ray.data.read_text(os.path.abspath(texts))
        rows = lines.map(lambda row: {"text": " ".join(row["text"].split())})
        rows.filter(lambda row: len(row["text"]) >= 10).write_parquet(f"{out}/rows", mode="overwrite")

        summary = run(RunSettings(manifest=f"{out}/rows", out=f"{out}/run", model=model, workers=1))
        export([summary.out], ExportSettings(out=f"{out}/set"))

        items = ray.data.read_parquet(f"{out}/set/data")
        seconds = [item["duration_s"] for item in items.iter_rows()]
        print(f"{len(seconds)} items, {sum(seconds):.1f} seconds")


if __name__ == "__main__":
    main(*sys.argv[1:])
