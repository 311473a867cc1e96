import datetime
import shutil

import numpy as np
import pytest
import soundfile

from pipeline.export import ExportSettings
from pipeline.export.build import export
from scripts.stitched_run import stitch_run

RATE = 24_000
AWKWARD = {
    "a.b.c": "Dots. In. It.",
    "../up/and/out": 'She said "a|b", and left.',
    "pipe|and'quote\"": "First line\nsecond line\r\nthird\u2028fourth\ttab",
    "new\nline": "=1+1 \\ 雨が降る。",
    "a_b_c": "The same name, once made safe.",
}


@pytest.fixture
def make_run(tmp_path):
    """Rows without an `error` or a `skip` get a tone each. Returns the folder and the samples by id."""

    def make(rows, name="run"):
        samples, takes = {}, tmp_path / f"{name}-takes"
        takes.mkdir()
        for number, row in enumerate(rows := [dict(row) for row in rows]):
            row.setdefault("id", f"{name}{number}")
            rate, seconds = row.pop("rate", RATE), row.pop("seconds", 0.1)
            if not {"error", "skip", "take"} & row.keys():
                tone = np.sin(np.arange(round(rate * seconds) + number) * 2 * np.pi * (300 + number) / rate)
                samples[row["id"]] = (12_000 * tone).astype(np.int16)
                row["take"] = takes / f"{number}.wav"
                soundfile.write(row["take"], samples[row["id"]], rate)
        stitch_run(tmp_path / name, rows)
        return tmp_path / name, samples

    return make


@pytest.fixture
def exported(make_run, tmp_path):
    """Exports the awkward rows, deletes the run and moves the set. Returns it, and the samples by id."""

    def run(format, **settings):
        own = {"duration": 9.0, "day": datetime.date(2020, 1, 2), "size": {"width": 1, "shape": 2}}
        rows = [
            {"id": id, "text": text, "voice": "ann", "language": "en", **own} for id, text in AWKWARD.items()
        ]
        rows[0]["spoken"] = "Said otherwise."
        folder, samples = make_run(
            [*rows, {"text": "Lost.", "error": "no"}, {"text": "p. 3", "skip": "page"}]
        )
        export([folder], ExportSettings(out=str(tmp_path / "made"), format=format, shard_size=2, **settings))
        shutil.rmtree(folder)
        return (tmp_path / "made").rename(tmp_path / "moved"), samples

    return run
