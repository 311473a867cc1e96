"""Turns the codec's output into a take: joined, levelled and faded."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from engine.omnivoice.silence import Samples, trim_silence

CLIP_RMS = 0.1
"""A quieter clip is raised to this before it is encoded, and its clones are lowered again."""
_PEAK = 0.5
_EDGE_SECONDS = 0.1


def join(pieces: Sequence[Samples], rate: int) -> Samples:
    """Fades each border and puts a short pause in it."""
    edge = int(_EDGE_SECONDS * rate)
    parts = [pieces[0].copy()]
    for piece in pieces[1:]:
        _fade_out(parts[-1], edge)
        parts += [np.zeros(edge, np.float32), piece.copy()]
        _fade_out(parts[-1][::-1], edge)
    return np.concatenate(parts)


def trimmed(samples: Samples, rate: int) -> Samples:
    return trim_silence(samples, rate, pause_ms=500, lead_ms=100, trail_ms=100)


def gain_for(samples: Samples, clip_rms: float | None) -> float:
    """A clone is as loud as its clip; another voice peaks at half of full scale."""
    if clip_rms is not None:
        return min(1.0, clip_rms / CLIP_RMS)
    return _PEAK / max(float(np.abs(samples).max()), 1e-6)


def frame(samples: Samples, rate: int, gain: float) -> Samples:
    """Applies the gain, fades both ends and pads them with silence."""
    edge = int(_EDGE_SECONDS * rate)
    take = np.zeros(len(samples) + 2 * edge, np.float32)
    body = np.multiply(samples, np.float32(gain), out=take[edge:-edge])
    for end in (body, body[::-1]):
        _fade_out(end, min(edge, len(body) // 2))
    return take


def _fade_out(samples: Samples, length: int) -> None:
    length = min(length, len(samples))
    samples[len(samples) - length :] *= np.linspace(1, 0, length, dtype=np.float32)
