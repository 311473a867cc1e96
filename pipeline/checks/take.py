"""What a check is shown."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine import Request, Speech
from engine.voice import Clip
from pipeline.checks.voiceprint import Voiceprint


@dataclass(frozen=True, kw_only=True, eq=False)
class Take:
    """Mono audio, and the text that it should say."""

    id: str
    text: str
    pcm: NDArray[np.int16] = field(repr=False)
    sample_rate: int
    language: str | None = None
    codes: NDArray[np.int16] | None = field(default=None, repr=False)
    speed: float = 1.0
    timed: bool = False
    """The user chose the length, so it says nothing about the take."""
    truncated: bool = False
    """The user's own limit stopped it, so the end of the text may be missing."""
    voice: Clip | Future[Voiceprint | None] | None = field(default=None, repr=False)
    """What it should sound like: its clip, or the voice's other takes."""
    instructed: bool = False
    """Its row asked for a manner of speaking."""

    @classmethod
    def of(
        cls, request: Request, speech: Speech, *, id: str, voiceprint: Future[Voiceprint | None] | None = None
    ) -> Take:
        """`id` is the row's, which is the same for all its attempts."""
        return cls(
            id=id,
            text=request.text,
            pcm=speech.pcm,
            sample_rate=speech.sample_rate,
            language=request.language,
            codes=speech.codes,
            speed=request.speed or 1.0,
            timed=bool(request.duration or request.min_seconds),
            truncated=speech.ending == "length",
            voice=request.voice.clip or voiceprint,
            instructed=bool(request.instruct),
        )

    @property
    def duration(self) -> float:
        return len(self.pcm) / self.sample_rate
