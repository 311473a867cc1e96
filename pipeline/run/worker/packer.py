"""Appends a worker's takes to packs, and holds their reports back until the pack is whole."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.files import Location, explain
from pipeline.files.draft import draft_folder
from pipeline.files.outages import Storage, StorageError
from pipeline.run.messages import Packing, Report
from pipeline.store.entry import Entry
from pipeline.store.packs import PACKS, OpenPack, Packed

PACK_BYTES = 1 << 30
PACK_SECONDS = 60.0
_MOST_UNSEALED = 4
"""With so many packs waiting for a slow store, the speaking waits too."""


@dataclass
class _Batch:
    pack: OpenPack
    opened_at: float = field(default_factory=time.monotonic)
    takes: list[tuple[Report, Entry, int]] = field(default_factory=list)


class Packer:
    """Any thread may add and seal. Neither is for the stepping thread, since both may wait."""

    def __init__(self, root: Location, packing: Packing, storage: Storage) -> None:
        self._root, self._packing, self._storage = root, packing, storage
        self._lock, self._room = threading.Lock(), threading.Semaphore(_MOST_UNSEALED)
        self._open: _Batch | None = None
        self.added: deque[int] = deque()
        """The hashes of the rows that have gone into a pack."""
        self.sealed: deque[Report] = deque()
        self.sealing: set[OpenPack] = set()

    def is_due(self, *, at_once: bool) -> bool:
        return (batch := self._open) is not None and (
            at_once or time.monotonic() > batch.opened_at + PACK_SECONDS
        )

    def add(self, report: Report, take: Entry, text: str, data: Sequence[bytes | memoryview]) -> None:
        """`take` is the report's entry for `data`, with the path that it would have as a file."""
        facts = {"id": take.id, "text": text, "rejected": take.rejected_path is not None}
        with self._lock:
            try:
                if self._open is None:
                    self._room.acquire()
                    self._open = _Batch(OpenPack(self._root, self._packing.shard))
                batch = self._open
                offset = batch.pack.add(_name(take), data, facts)
            except OSError as error:
                self._open = None  # It may end in half a take.
                self._room.release()
                raise StorageError(explain(draft_folder(self._root / PACKS), error)) from error
            batch.takes.append((report, take, offset))
            self.added.append(take.row_hash)
            if len(batch.takes) < self._packing.takes and batch.pack.size < PACK_BYTES:
                return
            self._open = None
        self._seal(batch)

    def seal(self, at_once: bool) -> None:
        with self._lock:
            if not self.is_due(at_once=at_once):
                return
            batch, self._open = self._open, None
        assert batch
        self._seal(batch)

    def _seal(self, batch: _Batch) -> None:
        self.sealing.add(batch.pack)
        pack = self._storage.persist(self._root / PACKS, lambda _: batch.pack.seal())
        self.sealed += [_placed(*take, pack) for take in batch.takes]
        self.sealing.remove(batch.pack)
        self._room.release()


def _name(take: Entry) -> str:
    return (take.rejected_path or take.audio_path or "").rpartition("/")[2]


def _placed(report: Report, take: Entry, offset: int, pack: str) -> Report:
    path = Packed(pack, offset, take.audio_bytes or 0, _name(take)).path
    return report.amended(take, **{"rejected_path" if take.rejected_path else "audio_path": path})
