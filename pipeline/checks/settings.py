"""Which checks a run makes."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Literal

Level = Literal["none", "signal", "asr"]


@dataclass(frozen=True, kw_only=True)
class CheckSettings:
    level: Level = "signal"
    asr_model: str | None = None
    """A hub name or a folder; None takes the default for each language."""
    fraction: float = 1.0
    """The share of rows to transcribe. The signal check sees them all."""
    words: bool = False
    """Whether a transcribed take's words are timed."""
    advisory: bool = False
    """For random weights: takes are judged and the verdicts recorded, but none is rejected."""

    def transcribes(self, id: str) -> bool:
        """The sample is drawn by id, so that a retake cannot escape the check that rejected its row."""
        if self.level != "asr":
            return False
        draw = int.from_bytes(hashlib.blake2b(id.encode(), digest_size=4).digest())
        return draw < self.fraction * 2**32
