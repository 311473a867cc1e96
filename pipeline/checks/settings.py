"""Which checks a run makes."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pipeline.errors import Refusal
from pipeline.settings import suggestion

Level = Literal["none", "signal", "asr"]
SCORES = ("similarity", "quality")


class ScoreSettings(NamedTuple):
    name: str
    model: str | None = None
    """A hub name or a folder; None takes the default."""
    limit: float | None = None
    """The least that a take may score. None takes the model's own, and 0 rejects nothing."""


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
    scores: tuple[ScoreSettings, ...] = ()
    """They are made at any level, and for every take."""

    def transcribes(self, id: str) -> bool:
        """The sample is drawn by id, so that a retake cannot escape the check that rejected its row."""
        if self.level != "asr":
            return False
        draw = int.from_bytes(hashlib.blake2b(id.encode(), digest_size=4).digest())
        return draw < self.fraction * 2**32


def score_names(score: str | None) -> list[str]:
    """Those in a text such as `similarity,quality`."""
    names = {name.strip().lower() for name in (score or "none").split(",")}
    if names != {"none"} and (unknown := sorted(names - set(SCORES))):
        raise Refusal(
            f"score takes {', '.join(SCORES)}, both with a comma between, or none; not {unknown[0]!r}."
            f"{suggestion(unknown[0], SCORES)}"
        )
    return [name for name in SCORES if name in names]


def scores_in(
    settings: Mapping[str, Any], given: Mapping[str, Any] | None = None
) -> tuple[ScoreSettings, ...]:
    """From a run's settings: `score`, and each score's `NAME_model` and `min_NAME`.

    Those that were `given` just now must be for a score that is made.
    """
    names = score_names(settings.get("score"))
    for name in set(SCORES).difference(names):
        for setting in (f"min_{name}", f"{name}_model"):
            if given and given.get(setting) is not None:
                raise Refusal(f"--{setting.replace('_', '-')} needs --score {name}.")
    return tuple(ScoreSettings(n, settings.get(f"{n}_model"), settings.get(f"min_{n}")) for n in names)
