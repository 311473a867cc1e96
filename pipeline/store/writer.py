"""A run folder, for the one who holds its lock."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.files import Location
from pipeline.store.entry import Entry, to_table
from pipeline.store.journal import Journal, list_parts
from pipeline.store.ledger import Ledger
from pipeline.store.lock import Lock, live_shards
from pipeline.store.reader import RunReader
from pipeline.store.rows import DIGEST_KEY, StagedRows, footer_value
from pipeline.store.schema import FORMAT_VERSION, LEDGER, THROUGHPUT
from pipeline.store.shard import Shard
from pipeline.store.shard_forms import FORMS, forms_file, list_forms, own_part, shared_part

_STATE_KEY = b"quire.state"


class RunWriter:
    def __init__(self, folder: RunReader, shard: Shard, lock: Lock) -> None:
        self.folder, self.shard, self.lock = folder, shard, lock
        self._entries = Journal(folder.root / "ledger", LEDGER, shard)
        self._intervals = Journal(folder.root / "intervals", THROUGHPUT, shard)
        self._ledger: Ledger | None = None

    def ledger(self) -> Ledger:
        """As it is now. Parts never change, so it is read again only if they are other ones."""
        if self._ledger is None or self._ledger.parts != list_parts(self.folder.root / "ledger")[0]:
            self._ledger = None  # So that two are never in memory.
            self._ledger = self.folder.ledger()
        return self._ledger

    def append(self, entries: pa.Table | Sequence[Entry] | Sequence[Mapping[str, Any]]) -> None:
        """Writes one ledger part. Each entry needs `id`, `row_hash`, `event`, `status` and `attempts`.

        An entry replaces all of a row's state, so start from `Ledger.latest`. An `ok` entry's file must be
        complete by now, and `audio_bytes` long: a run remakes takes of any other size.
        """
        self.lock.verify()
        if not isinstance(entries, pa.Table):
            entries = to_table([e if isinstance(e, Entry) else _entry(e) for e in entries])
        self._entries.append(entries)

    def append_intervals(self, intervals: Sequence[Mapping[str, Any]]) -> None:
        self._intervals.append(pa.Table.from_pylist(list(intervals), THROUGHPUT))

    def compact(self, *, fully: bool = False) -> None:
        self._entries.compact(fully=fully)
        self._intervals.compact(fully=fully)

    def write_info(self, **info: Any) -> None:
        """Updates `run.json`."""
        self.folder.info = {"format_version": 1, **self.folder.info, **info}
        settings = self.folder.info.get("settings", {})
        if settings.get("pack") or settings.get("audio_format") == "opus":
            self.folder.info["format_version"] = FORMAT_VERSION
        (self.folder.root / "run.json").write_bytes(json.dumps(self.folder.info, indent=2).encode() + b"\n")

    def write_rows(self, draft: StagedRows) -> None:
        root = self.folder.root
        if not draft.is_a_shards:
            _save_if_new(draft, root / "rows.parquet")
            for info in list_forms(root) if self.shard.count == 1 else ():
                (root / FORMS / info.base_name).delete()
            return
        self.write_info(format_version=FORMAT_VERSION)
        # The shared file first: it takes over the forms that the shard's old file held.
        if footer_value(root / "rows.parquet", DIGEST_KEY) != draft.digest:
            with contextlib.closing(shared_part(draft)) as shared:
                _save_if_new(shared, root / "rows.parquet")
        with contextlib.closing(own_part(draft, self.shard)) as own:
            _save_if_new(own, forms_file(root, self.shard))

    def publish(self) -> None:
        """Rebuilds `results.parquet` and `throughput.parquet`, unless they are up to date."""
        root = self.folder.root
        self.compact(fully=True)
        # Another shard may publish while we write, and we would replace its newer results: so check again.
        while (state := self._state()) != footer_value(root / "results.parquet", _STATE_KEY):
            self._write_throughput()
            with (
                (root / "results.parquet").writing() as file,
                pq.ParquetWriter(file, self.folder.schema, compression="zstd") as results,
            ):
                for table in self.folder.results(ledger=self.ledger()):
                    results.write_table(table)
                results.add_key_value_metadata({_STATE_KEY: state})
            is_shared = any(shard != self.shard for shard in live_shards(root))
            if is_shared and self.folder.tally(ledger=self.ledger()).counts["pending"]:
                return
        if footer_value(root / "throughput.parquet", b"ARROW:schema") is None:
            self._write_throughput()

    def _write_throughput(self) -> None:
        with (self.folder.root / "throughput.parquet").writing() as file:
            pq.write_table(self.folder.throughput(), file)

    def _state(self) -> bytes:
        """A digest of the rows and ledger parts that the results are made from."""
        root = self.folder.root
        parts = [(part.file.name, part.size) for part in list_parts(root / "ledger")[0]]
        parts += [(info.base_name, info.mtime_ns) for info in list_forms(root)]
        sources = repr((footer_value(root / "rows.parquet", DIGEST_KEY), parts))
        return hashlib.sha256(sources.encode()).hexdigest().encode()


def _save_if_new(rows: StagedRows, file: Location) -> None:
    if footer_value(file, DIGEST_KEY) != rows.digest:
        rows.save(file)


def _entry(fields: Mapping[str, Any]) -> Entry:
    return Entry._make(map({"finished_at": datetime.now(UTC), **fields}.get, Entry._fields))
