"""All the takes that a row has had."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass

import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.store import RunFolder
from pipeline.store.entry import Entry, from_table
from pipeline.store.results import row_batches
from pipeline.store.takes import HASH_IN_NAME, KEPT, attempt_of, hash_of, recording_of, take_stem


@dataclass(frozen=True, kw_only=True)
class RowTake:
    number: int
    """From 1, oldest first. A take keeps its number."""
    path: str
    entry: Entry
    """The last that the ledger says of it."""
    in_use: bool
    is_earlier: bool
    """It was made before the row's text, voice or settings changed."""
    is_gone: bool

    @property
    def origin(self) -> str:
        name, attempt = recording_of(self.entry.model), attempt_of(self.path)
        return f"recording {name}" if name else f"attempt {attempt}" if attempt else "converted copy"

    @property
    def remarks(self) -> list[str]:
        entry = self.entry
        remarks = {
            "in use": self.in_use,
            "accepted": entry.event == "accept",
            "edited": entry.edited,
            f"rejected as {entry.error_kind}": entry.error_kind,
            "from before the row changed": self.is_earlier,
            "the file is gone": self.is_gone,
        }
        return [remark for remark, holds in remarks.items() if holds]


def list_takes(folder: RunFolder, id: str) -> list[RowTake]:
    """Also of a row that is skipped, or has left the manifest. It takes no lock."""
    tables = (table.filter(pc.field("id") == id) for table in folder.ledger().history())
    entries = [entry for table in tables for entry in from_table(table)]
    with folder.rows() as rows:
        found = (batch.filter(pc.field("id") == id) for batch in row_batches(rows, ["id", "row_hash"]))
        hashes = [row_hash for batch in found for row_hash in batch["row_hash"].to_pylist()]
    if not (hashes or entries):
        raise Refusal(f"No row has the id {id!r}. The ids are in results.parquet.")
    row_hash = next(filter(None, hashes), None)
    state = next((entry for entry in reversed(entries) if entry.row_hash == row_hash), None)
    in_use = state.audio_path if state and state.status == "ok" else None
    # A take has one name under `audio/` and `rejected/`.
    takes = {
        posixpath.basename(path): (path, entry)
        for entry in entries
        if (path := entry.rejected_path or entry.audio_path)
    }
    return [
        RowTake(
            number=number,
            path=path,
            entry=entry,
            in_use=path == in_use,
            is_earlier=row_hash is not None and hash_of(path) != row_hash & HASH_IN_NAME,
            is_gone=not folder.takes.exists(path),
        )
        for number, (path, entry) in enumerate(takes.values(), 1)
    ]


def file_of(folder: RunFolder, entry: Entry) -> bytes:
    """The file under `audio/`, which a person may have put back; or else the copy in `rejected/`."""
    assert entry.audio_path
    if entry.rejected_path and not folder.takes.exists(entry.audio_path):
        return folder.read_bytes(entry.rejected_path)
    return folder.read_bytes(entry.audio_path)


def kept_files(folder: RunFolder, takes: list[RowTake]) -> list[str]:
    """Files of the same row that were moved out of a run's way."""
    stems = tuple({take_stem(take.entry.id, take.entry.row_hash) for take in takes})
    files = (folder.root / KEPT).list(recursive=True)
    return [
        posixpath.relpath(file.path, folder.root.path) for file in files if file.base_name.startswith(stems)
    ]
