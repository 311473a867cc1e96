"""A run folder, for those who read it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from engine.catalog import families
from pipeline.files import Location
from pipeline.manifest.metadata import PARQUET_KEY, Metadata
from pipeline.store.journal import DamagedPart, list_parts
from pipeline.store.ledger import OK, Ledger
from pipeline.store.lock import live_shards
from pipeline.store.results import join, results_schema, row_batches, states_of
from pipeline.store.schema import STATUSES, THROUGHPUT
from pipeline.store.shard import WHOLE, Shard
from pipeline.store.shard_forms import JoinedRows
from pipeline.store.take_files import TakeFiles
from pipeline.store.takes import decode_take, stored_rate


class RowCounts(NamedTuple):
    counts: dict[str, int]
    """By status."""
    doubtful: int
    unverified: int
    """These two are among the `ok` rows."""


class RunReader:
    """Reads the ledger itself, so it is right during a run, after a crash, and across shards. Picklable."""

    def __init__(self, root: Location, info: dict[str, Any]) -> None:
        self.root, self.takes = root, TakeFiles(root)
        self.info = info
        """`run.json`: `format_version`, `manifest`, `models`, `settings`, `packages`."""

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

    @property
    def inventive_models(self) -> set[str]:
        """The names of those that make up a new voice for each row that names none."""
        known = (model for model in self.info.get("models", ()) if model.get("family") in families())
        return {m["name"] for m in known if families()[m["family"]].invents_voices(m["name"])}

    def sample_rate(self, model: str | None = None) -> int | None:
        """That of the model's takes, or else of the run's."""
        rates = {each["name"]: each.get("sample_rate") for each in self.info.get("models", ())}
        rate = rates.get(model) or next(iter(rates.values()), None)
        return rate and stored_rate(rate, self.info.get("settings", {}).get("audio_format"))

    def rows(self) -> pq.ParquetFile:
        """The run's copy of its manifest, with `row_hash`. Close it after use."""
        return JoinedRows(self.root)

    def ledger(self) -> Ledger:
        return Ledger(self.root / "ledger")

    def results(
        self, columns: Sequence[str] | None = None, *, ledger: Ledger | None = None
    ) -> Iterator[pa.Table]:
        """One row for each manifest row, in manifest order, in batches. Unknown columns are left out."""
        with self.rows() as rows:
            yield from join(rows, ledger or self.ledger(), columns)

    def read_results(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All of `results` at once."""
        tables = list(self.results(columns))
        return pa.concat_tables(tables) if tables else self.schema.empty_table()

    def counts(self, shard: Shard = WHOLE) -> dict[str, int]:
        """Rows by status."""
        return self.tally(shard).counts

    def tally(self, shard: Shard = WHOLE, *, ledger: Ledger | None = None) -> RowCounts:
        ledger = ledger or self.ledger()
        counts, doubtful, unverified = np.zeros(len(STATUSES), int), 0, 0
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

    def timed(self, *, ledger: Ledger | None = None) -> int:
        """How many `ok` rows have their words' times."""
        return self.labelled("words", ledger=ledger)

    def labelled(self, label: str, *, ledger: Ledger | None = None) -> int:
        """How many `ok` rows have a value in this column of the ledger."""
        ledger, count = ledger or self.ledger(), 0
        with self.rows() as rows:
            for batch in row_batches(rows, ["row_hash", "skip"]):
                hashes = batch["row_hash"].to_numpy()[states_of(batch, ledger).status == OK]
                count += len(hashes) - ledger.latest(hashes, [label])[label].null_count
        return count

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
        """The take at an `audio_path` or a `rejected_path`."""
        return self.takes.read(path)

    def read_take(self, path: str) -> tuple[NDArray[np.int16], int]:
        """Its mono samples and their rate."""
        return decode_take(self.read_bytes(path))

    def running(self) -> bool:
        return bool(live_shards(self.root))


def busy_starts(intervals: pa.Table) -> NDArray[np.float64]:
    """The intervals' starts, in seconds on a clock that stops while no worker runs."""
    starts, wall = intervals["started_at"].cast(pa.int64()).to_numpy() / 1e6, intervals["wall_s"].to_numpy()
    breaks = np.maximum(starts[1:] - np.maximum.accumulate(starts + wall)[:-1], 0)
    return starts - starts[0] - np.concatenate([[0], breaks.cumsum()])
