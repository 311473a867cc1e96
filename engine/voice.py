"""Who speaks: a preset, a cloned clip or a description."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine.arguments import require_range, require_type
from engine.errors import RequestError

VoiceKind = Literal["default", "preset", "clone", "design"]


@dataclass(frozen=True, eq=False)
class Clip:
    """Mono audio to clone, at any rate."""

    samples: NDArray[np.float32] = field(repr=False)
    sample_rate: int

    @property
    def duration(self) -> float:
        return len(self.samples) / self.sample_rate

    @cached_property
    def digest(self) -> str:
        """Names the contents, so that equal clips are encoded once."""
        digest = hashlib.sha256(f"{self.sample_rate}:".encode())
        digest.update(np.ascontiguousarray(self.samples, dtype=np.float32).data)
        return digest.hexdigest()


@dataclass(frozen=True, kw_only=True)
class Voice:
    """At most one of `preset`, `clip` and `description`; with none, the model's default voice."""

    preset: str | None = None
    clip: Clip | None = None
    transcript: str | None = None
    """What the clip says. With it the clone is made in context; without, from the speaker vector."""
    silence_after: float = 0.5
    """Seconds added to the clip, so that its last sound does not leak into the first word."""
    description: str | None = None

    def __post_init__(self) -> None:
        require_type(str, preset=self.preset, transcript=self.transcript, description=self.description)
        require_type(Clip, clip=self.clip)
        require_range("silence_after", self.silence_after, 0, 10)
        if sum(part is not None for part in (self.preset, self.clip, self.description)) > 1:
            raise RequestError("A voice is a preset, a clip or a description, not several of them.")
        if self.transcript is not None and self.clip is None:
            raise RequestError("A transcript needs the clip that it transcribes.")

    @property
    def kind(self) -> VoiceKind:
        if self.clip is not None:
            return "clone"
        if self.description is not None:
            return "design"
        return "default" if self.preset in (None, "default") else "preset"
