"""What a scorer is: takes in, a column out."""

from __future__ import annotations

from concurrent.futures import Future
from typing import NamedTuple, Protocol

from pipeline.checks.take import Take
from pipeline.checks.verdict import FLAWLESS, Finding

DECIMALS = 3


class Score(NamedTuple):
    value: float | None
    """None where the score does not apply."""
    finding: Finding = FLAWLESS


class Scorer(Protocol):
    def submit(self, take: Take) -> Future[Score]:
        """Any thread may. The score comes later, with its batch."""

    def close(self) -> None:
        """Finishes the takes that were submitted."""
