"""A producer's folder, the commands that they type in it, and an engine whose takes tell what they say."""

import contextlib
import csv
import logging
import shutil
import threading
import zlib
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from engine import Speech
from pipeline.cli import main
from pipeline.files import Location
from pipeline.store import RunFolder
from scripts.stand_in.engine import StandIn, StandInEngine

RATE = 24_000
GOOD, BAD = 10, 120


def sound(name, score=GOOD):
    pcm = np.random.default_rng(zlib.crc32(repr(name).encode())).integers(-4000, 4000, RATE // 5, np.int16)
    pcm[0] = score
    return pcm


class Narrator:
    def __init__(self, models):
        self.flags = ("--model", models, "--device", "cpu", "--workers", 1)
        self.asked, self.says = [], {}

    def __call__(self, model, **_):
        engine = StandInEngine(StandIn(), model, 8)
        engine._speak = self._speak
        return engine

    def _speak(self, request):
        self.asked.append(said := (request.text, request.voice.preset))
        pcm = sound((said, request.seed))
        self.says[pcm.tobytes()] = said
        return Speech(id=request.id, pcm=pcm, sample_rate=RATE, seed=request.seed)


class Project:
    def __init__(self, root, narrator, manifest="plan.csv"):
        self.root, self.narrator, self._manifest = root, narrator, manifest
        root.mkdir(exist_ok=True)

    book = property(lambda self: self.root / "book.md")
    lexicon = property(lambda self: self.root / "words.txt")
    manifest = property(lambda self: self.root / self._manifest)
    out = property(lambda self: self.root / "runs/book")

    def type(self, *words, codes=(0,), kill=None):
        """All that the command printed or logged, or None if it was killed before its write number `kill`."""
        self.narrator.asked.clear()
        logged = []
        with (
            mock.patch.object(
                logging.Logger, "callHandlers", lambda _, line: logged.append(line.getMessage())
            ),
            _killing(self.root, kill) as was_killed,
        ):
            given = {"load_engine": self.narrator}
            result = CliRunner().invoke(main, list(map(str, words)), obj=given, catch_exceptions=False)
        output = "\n".join([*logged, result.output])
        assert result.exit_code in codes, output
        self.code = result.exit_code
        return None if was_killed else output

    def run(self, *flags, **how):
        return self.type("run", self.manifest, "--out", self.out, *self.narrator.flags, *flags, **how)

    def cells(self):
        if self.manifest.suffix == ".parquet":
            return pq.read_table(self.manifest).to_pylist()
        with self.manifest.open(encoding="utf-8-sig", newline="") as file:
            rows = [{name: cell or None for name, cell in row.items()} for row in csv.DictReader(file)]
        return [row | {"pause_after": row["pause_after"] and float(row["pause_after"])} for row in rows]

    def save(self, rows):
        """As another program would."""
        if self.manifest.suffix == ".parquet":
            pq.write_table(pa.Table.from_pylist(rows, pq.read_schema(self.manifest)), self.manifest)
            return
        with self.manifest.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(max(rows, key=len)), quoting=csv.QUOTE_ALL)
            writer.writeheader()
            writer.writerows(rows)

    def results(self):
        """With each take's samples, as `pcm`."""
        run = RunFolder.open(self.out)
        rows = [r | {"voice": None} if r["voice"] == "default" else r for r in run.read_results().to_pylist()]
        return [r | {"pcm": r["audio_path"] and run.read_take(r["audio_path"])[0].tobytes()} for r in rows]


@contextlib.contextmanager
def _killing(root, write):
    """Leaves the disk as a SIGKILL would: it is copied before that write, and put back after the command."""
    frozen, replacing, lock, count = root.with_name("frozen"), Location._replacing, threading.RLock(), [0]
    was_killed = []

    @contextlib.contextmanager
    def counted(file):
        with lock, replacing(file) as partial:
            yield partial
            count[0] += 1
            if count[0] == write:
                was_killed.append(shutil.copytree(root, frozen))

    with mock.patch.object(Location, "_replacing", counted) if write else contextlib.nullcontext():
        yield was_killed
    if was_killed:
        shutil.rmtree(root)
        frozen.rename(root)
