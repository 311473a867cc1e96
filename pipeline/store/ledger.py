"""Reading the ledger: a compact index of every row's state, and whole entries on demand."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.journal import DamagedPart, Part, list_parts
from pipeline.store.schema import DOUBT, LEDGER, STATUSES, UNVERIFIED, VOUCHING

log = logging.getLogger(__name__)

OK, FAILED, SKIPPED, PENDING = range(len(STATUSES))

_RELISTINGS = 8
_ENTRY = np.dtype(
    [
        ("row_hash", "i8"),
        ("sequence", "i8"),
        ("status", "i1"),
        ("doubtful", "?"),
        ("unverified", "?"),
        ("chosen", "?"),
        ("attempts", "i4"),
        ("duration_s", "f4"),
        ("rejected_score", "f4"),
        ("group", "i4"),
        ("offset", "i4"),
    ]
)


def ledger_columns(names: Sequence[str]) -> pa.Schema:
    return pa.schema([LEDGER.field(name) for name in names])


_INDEXED = ledger_columns(
    "row_hash sequence event status attempts duration_s check check_score rejected_path edited".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class States:
    """One element a row. A row that the ledger does not know is pending, with no attempts."""

    status: NDArray[np.int8]
    attempts: NDArray[np.int32]
    duration_s: NDArray[np.float32]
    sequence: NDArray[np.int64]
    doubtful: NDArray[np.bool_]
    """Its audio has a doubtful score, and no person has accepted it."""
    unverified: NDArray[np.bool_]


class Ledger:
    """All shards' entries as they were when it was made, at 48 bytes a row."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._load()

    def _load(self) -> None:
        # A running driver may merge parts between our listing and our reading.
        for remaining in reversed(range(_RELISTINGS)):
            try:
                return self._index(list_parts(self._folder)[0])
            except FileNotFoundError:
                if not remaining:
                    raise

    def _index(self, parts: list[Part]) -> None:
        self.parts: list[Part] = []
        self.damaged: list[Part] = []
        self._groups: list[tuple[Part, int]] = []
        pieces = [np.empty(0, _ENTRY)]
        for part in parts:
            try:
                found = [_entries(t, len(self._groups) + n) for n, t in enumerate(part.read(_INDEXED))]
            except DamagedPart:
                log.warning("The ledger part %s is damaged; its rows count as not made.", part.file.url)
                self.damaged.append(part)
                continue
            self.parts.append(part)
            self._groups += [(part, number) for number in range(len(found))]
            pieces += found
        entries = np.concatenate(pieces)
        del pieces
        self._latest = _last_of_each(entries, entries["sequence"])
        rejected = entries[~np.isnan(entries["rejected_score"])]
        self._best_rejected = _last_of_each(rejected, -rejected["rejected_score"])
        self._hashes = np.ascontiguousarray(self._latest["row_hash"])

    def __len__(self) -> int:
        return len(self._latest)

    def states(self, row_hashes: NDArray[np.int64]) -> States:
        known, places = find(self._hashes, row_hashes)
        found = np.zeros(len(row_hashes), _ENTRY)
        found["status"] = PENDING
        found[known] = self._latest[places]
        return States(*(found[field.name] for field in fields(States)))

    def chosen(self) -> NDArray[np.int64]:
        """The hashes of the rows whose audio a person accepted, edited or recorded."""
        return self._hashes[self._latest["chosen"] & (self._latest["status"] == OK)]

    def latest(self, row_hashes: NDArray[np.int64], columns: Sequence[str] = LEDGER.names) -> pa.Table:
        """Each row's deciding entry, in the order asked; nulls where there is none."""
        return self._fetch(row_hashes, columns, rejected=False)

    def best_rejected(self, row_hashes: NDArray[np.int64], columns: Sequence[str] = LEDGER.names) -> pa.Table:
        """Each row's rejected take with the lowest `check_score`; nulls where there is none."""
        return self._fetch(row_hashes, columns, rejected=True)

    def history(self, columns: Sequence[str] = LEDGER.names) -> Iterator[pa.Table]:
        """Every entry, also of rows that have since been edited. One row's come oldest first."""
        schema = ledger_columns(list(dict.fromkeys([*columns, "sequence"])))
        reached: dict[object, int] = {}
        while True:
            try:
                for part in self.parts:
                    seen = reached.get(part.shard, 0)
                    for table in part.read(schema) if part.last > seen else ():
                        reached[part.shard] = max(seen, table["sequence"][-1].as_py())
                        if part.first <= seen:
                            table = table.filter(pc.field("sequence") > seen)
                        yield table.select(list(columns))
                return
            except FileNotFoundError:
                self._load()

    def _fetch(self, row_hashes: NDArray[np.int64], columns: Sequence[str], *, rejected: bool) -> pa.Table:
        while True:
            index = self._best_rejected if rejected else self._latest
            known, places = find(index["row_hash"] if rejected else self._hashes, row_hashes)
            try:
                table, order = self._read(index[places], ledger_columns(columns))
                break
            except FileNotFoundError:
                self._load()
        rows = np.zeros(len(row_hashes), np.int64)
        rows[np.flatnonzero(known)[order]] = np.arange(len(order))
        return table.take(pa.array(rows, mask=~known))

    def _read(self, wanted: NDArray[np.void], schema: pa.Schema) -> tuple[pa.Table, NDArray[np.intp]]:
        order = np.argsort(wanted["group"], kind="stable")
        groups, starts = np.unique(wanted["group"][order], return_index=True)
        tables = [schema.empty_table()]
        for group, offsets in zip(groups, np.split(wanted["offset"][order], starts[1:]), strict=False):
            part, number = self._groups[group]
            tables += [table.take(offsets) for table in part.read(schema, [number])]
        return pa.concat_tables(tables), order


def _entries(table: pa.Table, group: int) -> NDArray[np.void]:
    entries = np.empty(len(table), _ENTRY)
    for name in ("row_hash", "sequence", "attempts", "duration_s"):
        entries[name] = table[name].fill_null(0).to_numpy()
    entries["status"] = pc.index_in(table["status"], pa.array(STATUSES)).fill_null(PENDING).to_numpy()
    kept = table["rejected_path"].is_valid().to_numpy()
    scores = table["check_score"].fill_null(np.inf).to_numpy()
    entries["rejected_score"] = np.where(kept, scores, np.nan)
    is_vouched_for = pc.is_in(table["event"], pa.array(VOUCHING)).to_numpy()
    entries["doubtful"] = (np.float32(DOUBT) <= scores) & (scores < 1) & ~is_vouched_for
    entries["unverified"] = pc.equal(table["check"], UNVERIFIED).fill_null(False).to_numpy()
    entries["chosen"] = is_vouched_for | table["edited"].fill_null(False).to_numpy()
    entries["group"] = group
    entries["offset"] = np.arange(len(table))
    return entries


def _last_of_each(entries: NDArray[np.void], rank: NDArray[np.number]) -> NDArray[np.void]:
    order = np.lexsort((rank, entries["row_hash"]))
    hashes = entries["row_hash"][order]
    last = np.ones(len(order), bool)
    last[:-1] = hashes[1:] != hashes[:-1]
    return entries[order[last]]


def find(
    sorted_hashes: NDArray[np.int64], wanted: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of the wanted are there, and the places of those."""
    places = np.searchsorted(sorted_hashes, wanted)
    known = places < len(sorted_hashes)
    known[known] = sorted_hashes[places[known]] == wanted[known]
    return known, places[known]
