"""Text in, samples out. Importing this package does not import torch."""

from engine import moved  # noqa: F401 (installs its import hook)
from engine.accel import acceleration
from engine.api import Model, clone_voice
from engine.codec import Codec
from engine.errors import (
    ClipError,
    DeviceError,
    EngineError,
    MemoryBudgetError,
    ModelError,
    RequestError,
    SpeechError,
)
from engine.loading import load
from engine.protocol import Acceleration, Engine, EngineOptions, Stats
from engine.request import Request, Sampling
from engine.speech import Chunk, Event, Failure, Speech
from engine.voice import Clip, Voice

__all__ = [
    "Acceleration",
    "Chunk",
    "Clip",
    "ClipError",
    "Codec",
    "DeviceError",
    "Engine",
    "EngineError",
    "EngineOptions",
    "Event",
    "Failure",
    "MemoryBudgetError",
    "Model",
    "ModelError",
    "Request",
    "RequestError",
    "Sampling",
    "Speech",
    "SpeechError",
    "Stats",
    "Voice",
    "acceleration",
    "clone_voice",
    "load",
]
