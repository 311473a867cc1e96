"""A run folder, for those who read it."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pipeline.errors import Refusal
from pipeline.location import Location, locate
from pipeline.manifest.metadata import PARQUET_KEY, Metadata
from pipeline.store.journal import DamagedPart, list_parts
from pipeline.store.ledger import OK, Ledger
from pipeline.store.lock import Lock, live_shards
from pipeline.store.results import join, results_schema, row_batches, states_of
from pipeline.store.schema import FORMAT_VERSION, STATUSES, THROUGHPUT
from pipeline.store.shard import Shard
from pipeline.store.takes import decode_take
from pipeline.store.writer import RunWriter

_WHOLE = Shard()


class RowCounts(NamedTuple):
    counts: dict[str, int]
    """By status."""
    doubtful: int
    unverified: int
    """These two are among the `ok` rows."""


class RunFolder:
    """Reads the ledger itself, so it is right during a run, after a crash, and across shards. Picklable."""

    def __init__(self, root: Location, info: dict[str, Any]) -> None:
        self.root = root
        self.info = info
        """`run.json`: `format_version`, `manifest`, `models`, `settings`, `packages`."""

    @classmethod
    def open(cls, folder: str | Path | Location) -> RunFolder:
        root = locate(folder)
        found = cls.find(root)
        if found is None or not (root / "rows.parquet").exists():
            raise Refusal(f"{root.url} is not a run folder. `pipeline run MANIFEST --out DIR` makes one.")
        return found

    @classmethod
    def find(cls, root: Location) -> RunFolder | None:
        file = root / "run.json"
        try:
            if not file.exists():
                return None
            info = json.loads(file.read_bytes())
            version = int(info["format_version"])
        except OSError as error:
            raise Refusal(f"Cannot read {file.url}: {error}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise Refusal(f"{file.url} is damaged, or was not written by Quire.") from error
        if version > FORMAT_VERSION:
            raise Refusal(f"{root.url} has format version {version}. Upgrade quire-tts to read it.")
        return cls(root, info)

    @property
    def schema(self) -> pa.Schema:
        """Of the results. Its metadata is the manifest's."""
        with self.rows() as rows:
            return results_schema(rows.schema_arrow)

    @property
    def metadata(self) -> Metadata:
        """The manifest's title, author, cover and the like."""
        stored = (self.schema.metadata or {}).get(PARQUET_KEY)
        return Metadata.from_json(stored, source=self.root.url) if stored else Metadata()

    @property
    def is_noise(self) -> bool:
        """Whether the takes are from random weights, so that their scores mean nothing."""
        is_random = any(model.get("random_weights") for model in self.info.get("models", ()))
        return is_random or bool(self.info.get("settings", {}).get("forced_length"))

    def rows(self) -> pq.ParquetFile:
        """The run's copy of its manifest, with `row_hash`. Close it after use."""
        return pq.ParquetFile((self.root / "rows.parquet").open())

    def ledger(self) -> Ledger:
        return Ledger(self.root / "ledger")

    def results(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """One row for each manifest row, in manifest order, in batches. Unknown columns are left out."""
        with self.rows() as rows:
            yield from join(rows, self.ledger(), columns)

    def read_results(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All of `results` at once."""
        tables = list(self.results(columns))
        return pa.concat_tables(tables) if tables else self.schema.empty_table()

    def counts(self, shard: Shard = _WHOLE) -> dict[str, int]:
        """Rows by status."""
        return self.tally(shard).counts

    def tally(self, shard: Shard = _WHOLE) -> RowCounts:
        ledger, counts, doubtful, unverified = self.ledger(), np.zeros(len(STATUSES), int), 0, 0
        with self.rows() as rows:
            for batch in row_batches(rows, ["row_hash", "skip", *["id"] * (shard.count > 1)]):
                if shard.count > 1:
                    batch = batch.filter(shard.holds(batch["id"].to_pylist()))
                states = states_of(batch, ledger)
                counts += np.bincount(states.status, minlength=len(STATUSES))
                doubtful += int(states.doubtful[states.status == OK].sum())
                unverified += int(states.unverified[states.status == OK].sum())
        by_status = dict(zip(STATUSES, counts.tolist(), strict=True))
        return RowCounts(by_status, 0 if self.is_noise else doubtful, unverified)

    def throughput(self) -> pa.Table:
        """One row for each worker and interval."""
        while True:
            tables = [THROUGHPUT.empty_table()]
            # A running driver may merge parts between our listing and our reading.
            with contextlib.suppress(FileNotFoundError):
                for part in list_parts(self.root / "intervals")[0]:
                    with contextlib.suppress(DamagedPart):
                        tables += part.read(THROUGHPUT)
                return pa.concat_tables(tables).drop_columns("sequence").sort_by("started_at")

    def read_bytes(self, path: str) -> bytes:
        """The file at an `audio_path` or a `rejected_path`."""
        return (self.root / path).read_bytes()

    def read_take(self, path: str) -> tuple[NDArray[np.int16], int]:
        """Its mono samples and their rate."""
        return decode_take(self.read_bytes(path))

    def running(self) -> bool:
        return bool(live_shards(self.root))

    @contextlib.contextmanager
    def writing(self, shard: Shard = _WHOLE) -> Iterator[RunWriter]:
        """Holds the lock, or refuses. A clean end brings `results.parquet` up to date."""
        lock = Lock(self.root, shard)
        lock.acquire()
        try:
            writer = RunWriter(self, shard, lock)
            yield writer
            writer.publish()
        finally:
            lock.release()
