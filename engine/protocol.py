"""The step machine that every model family implements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from engine.info import ModelInfo
from engine.request import Request
from engine.speech import Event
from engine.voice import Clip, Voice

Mode = Literal["graph", "flashinfer", "torch-graph", "torch"]


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    """How one engine is to run, with nothing left on `auto`."""

    device: str = "cpu"
    mode: Mode = "torch"
    precision: str | None = None
    """One of the model's `precisions`; None takes the best that the device has."""
    reproducible: bool = False
    """Whether a request must give the same samples whatever is spoken beside it."""
    gpu_memory: float | None = None
    """The whole budget in GiB; None takes most of what is free."""
    reserved_memory: float = 0.0
    """GiB of the budget to leave to others in the process, such as a speech recogniser."""
    max_batch: int | None = None
    cache_tokens: int | None = None
    """Caps the attention cache, which otherwise takes what the budget leaves."""
    threads: int | None = None
    """CPU threads, for models that run on the CPU."""


@dataclass(frozen=True, kw_only=True)
class Acceleration:
    """The mode that is active, and why no better one is."""

    mode: str
    device_name: str
    reasons: tuple[str, ...] = ()
    precision: str | None = None
    """The number format of a loaded model that has a choice of them."""


@dataclass(frozen=True, kw_only=True)
class Stats:
    """Totals since loading; the difference of two gives an interval's figures."""

    steps: int = 0
    row_steps: int = 0
    """The sum of the steps' batch sizes."""
    requeued: int = 0
    peak_memory: int = 0
    """Bytes of GPU memory."""
    seconds_by_part: dict[str, float] = field(default_factory=dict)


class Engine(Protocol):
    """Not thread-safe: one thread owns an engine."""

    info: ModelInfo
    acceleration: Acceleration

    @property
    def capacity(self) -> int:
        """How many requests to keep in the engine, running or queued, for full speed."""

    @property
    def pending(self) -> int:
        """Requests that were added and have neither ended nor been cancelled."""

    def warm(self, rows: int) -> None:
        """Compiles and captures what a job of this many rows needs. Optional: first use does it too."""

    def add(self, request: Request) -> None:
        """Queues a request, or raises `RequestError`. They start in the order they were added."""

    def cancel(self, id: str) -> None:
        """Drops a request, which gives no further event. An unknown id is ignored."""

    def step(self) -> list[Event]:
        """Does a little work. Each request ends with exactly one `Speech` or `Failure`."""

    def stats(self) -> Stats: ...

    def close(self) -> None:
        """Frees the model and its memory."""


class Coder(Protocol):
    """A family's side of `Codec`, which has checked the arguments."""

    codebooks: int
    codebook_size: int

    def encode(self, clip: Clip) -> NDArray[np.int16]: ...

    def decode(self, pieces: Sequence[NDArray[np.int16]], voice: Voice | None) -> NDArray[np.int16]: ...
