"""Shortens pauses and trims edges, at the same samples as the makers' pydub calls but without loops."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

_FULL_SCALE = 32768
_SILENT_RMS = 104
"""In 16-bit steps: the first whole number above -50 dBFS."""
_STRIDE_MS = 10


def trim_silence(samples: Samples, rate: int, *, pause_ms: int, lead_ms: int, trail_ms: int) -> Samples:
    """Keeps `pause_ms` on each side of a pause, and `lead_ms` and `trail_ms` at the edges.

    The result is rounded to 16 bits, and is empty if all was silent. `rate` is a multiple of 1,000.
    """
    per_ms = rate // 1000
    whole = np.zeros(round(1000 * (len(samples) / rate)) * per_ms, np.float32)
    whole[: len(samples)] = samples[: len(whole)]
    whole *= _FULL_SCALE
    rows = np.trunc(whole.clip(-_FULL_SCALE, _FULL_SCALE - 1, out=whole), out=whole).reshape(-1, per_ms)
    # float32 sums these exactly near the limit of silence; in loud parts rounding changes nothing.
    power = np.einsum("ij,ij->i", rows, rows).astype(np.float64) / per_ms

    kept = np.flatnonzero(_outside_long_pauses(power, pause_ms))
    kept = kept[max(0, _quiet_start(power[kept]) - lead_ms) :]
    kept = kept[: len(kept) - max(0, _quiet_start(power[kept][::-1]) - trail_ms)]
    return np.divide(rows[kept].ravel(), _FULL_SCALE, dtype=np.float32)


def _is_quiet(power: NDArray[np.float64], starts: NDArray[np.intp], width: int) -> NDArray[np.bool_]:
    total = np.concatenate([[0.0], np.cumsum(power)])
    ends = np.minimum(starts + width, len(power))
    return total[ends] - total[starts] < _SILENT_RMS**2 * (ends - starts)


def _quiet_start(power: NDArray[np.float64]) -> int:
    starts = np.arange(0, len(power), _STRIDE_MS)
    loud = starts[~_is_quiet(power, starts, _STRIDE_MS)]
    return int(loud[0]) if len(loud) else len(power)


def _outside_long_pauses(power: NDArray[np.float64], pause_ms: int) -> NDArray[np.bool_]:
    length = len(power)
    keep = np.ones(length, bool)
    if length < pause_ms:
        return keep
    starts = np.append(np.arange(0, length - pause_ms, _STRIDE_MS), length - pause_ms)
    quiet = starts[_is_quiet(power, starts, pause_ms)]
    if len(quiet):
        for run in np.split(quiet, np.flatnonzero(np.diff(quiet) > pause_ms) + 1):
            start, end = run[0], run[-1] + pause_ms
            keep[start + pause_ms if start else 0 : end - pause_ms if end < length else length] = False
    return keep
