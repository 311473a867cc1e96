"""Noise as a pure function of (seed, step, stream, index), so that no batch or graph can change it."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_MASK = 0xFFFFFFFF
MULTIPLIERS = (0x7FEB352D, 0x2C1B3C6D)
STREAM_STRIDE = 1 << 20
"""Indices within one stream must stay below this."""


def _mix64(value: NDArray[np.uint64]) -> NDArray[np.uint64]:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def noise_keys(seeds: NDArray[np.uint64], steps: NDArray[np.integer]) -> NDArray[np.int32]:
    """[2, rows]: the low and high key of each row's step (SplitMix64)."""
    keys = _mix64(_mix64(seeds) + (steps.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))
    return keys.view(np.int32).reshape(-1, 2).T


def _mix32(value: Tensor) -> Tensor:
    value = ((value ^ (value >> 16)) * MULTIPLIERS[0]) & _MASK
    value = ((value ^ (value >> 15)) * MULTIPLIERS[1]) & _MASK
    return value ^ (value >> 16)


def gumbel(key_low: Tensor, key_high: Tensor, counters: Tensor) -> Tensor:
    """Standard Gumbel noise for broadcast int32 keys and counters (stream * STREAM_STRIDE + index)."""
    bits = _mix32((counters.long() ^ key_low.long()) & _MASK)
    bits = _mix32((bits + key_high.long()) & _MASK)
    uniform = ((bits >> 9).float() + 0.5) / (1 << 23)
    return -torch.log(-torch.log(uniform))
