"""CUDA graphs that share one memory pool, and the few batch sizes that get one."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence

import torch
import torch.nn.functional as F

# A tile of a matrix product has this many rows, so finer steps between buckets would save nothing.
_STEP = 128

Work = Callable[[], None]
"""Reads and writes only tensors that outlive the graph, and never makes the host wait."""


class Graphs:
    """Captures each key's work once and replays it. When not enabled, it just calls the work.

    Its graphs must not run side by side: they share their scratch memory and a cuBLAS workspace.
    """

    def __init__(
        self,
        device: torch.device,
        *,
        enabled: bool,
        scratch_bytes: int = 0,
        stream: torch.cuda.Stream | None = None,
    ) -> None:
        """Kernels keep the priority of the `stream` that they are captured on."""
        self.enabled = enabled
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}
        if not enabled:
            return
        self._stream = stream or torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        with torch.cuda.stream(self._stream):
            # cuBLAS makes its handles and this stream's workspaces on first use, which no capture may be.
            ones = torch.ones(16, 16, device=device)
            F.linear(ones @ ones, ones, ones[0])

        def reserve() -> None:
            torch.empty(max(1, scratch_bytes), dtype=torch.uint8, device=device)[:1].zero_()

        # One block that every graph splits, so that the pool does not grow with each larger shape.
        self.capture(reserve, reserve)

    def capture(self, key: Hashable, work: Work) -> None:
        """Records the work without running it."""
        if not self.enabled or key in self._graphs:
            return
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self._stream):
            # Relaxed, because a new shape may load kernels, and other threads may use the card.
            graph.capture_begin(self._pool, capture_error_mode="relaxed")
            try:
                work()
            finally:
                graph.capture_end()
        self._graphs[key] = graph

    def rehearse(self, work: Work) -> None:
        """Goes through the work's launches, and neither runs nor keeps them."""

        def never_empty() -> None:
            # Launches may be skipped, and torch warns of an empty graph.
            torch.zeros(1, device=self._stream.device)
            work()

        self.capture(work, never_empty)
        self._graphs.pop(work, None)

    def run(self, key: Hashable, work: Work) -> None:
        """Queues the work on the current stream."""
        if self.enabled:
            self.capture(key, work)
            self._graphs[key].replay()
        else:
            work()


def batch_buckets(largest: int) -> list[int]:
    """Powers of two, then even steps."""
    sizes = [1 << n for n in range(7)] + list(range(_STEP, largest, _STEP))
    return [size for size in sizes if size < largest] + [largest]


def bucket_for(size: int, buckets: Sequence[int]) -> int:
    """The smallest bucket that holds `size`, or else the largest."""
    return buckets[min(bisect_left(buckets, size), len(buckets) - 1)]
