"""Gathers the windows of many takes into batches for a model.

A window is a stretch of the one length that its model reads. So a take needs no padding to its neighbours,
and they cannot change its score.
"""

from __future__ import annotations

import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pipeline.checks.arrivals import arrivals

Window = NDArray[np.int16]
Outputs = NDArray[np.float32]


class WindowModel(Protocol):
    seconds: float
    """The length of a window. A shorter one is padded."""
    rows: int
    """Windows in a full batch."""
    patience: float
    """How many seconds a window waits for others to fill its batch."""
    limit: float | None
    """The default limit, if one has been measured for this model."""

    def __call__(self, windows: Sequence[Window], sample_rate: int) -> Outputs:
        """A row for each window."""


@dataclass(eq=False)
class _Request:
    windows: Sequence[Window]
    sample_rate: int
    due: float
    future: Future[Outputs] = field(default_factory=Future)
    outputs: list[Outputs] = field(default_factory=list)


class _Waiting(NamedTuple):
    window: Window
    request: _Request


class Batcher:
    def __init__(self, model: WindowModel) -> None:
        self.model = model
        self._arrivals: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._waiting: dict[int, deque[_Waiting]] = defaultdict(deque)
        self._thread = threading.Thread(target=self._work, name="scorer", daemon=True)
        self._thread.start()

    def submit(self, windows: Sequence[Window], sample_rate: int) -> Future[Outputs]:
        request = _Request(windows, sample_rate, time.monotonic() + self.model.patience)
        self._arrivals.put(request)
        return request.future

    def close(self) -> None:
        """Finishes all that was submitted."""
        self._arrivals.put(None)
        self._thread.join()

    def _work(self) -> None:
        for request in arrivals(self._arrivals, self._deadlines, self._run_ready):
            self._waiting[request.sample_rate] += (_Waiting(window, request) for window in request.windows)
            # By the time of arrival, not the clock: under a backlog, batches must still fill.
            self._run_ready(request.due - self.model.patience)

    def _deadlines(self) -> list[float]:
        return [line[0].request.due for line in self._waiting.values() if line]

    def _run_ready(self, now: float) -> None:
        for rate, line in self._waiting.items():
            while line and (len(line) >= self.model.rows or line[0].request.due <= now):
                self._run([line.popleft() for _ in range(min(len(line), self.model.rows))], rate)

    def _run(self, batch: list[_Waiting], sample_rate: int) -> None:
        try:
            outputs = self.model([window for window, _ in batch], sample_rate)
        except Exception as error:
            for _, request in batch:
                if not request.future.done():
                    request.future.set_exception(error)
            return
        for (_, request), output in zip(batch, outputs, strict=True):
            request.outputs.append(output)
            if len(request.outputs) == len(request.windows):
                request.future.set_result(np.stack(request.outputs))
