"""What a check says of a take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.checks.rates import NO_EDITS, Edits
from pipeline.checks.settings import Level
from pipeline.languages.word_times import TimedWord
from pipeline.store.schema import DOUBT as DOUBT
from pipeline.store.schema import UNVERIFIED as UNVERIFIED
from pipeline.store.schema import VERDICT_FIELDS as VERDICT_FIELDS


class Finding(NamedTuple):
    """One measurement as a multiple of its limit: 0 is flawless, and 1 or more is a fault."""

    score: float
    kind: str
    message: str


FLAWLESS = Finding(0.0, "", "")
WORST_SCORE = 100.0


@dataclass(frozen=True, kw_only=True)
class Verdict:
    level: Level
    """The deepest check that was made."""
    worst: Finding = FLAWLESS
    advisory: bool = False
    transcript: str | None = None
    error_rate: float | None = None
    edits: Edits = NO_EDITS
    words: list[TimedWord] | None = None
    asr_model: str | None = None
    unverified: bool = False
    """Its words were to be checked, but the recogniser is too weak in its language."""
    scores: Mapping[str, float | None] = field(default_factory=dict)
    """Those that were asked for, by their columns."""

    @property
    def faulty(self) -> bool:
        return self.worst.score >= 1

    @property
    def rejected(self) -> bool:
        """If so, `worst.kind` and `worst.message` are the attempt's error."""
        return self.faulty and not self.advisory

    @property
    def doubtful(self) -> bool:
        return DOUBT <= self.worst.score < 1 and not self.advisory

    def score_columns(self) -> dict[str, Any]:
        """A score that could not be made does not take the place of an earlier one."""
        return {name: value for name, value in self.scores.items() if value is not None}

    def label_columns(self) -> dict[str, Any]:
        return self.score_columns() | ({} if self.words is None else {"words": self.words})

    def columns(self) -> dict[str, Any]:
        """The values of `VERDICT_FIELDS` and `RATE_FIELDS`, the scores, and `words` if they were timed."""
        return (
            self.label_columns()
            | {
                "check": UNVERIFIED if self.unverified else self.level,
                "check_score": None if self.level == "none" and not self.worst.kind else self.worst.score,
                "check_finding": self.worst.kind or None,
                "transcript": self.transcript,
                "error_rate": self.error_rate,
                "asr_model": self.asr_model,
            }
            | self.edits.rates()
        )
