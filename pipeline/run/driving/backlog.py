"""The rows that wait for a worker: fresh ones, retries, and the suspects of a crash."""

from __future__ import annotations

import heapq
import math
from collections import Counter, deque
from collections.abc import Iterator

from pipeline.run.messages import Doubt, Task

WINDOW_ROWS = 32_768
WINDOW_BYTES = 128 << 20
SPLIT = 8
"""Suspects are split into this many groups. Halving would take more crashes, and each costs a restart."""
CRASHES_TO_FAIL = 3


class Backlog:
    def __init__(self, tasks: Iterator[Task], rows: int) -> None:
        self._tasks = tasks
        self._window: list[tuple[int, int, int, Task]] = []
        self._window_bytes = 0
        self._read = 0
        self._again: deque[Task] = deque()
        self._groups: deque[list[Task]] = deque()
        self._crashes: Counter[int] = Counter()
        self.unsettled = rows
        """Rows that are neither done nor given up, those in workers included."""
        self._fill()

    @property
    def has_suspects(self) -> bool:
        return bool(self._groups)

    @property
    def has_fresh_rows(self) -> bool:
        return bool(self._window)

    def take(self, count: int) -> list[Task]:
        """Retries first, then the longest rows in the window, so that the run's tail is short."""
        tasks = [self._again.popleft() for _ in range(min(count, len(self._again)))]
        while len(tasks) < count and self._window:
            _, _, size, task = heapq.heappop(self._window)
            self._window_bytes -= size
            tasks.append(task)
            self._fill()
        return tasks

    def take_suspects(self) -> list[Task]:
        """A group that must have a worker to itself."""
        return self._groups.popleft()

    def retry(self, task: Task, doubt: Doubt | None = None) -> None:
        self._again.append(task._replace(attempt=task.attempt + 1, doubt=doubt))

    def put_back(self, tasks: list[Task]) -> None:
        self._again.extendleft(reversed(tasks))

    def settle(self, task: Task) -> None:
        self.unsettled -= 1
        if self._crashes:
            self._crashes.pop(task.row_hash, None)

    def blame(self, tasks: list[Task]) -> list[Task]:
        """Takes back the rows of a worker that died, at no cost in attempts, and returns one proven guilty.

        Most crashes are not caused by a row, so a row becomes a suspect only with its second crash.
        """
        self._crashes.update(task.row_hash for task in tasks)
        if len(tasks) == 1 and self._crashes[tasks[0].row_hash] >= CRASHES_TO_FAIL:
            return tasks
        suspects = [task for task in tasks if self._crashes[task.row_hash] > 1]
        self.put_back([task for task in tasks if self._crashes[task.row_hash] == 1])
        size = math.ceil(len(suspects) / SPLIT) or 1
        self._groups.extend(suspects[start : start + size] for start in range(0, len(suspects), size))
        return []

    def _fill(self) -> None:
        while len(self._window) < WINDOW_ROWS and self._window_bytes < WINDOW_BYTES:
            if (task := next(self._tasks, None)) is None:
                return
            # Bytes of UTF-8 follow a text's length in speech, in any script, better than characters do.
            length, clip = len(task.text.encode()), task.style.voice.clip
            size = length + (len(clip) if isinstance(clip, bytes) else 0)
            self._read += 1
            self._window_bytes += size
            heapq.heappush(self._window, (-length, self._read, size, task))
