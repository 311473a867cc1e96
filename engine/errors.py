"""Errors whose message is meant for the user."""

from __future__ import annotations

from collections.abc import Sequence

from engine.speech import Speech


class EngineError(Exception):
    """Base of every error that names its cause and its remedy."""


class ModelError(EngineError):
    """A model cannot be found, downloaded or read."""


class DeviceError(EngineError):
    """The device or the named acceleration mode cannot be used."""


class MemoryBudgetError(DeviceError):
    """The memory budget does not hold the model and a working batch."""


class RequestError(EngineError, ValueError):
    """A request that this model cannot speak."""


class ClipError(RequestError):
    """A reference clip that cannot be read or is unfit for cloning."""


class SpeechError(EngineError):
    """The model gave no usable take."""

    results: Sequence[Speech | None] = ()
    """From `generate`: each text's speech, with None for those that failed."""
