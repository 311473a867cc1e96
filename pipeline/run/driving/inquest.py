"""Finds out whether a worker ended by itself or with its node, which is no fault of its rows or its start."""

from __future__ import annotations

import time
from collections.abc import Set

from pipeline import cluster
from pipeline.run.messages import Fault

_LOOK_SECONDS = 0.5
"""Also before the first look: a node that is going down may outlive its workers by a moment."""
LONGEST_SECONDS = 120.0
"""Ray has noticed a dead node by then. One that is still silent is only out of the driver's reach."""


class Inquest:
    """A worker's death is known at once and its node's much later, so only a node that answers is cleared."""

    def __init__(self, fault: Fault, nodes: Set[str]) -> None:
        self._fault, self._nodes = fault, nodes - {cluster.this_node()}
        self._looked_at = self._opened_at = time.monotonic()

    def verdict(self) -> Fault | None:
        """None until it is known."""
        if not self._nodes:
            return self._fault
        if (now := time.monotonic()) < self._looked_at + _LOOK_SECONDS:
            return None
        self._looked_at = now
        alive = cluster.nodes()
        if not all(alive.get(node) for node in self._nodes):
            return Fault("node_lost", "Its node has left the cluster.")
        if cluster.nodes_answer(self._nodes) or now > self._opened_at + LONGEST_SECONDS:
            return self._fault
        return None
