"""What an engine gives back."""

from __future__ import annotations

import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

PCM_SCALE = 32767
UNKNOWN_SIZE = 0xFFFF_FFFF
GAP_SECONDS = 0.25
"""Between the pieces of a long row."""

Ending = Literal["end", "length", "runaway"]


def to_pcm(samples: NDArray[np.floating]) -> NDArray[np.int16]:
    return np.rint(np.clip(samples, -1, 1) * PCM_SCALE).astype(np.int16)


def with_gaps(pieces: Sequence[NDArray[np.int16]], rate: int) -> NDArray[np.int16]:
    gap = np.zeros(round(GAP_SECONDS * rate), np.int16)
    return np.concatenate([part for piece in pieces for part in (gap, piece)][1:])


def wav_header(rate: int, size: int = UNKNOWN_SIZE, *, floats: bool = False) -> bytes:
    """For `size` bytes of mono samples: 16-bit integers, or 32-bit floats."""
    code, width = (3, 4) if floats else (1, 2)
    layout = (b"WAVEfmt ", 16, code, 1, rate, width * rate, width, 8 * width)
    return struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", min(36 + size, UNKNOWN_SIZE), *layout, b"data", size)


@dataclass(frozen=True, kw_only=True, eq=False)
class Audio:
    """Mono 16-bit audio that belongs to a request."""

    id: str
    pcm: NDArray[np.int16] = field(repr=False)
    sample_rate: int

    @property
    def samples(self) -> NDArray[np.float32]:
        return self.pcm.astype(np.float32) / np.float32(PCM_SCALE)

    @property
    def duration(self) -> float:
        return len(self.pcm) / self.sample_rate

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.wav`, `.flac`, `.mp3` or `.ogg` file, as the name says."""
        import soundfile

        soundfile.write(path, self.pcm, self.sample_rate)


@dataclass(frozen=True, kw_only=True, eq=False)
class Chunk(Audio):
    """The next piece of a streamed request. Joined, the pieces are its `Speech`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Speech(Audio):
    """A whole take. One that ends with `runaway` hit the automatic cap and must not be used."""

    ending: Ending = "end"
    seed: int = 0
    codes: NDArray[np.int16] | None = field(default=None, repr=False)
    """Frames by codebooks, where the model has codes."""
    pieces: tuple[int, ...] = ()
    """The frames in each part, where the model spoke it in several."""


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A request that was accepted but gave no audio."""

    id: str
    kind: str
    """Stable and machine-readable, such as `not_finite`."""
    message: str


Event = Chunk | Speech | Failure
