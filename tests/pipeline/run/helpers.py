import json
from pathlib import Path

import pyarrow as pa
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.store import RunFolder
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.engine import StandIn, read_journal, write_models
from scripts.stand_in.process import Command

MANIFESTS = Path(__file__).parents[3] / "manifests"
BOOK = MANIFESTS / "book.parquet"


def quire(*arguments, code=0, engine=None):
    """Runs a command in this process, and returns all that it printed."""
    given = engine and {"load_engine": engine}
    result = CliRunner().invoke(main, list(map(str, arguments)), obj=given, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def status(out):
    return json.loads(quire("status", out, "--json"))


def history(out):
    return pa.concat_tables(RunFolder.open(out).ledger().history()).to_pylist()


def snapshot(out):
    """Changes if a take or a ledger part is written."""
    files = [file for folder in ("audio", "packs", "ledger") for file in (out / folder).rglob("*")]
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}


class Job:
    """A manifest, a run folder and the stand-in engine, which notes every row that it begins."""

    def __init__(self, folder):
        self.manifest, self.out, self._journal = folder / "rows.parquet", folder / "run", folder / "journal"
        self._journal.mkdir()
        self.models = write_models(folder / "models")

    def write(self, texts, **columns):
        self.ids = write_rows(self.manifest, texts, **columns)

    def arguments(self, *flags):
        fixed = ["--model", self.models, "--device", "cpu", "--workers", 1]
        return ["run", self.manifest, "--out", self.out, *fixed, *flags]

    def engine(self, **settings):
        return StandIn(journal=str(self._journal), **settings)

    def run(self, *flags, code=0, **engine):
        return quire(*self.arguments(*flags), code=code, engine=self.engine(**engine))

    def start(self, *flags, **engine):
        return Command(*self.arguments(*flags), engine=self.engine(**engine))

    def begun(self):
        return [entry["text"] for entry in read_journal(self._journal)]

    def audit(self, failed=()):
        return audit(self.out, self.ids, failed=[self.ids[number] for number in failed])

    def follow(self, script, *flags, code=0):
        return quire(*self.arguments(*flags), code=code, engine=script)

    def results(self):
        return RunFolder.open(self.out).read_results().to_pylist()

    def samples(self, path):
        return RunFolder.open(self.out).read_take(path)[0]

    def files(self, top):
        return sorted(str(file.relative_to(self.out)) for file in (self.out / top).glob("*/*"))
