"""The wait of a thread that gathers batches: for more work, or until some has waited long enough."""

from __future__ import annotations

import math
import queue
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def arrivals(
    source: queue.SimpleQueue[T | None],
    deadlines: Callable[[], Iterable[float]],
    start_due: Callable[[float], None],
) -> Iterator[T]:
    """What `source` brings, until None. `start_due` is told when a deadline passes, and at the end."""
    while True:
        due = min(deadlines(), default=None)
        try:
            arrival = source.get(timeout=None if due is None else max(due - time.monotonic(), 0))
        except queue.Empty:
            start_due(time.monotonic())
            continue
        if arrival is None:
            start_due(math.inf)
            return
        yield arrival
