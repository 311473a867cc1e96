"""Builds a run folder from takes that exist already, for benchmarks and tests of what reads one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import soundfile

from pipeline.files import locate
from pipeline.manifest.metadata import PARQUET_KEY, Metadata
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.manifest.schema import COLUMNS
from pipeline.store import RunFolder, StagedRows, take_path
from pipeline.store.journal import FULL_PART
from pipeline.store.takes import ROWS_PER_FOLDER

_NOT_COLUMNS = ("take", "error", "labels")


def stitch_run(path: Path, rows: Sequence[Mapping[str, Any]], metadata: Metadata | None = None) -> RunFolder:
    """Each row is a manifest row with a `take` (a WAV, which is hard-linked), an `error`, or neither.

    A take's `labels` are further fields of its ledger entry.
    """
    rows = [{"id": f"r{n}", "skip": None, "row_hash": n + 1, **row} for n, row in enumerate(rows)]
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _NOT_COLUMNS]
    batch = pa.record_batch(
        {name: pa.array([row.get(name) for row in rows], COLUMNS.get(name)) for name in names}
    )
    batch = batch.replace_schema_metadata({PARQUET_KEY: (metadata or Metadata()).to_json()})
    headers = {take: soundfile.info(take) for take in {row["take"] for row in rows if row.get("take")}}
    entries = []
    for position, row in enumerate(rows):
        entry = {"id": row["id"], "row_hash": row["row_hash"], "event": "take", "attempts": 1}
        if take := row.get("take"):
            folder = f"{position // ROWS_PER_FOLDER:04d}"
            name = take_path(folder=folder, id=row["id"], row_hash=row["row_hash"], attempt=1, format="wav")
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(take, path / name)
            audio = {"sample_rate": headers[take].samplerate, "duration_s": headers[take].duration}
            entry |= row.get("labels", {})
            entries.append(
                {**entry, **audio, "status": "ok", "audio_path": name, "audio_bytes": take.stat().st_size}
            )
        elif row.get("error"):
            entries.append({**entry, "status": "failed", "error": row["error"]})
    with RunFolder(locate(path), {}).writing() as writer:
        writer.write_rows(StagedRows(pa.table(batch).to_batches(BATCH_ROWS), batch.schema))
        writer.write_info()
        for start in range(0, len(entries), FULL_PART):
            writer.append(entries[start : start + FULL_PART])
    return RunFolder.open(path)
