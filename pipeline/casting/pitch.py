"""Tells a woman's voice from a man's by its pitch."""

from __future__ import annotations

import numpy as np
import soxr

from engine import Clip

_RATE, _FRAME = 8000, 400
_LOWEST, _HIGHEST = 65, 400
_MEN_BELOW, _WOMEN_ABOVE = 150, 170
"""In Hz. Between the two, either may be speaking."""


def gender_of(clip: Clip) -> str | None:
    pitch = median_pitch(clip)
    return None if pitch is None or _MEN_BELOW <= pitch <= _WOMEN_ABOVE else ("male", "female")[pitch > 160]


def median_pitch(clip: Clip) -> float | None:
    """Of the frames that repeat themselves, by autocorrelation."""
    samples = soxr.resample(clip.samples, clip.sample_rate, _RATE)
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    frames = frames - frames.mean(1, keepdims=True)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * _FRAME)) ** 2)
    energy, at_lags = likeness[:, 0], likeness[:, _RATE // _HIGHEST : _RATE // _LOWEST]
    is_voiced = (at_lags.max(1) > 0.5 * energy) & (energy > 0.02 * energy.max(initial=0))
    lags = at_lags.argmax(1)[is_voiced] + _RATE // _HIGHEST
    return float(_RATE / np.median(lags)) if len(lags) else None
