"""Reading the ledger: a compact index of every row's state, and whole entries on demand."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.journal import DamagedPart, Part, list_parts
from pipeline.store.schema import DOUBT, LEDGER, STATUSES, UNVERIFIED, VOUCHING

log = logging.getLogger(__name__)

OK, FAILED, SKIPPED, PENDING = range(len(STATUSES))

PORTION_BYTES = 16 << 20
_RELISTINGS = 8
_STATUS, _DOUBTFUL, _UNVERIFIED, _CHOSEN = 3, 4, 8, 16
_FACTS = np.dtype([("flags", "i1"), ("attempts", "i4"), ("duration_s", "f4")])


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
    """All shards' entries as they were when it was made, at 21 bytes each.

    An entry's place is its number among them all. One row's later entries have higher places.
    """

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
        room = sum(part.last - part.first + 1 for part in parts)
        hashes, self._facts = np.empty(room, np.int64), np.empty(room, _FACTS)
        starts, sequences, entry_bytes = [0], [], []
        rejected, scores = [np.empty(0, np.intp)], [np.empty(0, np.float32)]
        for part in parts:
            try:
                tables = list(part.read_with_sizes(_INDEXED))
            except DamagedPart:
                log.warning("The ledger part %s is damaged; its rows count as not made.", part.file.url)
                self.damaged.append(part)
                continue
            self.parts.append(part)
            for number, (table, size) in enumerate(tables):
                start, end = starts[-1], starts[-1] + len(table)
                hashes[start:end], self._facts[start:end] = table["row_hash"].to_numpy(), _facts(table)
                kept = np.flatnonzero(table["rejected_path"].is_valid().to_numpy())
                rejected.append(start + kept)
                scores.append(table["check_score"].fill_null(np.inf).to_numpy()[kept])
                self._groups.append((part, number))
                starts.append(end)
                sequences.append(table["sequence"][0].as_py())
                entry_bytes.append(size // len(table))
        self._starts, self._sequences = np.array(starts), np.array(sequences, np.int64)
        self._entry_bytes = np.array(entry_bytes, np.int64)
        worst_first = np.concatenate(rejected)[np.argsort(-np.concatenate(scores), kind="stable")]
        keys, places = last_of_each(hashes[worst_first])
        self._best_rejected = keys, worst_first[places]
        self._hashes, self._places = last_of_each(hashes[: starts[-1]])

    def __len__(self) -> int:
        return len(self._hashes)

    def states(self, row_hashes: NDArray[np.int64]) -> States:
        known, at = find(self._hashes, row_hashes)
        facts, sequence = np.zeros(len(row_hashes), _FACTS), np.zeros(len(row_hashes), np.int64)
        facts["flags"] = PENDING
        facts[known] = self._facts[places := self._places[at]]
        groups, offsets = self._in_groups(places)
        sequence[known] = self._sequences[groups] + offsets
        flags = facts["flags"]
        return States(
            status=flags & _STATUS,
            attempts=facts["attempts"],
            duration_s=facts["duration_s"],
            sequence=sequence,
            doubtful=flags & _DOUBTFUL > 0,
            unverified=flags & _UNVERIFIED > 0,
        )

    def portions(self, row_hashes: NDArray[np.int64]) -> list[slice]:
        """Cuts the rows into stretches whose whole entries, words and codes included, fit in memory."""
        known, at = find(self._hashes, row_hashes)
        sizes = np.zeros(len(row_hashes), np.int64)
        sizes[known] = self._entry_bytes[self._in_groups(self._places[at])[0]]
        cuts = np.flatnonzero(np.diff(sizes.cumsum() // PORTION_BYTES)) + 1
        return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(row_hashes)])]

    def chosen(self) -> NDArray[np.int64]:
        """The hashes of the rows whose audio a person accepted, edited or recorded."""
        return self._hashes[(self._facts["flags"] & (_CHOSEN | _STATUS) == _CHOSEN | OK)[self._places]]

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
            hashes, places = self._best_rejected if rejected else (self._hashes, self._places)
            known, at = find(hashes, row_hashes)
            try:
                table, order = self._read(places[at], ledger_columns(columns))
                break
            except FileNotFoundError:
                self._load()
        rows = np.zeros(len(row_hashes), np.int64)
        rows[np.flatnonzero(known)[order]] = np.arange(len(order))
        return table.take(pa.array(rows, mask=~known))

    def _in_groups(self, places: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        groups = np.searchsorted(self._starts, places, "right") - 1
        return groups, places - self._starts[groups]

    def _read(self, places: NDArray[np.integer], schema: pa.Schema) -> tuple[pa.Table, NDArray[np.intp]]:
        order = np.argsort(places)
        groups, offsets = self._in_groups(places[order])
        groups, starts = np.unique(groups, return_index=True)
        tables = [schema.empty_table()]
        for group, some in zip(groups, np.split(offsets, starts[1:]), strict=False):
            part, number = self._groups[group]
            tables += [table.take(some) for table in part.read(schema, [number])]
        return pa.concat_tables(tables), order


def _facts(table: pa.Table) -> NDArray[np.void]:
    facts = np.empty(len(table), _FACTS)
    for name in ("attempts", "duration_s"):
        facts[name] = table[name].fill_null(0).to_numpy()
    scores = table["check_score"].fill_null(np.inf).to_numpy()
    is_vouched_for = pc.is_in(table["event"], pa.array(VOUCHING)).to_numpy()
    facts["flags"] = (
        pc.index_in(table["status"], pa.array(STATUSES)).fill_null(PENDING).to_numpy()
        + _DOUBTFUL * ((np.float32(DOUBT) <= scores) & (scores < 1) & ~is_vouched_for)
        + _UNVERIFIED * pc.equal(table["check"], UNVERIFIED).fill_null(False).to_numpy()
        + _CHOSEN * (is_vouched_for | table["edited"].fill_null(False).to_numpy())
    )
    return facts


def last_of_each(hashes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """The distinct hashes, sorted, and the last place of each. To save memory it sorts the given array."""
    order = np.argsort(hashes).astype(np.uint32)
    hashes.sort()
    if (is_new := hashes[1:] != hashes[:-1]).all():
        return hashes, order
    is_last = np.append(is_new, True)
    # The sort is not stable, so each run of equal hashes gets its highest place put at its end.
    others = np.flatnonzero(~is_last)
    np.maximum.at(order, np.searchsorted(hashes, hashes[others], "right") - 1, order[others])
    return hashes[is_last], order[is_last]


def find(
    sorted_hashes: NDArray[np.int64], wanted: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which of the wanted are there, and the places of those."""
    # In order, the searches share their first steps, and miss the cache far less.
    order, places = np.argsort(wanted), np.empty(len(wanted), np.intp)
    places[order] = np.searchsorted(sorted_hashes, wanted[order])
    known = places < len(sorted_hashes)
    known[known] = sorted_hashes[places[known]] == wanted[known]
    return known, places[known]
