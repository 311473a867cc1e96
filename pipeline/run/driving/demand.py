"""How many workers a stage should have."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

ROWS_A_WORKER = 8
MOST_BEYOND_THE_CLUSTER = 32
"""Without `--max-workers`. As these come, more are asked for."""


@dataclass
class Demand:
    exact: int | None
    most: int | None
    elastic: bool
    batch: int
    """Rows that a worker speaks at once: a guess, until one has started."""

    def workers(self, rows: int, slots: int, busy: Sequence[int]) -> int:
        """`rows` are all that are unfinished; `busy` has the number that each busy worker holds of them."""
        wanted = min(self.exact, rows) if self.exact else min(max(slots, 1), math.ceil(rows / ROWS_A_WORKER))
        if not self.elastic:
            return min(wanted, self.most or wanted)
        waiting = rows - sum(busy)
        wanted = min(wanted, len(busy) + math.ceil(waiting / (1 if self.exact else ROWS_A_WORKER)))
        if self.exact:
            return wanted
        # A device that is there is worth a few rows. A new node is worth asking for only with a full batch.
        usable = len(busy) + waiting // max(self.batch, ROWS_A_WORKER)
        return min(max(wanted, usable), self.most or slots + MOST_BEYOND_THE_CLUSTER)
