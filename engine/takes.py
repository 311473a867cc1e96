"""What the end of a take means to a caller who wants usable speech."""

from __future__ import annotations

from dataclasses import replace

from engine.errors import EngineError, RequestError, SpeechError
from engine.request import Request
from engine.speech import Failure, Speech
from engine.stepper import REFUSED, STOPPED

ATTEMPTS = 3

_SEED_STRIDE = 0x9E3779B97F4A7C15


def fault(event: Speech | Failure) -> EngineError | None:
    """Why a take cannot be used. Only a `SpeechError` may pass with another seed."""
    if isinstance(event, Failure):
        kinds = {REFUSED: RequestError, "unspeakable": RequestError, STOPPED: EngineError}
        return kinds.get(event.kind, SpeechError)(event.message)
    if event.ending == "runaway":
        return SpeechError(f"The model did not stop: it was cut off after {event.duration:.1f} s.")
    return None


def reseeded(request: Request) -> Request:
    """The next attempt. Its seed is far from those that a user would try next, and exact in JSON."""
    return replace(request, seed=(request.seed + _SEED_STRIDE) % 2**53)
