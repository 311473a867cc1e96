"""A take's level over time."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

FRAMES_PER_SECOND = 100


def frame_power(pcm: NDArray[np.int16], sample_rate: int) -> NDArray[np.float32]:
    """Mean squares of frames that are aligned to the end, where a cut would be."""
    size = max(sample_rate // FRAMES_PER_SECOND, 1)
    frames = pcm[len(pcm) % size :].reshape(-1, size).astype(np.float32)
    return np.vecdot(frames, frames) / np.float32(size)


def decibels(power: float, reference: float) -> float:
    return 10 * math.log10((float(power) + 1e-3) / (float(reference) + 1e-3))
