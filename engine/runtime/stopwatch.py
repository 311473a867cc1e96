"""Time by part, without making the host wait for the device."""

from __future__ import annotations

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class Stopwatch:
    """Parts on different streams overlap, so their sum can exceed the wall time."""

    def __init__(self, device: torch.device) -> None:
        self._on_gpu = device.type == "cuda"
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._open: deque[tuple[str, torch.cuda.Event, torch.cuda.Event]] = deque()

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        if not self._on_gpu:
            began = time.perf_counter()
            yield
            self._seconds[name] += time.perf_counter() - began
            return
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        yield
        end.record()
        self._open.append((name, start, end))
        self._settle()

    def _settle(self) -> None:
        while self._open and self._open[0][2].query():
            name, start, end = self._open.popleft()
            self._seconds[name] += start.elapsed_time(end) / 1000

    @property
    def seconds(self) -> dict[str, float]:
        self._settle()
        return dict(self._seconds)
