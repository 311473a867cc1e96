"""What must hold of a run folder after any fault, judged from its published files alone."""

from __future__ import annotations

import functools
import io
import re
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from pipeline.files import locate

_OWN_FILE = re.compile(
    r"run\.json|(rows|results|throughput|(ledger|intervals)/[\dof-]+)\.parquet|voices/\w.*\.wav|kept/.*"
    r"|forms/\d+of\d+-forms\.parquet"
)


def write_rows(file: Path, texts: Sequence[str] | int, **columns: Sequence[Any]) -> list[str]:
    """Writes a manifest of these texts, or of so many different ones, and returns its ids."""
    if isinstance(texts, int):
        texts = [f"This is row {number}{' of many' * (number % 7)}." for number in range(texts)]
    ids = [f"row-{number}" for number in range(len(texts))]
    pq.write_table(pa.table({"id": ids, "text": texts, **columns}), file)
    return ids


def audit(out: str | Path, ids: Sequence[str], *, failed: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The results, if each row is there once, each `ok` row has its whole file, and no other file is left."""
    root = locate(out)
    rows: list[dict[str, Any]] = pq.read_table(
        io.BytesIO((root / "results.parquet").read_bytes())
    ).to_pylist()
    assert [row["id"] for row in rows] == list(ids), "The results are not the manifest's rows."
    not_ok = {row["id"]: row["status"] for row in rows if row["status"] != "ok"}
    assert not_ok == dict.fromkeys(failed, "failed"), f"These rows are not ok: {not_ok}"

    @functools.cache
    def members(pack: str) -> dict[str, bytes]:
        """By the paths that its takes would have, as the standard library finds them."""
        with tarfile.open(fileobj=io.BytesIO(data := (root / pack).read_bytes())) as tar:
            return {
                f"{pack}/{m.offset_data}+{m.size}/{m.name}": data[m.offset_data : m.offset_data + m.size]
                for m in tar
            }

    def take(path: str) -> bytes:
        return members(_file_of(path))[path] if _file_of(path) != path else (root / path).read_bytes()

    for row in rows:
        if row["status"] == "ok":
            samples, rate = soundfile.read(io.BytesIO(take(row["audio_path"])), dtype="int16")
            assert len(samples) / rate == row["duration_s"] > 0, f"{row['audio_path']} is not whole."
        else:
            assert row["audio_path"] is None and row["error_kind"], f"{row['id']} has audio, or no cause."
    files = {info.path[len(root.path) + 1 :] for info in root.list(recursive=True) if info.is_file}
    strays = files - {_file_of(row[name] or "") for row in rows for name in ("audio_path", "rejected_path")}
    strays = {name for name in strays if not _OWN_FILE.fullmatch(name)}
    assert not strays, f"Stray files: {sorted(strays)}"
    return rows


def _file_of(path: str) -> str:
    return "/".join(path.split("/")[:2]) if path.startswith("packs/") else path
