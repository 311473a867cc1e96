"""Does a take stop in the middle of a sound?

How steeply it falls into silence tells nothing: Qwen3-TTS drops from -25 dB straight to none. But a finished
word has been dying away until then, and a cut one has not. So this finds the stop to within 2.5 ms, and
measures the 10 ms before it, in dB against the take's loud frames, less half of their fall from the last 50.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pipeline.checks.levels import FRAMES_PER_SECOND, decibels, frame_power
from pipeline.checks.verdict import DOUBT, Finding

REJECTED_DB = -15.0
DOUBTED_DB = -28.0
MOST_FALL_DB = 12.0
OVER_BACKGROUND_DB, LOUDEST_BACKGROUND_DB = 10.0, -20.0
"""A voice that was cloned from a noisy room ends on that noise, which is no cut."""
STOP_DB = 24.0
"""A fall of so much within 20 ms, and for good, is a stop, whatever silence or hiss follows."""
PADDING_DB = -60.0
"""Under this lies added silence, not a room."""

_SCORES = {DOUBTED_DB - 12: 0.0, DOUBTED_DB: DOUBT, REJECTED_DB: 1.0, 0.0: 3.0}
_SLICES_A_FRAME = 4
_STILL_SOUNDING = 10 ** (-15 / 10)


def cut_ending(pcm: NDArray[np.int16], sample_rate: int, power: NDArray[np.float32], loud: float) -> Finding:
    """`power` is the take's `frame_power`, and `loud` that of its loud frames."""
    size = max(sample_rate // FRAMES_PER_SECOND, 1)
    loudest_from = np.maximum.accumulate(power[::-1])[::-1]
    # Two frames on, since the one in which the sound stops is only partly filled.
    stops = np.flatnonzero(power[:-2] > loudest_from[2:] * 10 ** (STOP_DB / 10))
    last, end = len(power) - 1, len(pcm)
    if len(stops):
        last = int(stops[power[stops].argmax()])
        end -= (len(power) - 2 - last) * size
        slices = frame_power(pcm[end - 2 * size : end], sample_rate // _SLICES_A_FRAME)
        end -= int((slices[::-1] > power[last] * _STILL_SOUNDING).argmax()) * (size // _SLICES_A_FRAME)
    tail = frame_power(pcm[max(end - 6 * size, 0) : max(end, size)], sample_rate)
    heard = np.sort(power[: last + 1])
    heard = heard[heard > loud * 10 ** (PADDING_DB / 10)]
    level = decibels(tail[-1], loud) - min(decibels(tail.max(), tail[-1]), MOST_FALL_DB) / 2
    background = min(heard[len(heard) // 50], loud * 10 ** (LOUDEST_BACKGROUND_DB / 10))
    if decibels(tail[-1], background) < OVER_BACKGROUND_DB:
        level = -np.inf
    score = float(np.interp(level, list(_SCORES), list(_SCORES.values())))
    return Finding(
        score, "cut_off", f"The take {'ends' if score >= 1 else 'may end'} in the middle of a sound."
    )
