"""Writes shards side by side, on threads or on a Ray cluster, with only a few in memory."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.export.shard import SetShard, write_shard
from pipeline.files.waiting import waiting_at_most

_MOST_THREADS = 8


def write_shards(
    shards: Iterable[SetShard], parallel: int | None, address: str | None
) -> Iterator[tuple[SetShard, bool]]:
    """Each shard in order, and whether it had to be written."""
    if address:
        with cluster.connect(address, cpus=0, gpus=0):
            try:
                width = parallel or max(1, 2 * cluster.slots(gpu=False))
                yield from _in_order(
                    shards, width, lambda shard: cluster.task(write_shard, shard), cluster.result
                )
            except cluster.WorkerDied as error:
                raise Refusal(f"A worker could not write its shard: {error}") from error
        return
    width = parallel or min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(width, "shards") as pool:
        try:
            yield from _in_order(
                shards, width, lambda shard: pool.submit(write_shard, shard), lambda call: call.result()
            )
        finally:
            with waiting_at_most(0):  # Ctrl-C must not wait for an outage to end.
                pool.shutdown()


def _in_order(
    shards: Iterable[SetShard],
    width: int,
    start: Callable[[SetShard], Any],
    result: Callable[[Any], bool | Refusal],
) -> Iterator[tuple[SetShard, bool]]:
    running: deque[tuple[SetShard, Any]] = deque()

    def oldest() -> tuple[SetShard, bool]:
        shard, call = running.popleft()
        if isinstance(written := result(call), Refusal):
            raise written
        return shard, written

    for shard in shards:
        if len(running) == width:
            yield oldest()
        running.append((shard, start(shard)))
    while running:
        yield oldest()
