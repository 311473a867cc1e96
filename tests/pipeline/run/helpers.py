import json
from pathlib import Path

import pyarrow as pa
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.store import RunFolder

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
    files = [file for folder in ("audio", "ledger") for file in (out / folder).rglob("*")]
    return {file: file.stat().st_mtime_ns for file in files if file.is_file()}
