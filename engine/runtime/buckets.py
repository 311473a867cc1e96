"""The few batch sizes that get a graph."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

# A tile of a matrix product has this many rows, so finer steps would save nothing.
_STEP = 128


def batch_buckets(largest: int) -> list[int]:
    """Powers of two, then even steps."""
    sizes = [1 << n for n in range(7)] + list(range(_STEP, largest, _STEP))
    return [size for size in sizes if size < largest] + [largest]


def bucket_for(size: int, buckets: Sequence[int]) -> int:
    """The smallest bucket that holds `size`, or else the largest."""
    return buckets[min(bisect_left(buckets, size), len(buckets) - 1)]
