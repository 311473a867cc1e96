"""Writes the ledger on a thread of its own, so that a slow store never holds up the workers' rows."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from pipeline.files.outages import Storage
from pipeline.store import Entry, RunWriter

FLUSH_SECONDS = 1.0
OBJECT_STORE_FLUSH_SECONDS = 5.0
_SPARING_SECONDS = 60.0
_HURRIED_SECONDS = 3.0


class Recorder:
    def __init__(self, writer: RunWriter, outage_timeout: float, *, packed: bool = False) -> None:
        self._writer = writer
        is_local = writer.folder.root.is_local
        # A pack's entries come all at once and seldom, so waiting would save no request.
        self._period = FLUSH_SECONDS if is_local or packed else OBJECT_STORE_FLUSH_SECONDS
        self._interval_period = 0 if is_local or not packed else _SPARING_SECONDS
        self._storage = Storage(outage_timeout)
        self._entries: deque[Entry] = deque()
        self._intervals: deque[dict[str, Any]] = deque()
        self._closing = threading.Event()
        self._error: Exception | None = None
        self.last_written_at: float | None = None
        self._thread = threading.Thread(target=self._keep_flushing, name="ledger", daemon=True)
        self._thread.start()

    def record(self, entries: list[Entry]) -> None:
        """Also raises whatever has ended the writing."""
        self._entries += entries
        if self._error:
            raise self._error

    def record_interval(self, interval: dict[str, Any]) -> None:
        self._intervals.append(interval)

    def close(self, *, hurry: bool = False) -> None:
        """Writes what is left. In a hurry it neither waits long nor raises."""
        self._closing.set()
        if hurry:
            self._storage.give_up()
        self._thread.join(_HURRIED_SECONDS if hurry else None)
        if self._error and not hurry:
            raise self._error

    def _keep_flushing(self) -> None:
        intervals_at = time.monotonic()
        try:
            while not self._closing.wait(self._period):
                self._flush()
                if time.monotonic() >= intervals_at + self._interval_period:
                    intervals_at = time.monotonic()
                    self._write(self._intervals, self._writer.append_intervals)
                # Merging is only tidiness, and a failed merge leaves the parts as they were.
                with contextlib.suppress(OSError):
                    self._writer.compact()
            self._flush()
            self._write(self._intervals, self._writer.append_intervals)
        except Exception as error:
            self._error = error

    def _flush(self) -> None:
        if self._write(self._entries, self._writer.append):
            self.last_written_at = time.time()

    def _write(self, queue: deque[Any], append: Callable[[list[Any]], None]) -> bool:
        if rows := [queue.popleft() for _ in range(len(queue))]:
            self._storage.persist(self._writer.folder.root, lambda _: append(rows))
        return bool(rows)
