"""A run's rows as they are at one moment: a few numbers for each, and their texts on demand."""

from __future__ import annotations

import functools
import hashlib
import posixpath
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.audiobook.book import DEFAULT_PAUSE_S, one_line
from pipeline.errors import Refusal
from pipeline.manifest.characters import CHARACTER, GUESS
from pipeline.manifest.row import CREDITS
from pipeline.store import STATUSES, RunFolder
from pipeline.store.ledger import OK, SKIPPED

CHAPTER_GAP_S = 2.4
"""An audiobook's room at the tail of a chapter and at the head of the next."""
_SHOWN = ("id", "text", "spoken", "skip", "voice", "kind", "pause_after", CHARACTER, GUESS)
_OF_THE_TAKE = ("audio_path", "error", "check_score", "check_finding", "transcript")

Positions = NDArray[np.intp]


class Index:
    """Any thread may read it."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.metadata, self._ledger = folder, folder.metadata, folder.ledger()
        self.title = one_line(self.metadata.title or "") or folder.root.name
        # It stays open, so that a run which replaces the file does not shift the rows under us.
        self._file, self._reading = folder.rows(), threading.Lock()
        self.names = self._file.schema_arrow.names
        self.recorded = self._file.schema_arrow.metadata or {}
        sizes = [self._file.metadata.row_group(n).num_rows for n in range(self._file.num_row_groups)]
        self._group_starts = np.cumsum([0, *sizes])
        self._shown = functools.lru_cache(3)(lambda group: self._read(_SHOWN, group))
        keys = self._read(["id", "row_hash", "skip", "chapter", "chapter_title", "pause_after", "kind"])
        self.ids, self.hashes = keys["id"], keys["row_hash"].to_numpy()
        self.states, self.chosen = self._ledger.states(self.hashes), self._ledger.chosen()
        self.status = np.where(keys["skip"].is_valid().to_numpy(), SKIPPED, self.states.status)
        self.is_ok = self.status == OK
        self._divide(keys)
        self.pauses = self._pauses(keys["pause_after"])
        self.seconds = np.where(self.is_ok, self.states.duration_s + self.pauses, 0)
        self.starts = np.cumsum(self.seconds) - self.seconds
        """When each row is heard, about: the takes have yet to be trimmed."""

    def __len__(self) -> int:
        return len(self.hashes)

    def position(self, id: str) -> int:
        if (position := pc.index(self.ids, id).as_py()) < 0:
            raise Refusal("That line is no longer in the book.")
        return int(position)

    def id_at(self, position: int) -> str:
        return str(self.ids[int(position)].as_py())

    def chapter_at(self, position: int) -> int:
        return int(np.searchsorted(self.chapter_starts, position, "right")) - 1

    def chapter_title(self, chapter: int) -> str:
        row = self._headings.slice(chapter, 1).to_pylist()[0]
        if row["kind"] in CREDITS:
            return str(row["kind"]).capitalize()
        return one_line(row["chapter_title"] or "") or (
            f"Chapter {row['chapter']}" if row["chapter"] else self.title
        )

    def row(self, position: int) -> pa.RecordBatch:
        """With every column, as the run hashed it."""
        group = int(np.searchsorted(self._group_starts, position, "right")) - 1
        table = self._read(self.names, group).slice(position - self._group_starts[group], 1)
        return table.combine_chunks().to_batches()[0]

    def scan(self, names: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        """All rows in groups, each with its first position."""
        for group, start in enumerate(self._group_starts[:-1].tolist()):
            yield start, self._read(names, group)

    def lines(self, positions: Sequence[int] | Positions) -> list[dict[str, Any]]:
        """What the page shows of these rows."""
        wanted = np.asarray(positions, np.intp)
        groups = np.searchsorted(self._group_starts, wanted, "right") - 1
        cells: dict[int, dict[str, Any]] = {}
        for group in np.unique(groups).tolist():
            own = wanted[groups == group]
            cells.update(
                zip(
                    own.tolist(),
                    self._shown(group).take(own - self._group_starts[group]).to_pylist(),
                    strict=True,
                )
            )
        takes = self.latest(wanted, _OF_THE_TAKE).to_pylist()
        return [
            cells[at] | take | self._facts(at, take) for at, take in zip(wanted.tolist(), takes, strict=True)
        ]

    def latest(self, positions: Positions, columns: Sequence[str]) -> pa.Table:
        # A ledger whose parts have been merged reads itself anew, in place.
        with self._reading:
            return self._ledger.latest(self.hashes[positions], columns)

    def take_names(self, positions: Positions) -> list[str]:
        paths = self.latest(positions, ["audio_path"])["audio_path"].to_pylist()
        return [posixpath.basename(path or "") for path in paths]

    @functools.cached_property
    def sound_digest(self) -> str:
        """It changes with anything that a listener would hear."""
        names = "\n".join(self.take_names(np.flatnonzero(self.is_ok)))
        return hashlib.sha256(names.encode() + self.seconds.tobytes()).hexdigest()[:16]

    def _facts(self, at: int, take: dict[str, Any]) -> dict[str, Any]:
        return {
            "at": at,
            "status": STATUSES[self.status[at]],
            "take": posixpath.basename(take["audio_path"] or "") if self.is_ok[at] else None,
            "doubtful": bool(self.is_ok[at] and self.states.doubtful[at]),
            "seconds": float(self.states.duration_s[at]),
            "pause": round(float(self.pauses[at]), 3),
            "start": float(self.starts[at]),
        }

    def _read(self, names: Sequence[str], group: int | None = None) -> pa.Table:
        """A column that the run lacks is empty."""
        held = [name for name in dict.fromkeys(["row_hash", *names]) if name in self.names]
        with self._reading:
            table = self._file.read(held) if group is None else self._file.read_row_group(group, held)
        columns = (table[name] if name in held else pa.nulls(len(table), pa.string()) for name in names)
        return pa.table(list(columns), names=list(names))

    def _divide(self, keys: pa.Table) -> None:
        """As an audiobook does: by `chapter`, or else by `chapter_title`, with the credits apart."""
        numbers = pc.fill_null_forward(keys["chapter"].cast(pa.int64()))
        titles = pc.fill_null_forward(keys["chapter_title"].cast(pa.string())).fill_null("")
        key = pc.coalesce(numbers.cast(pa.string()), titles)
        kinds = keys["kind"].cast(pa.string())
        key = pc.if_else(pc.is_in(kinds, pa.array(CREDITS)), kinds, key)
        changes = pc.not_equal(key[1:], key[:-1]).to_numpy() if len(key) > 1 else []
        self.chapter_starts = np.append(0, np.flatnonzero(changes) + 1)
        self.chapter_ends = np.append(self.chapter_starts[1:], len(keys))
        self._headings = keys.select(["chapter", "chapter_title", "kind"]).take(
            self.chapter_starts[: len(keys)]
        )

    def _pauses(self, cells: pa.ChunkedArray) -> NDArray[np.float64]:
        """The pause of a row without audio goes to the take before it."""
        given = cells.cast(pa.float64()).to_numpy()
        pauses = np.where(np.isnan(given), DEFAULT_PAUSE_S * self.is_ok, given)
        before = np.maximum.accumulate(np.where(self.is_ok, np.arange(len(self)), -1))
        silent = np.flatnonzero(~self.is_ok & (before >= 0))
        np.maximum.at(pauses, before[silent], pauses[silent])
        last = before[self.chapter_ends - 1] if len(self) else before
        pauses[last[last >= 0]] = CHAPTER_GAP_S
        return pauses
