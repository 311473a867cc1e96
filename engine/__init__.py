"""Text in, samples out. Importing this package does not import torch."""

from engine.errors import ClipError, DeviceError, EngineError, MemoryBudgetError, ModelError, RequestError
from engine.protocol import Acceleration, Engine, EngineOptions, Stats
from engine.request import Request, Sampling
from engine.speech import Chunk, Event, Failure, Speech
from engine.voice import Clip, Voice

__all__ = [
    "Acceleration",
    "Chunk",
    "Clip",
    "ClipError",
    "DeviceError",
    "Engine",
    "EngineError",
    "EngineOptions",
    "Event",
    "Failure",
    "MemoryBudgetError",
    "ModelError",
    "Request",
    "RequestError",
    "Sampling",
    "Speech",
    "Stats",
    "Voice",
]
