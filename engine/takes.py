"""What the end of a take means to a caller who wants usable speech."""

from __future__ import annotations

import hashlib

from engine.errors import EngineError, RequestError, SpeechError
from engine.speech import Failure, Speech

ATTEMPTS = 3
REFUSED, STOPPED = "refused", "stopped"
"""Kinds of `Failure`: the engine would not take the request; it was closed, or it broke."""


def fault(event: Speech | Failure) -> EngineError | None:
    """Why a take cannot be used. Only a `SpeechError` may pass with another seed."""
    if isinstance(event, Failure):
        kinds = {REFUSED: RequestError, "unspeakable": RequestError, STOPPED: EngineError}
        return kinds.get(event.kind, SpeechError)(event.message)
    if event.ending == "runaway":
        return SpeechError(f"The model did not stop: it was cut off after {event.duration:.1f} s.")
    return None


def derive_seed(*parts: object) -> int:
    """31 bits, which survive a spreadsheet and JSON. Stored runs depend on every value."""
    return int.from_bytes(hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=4).digest()) >> 1


def next_seed(seed: int) -> int:
    """For the retake of a take that failed with this seed."""
    return derive_seed(seed, "again")
