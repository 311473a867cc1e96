"""Makes one take ready to be joined: trimmed, at the book's loudness, limited and faded."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pipeline.audiobook.ffmpeg import Samples

SILENT_DB = -120.0
MAX_GAIN_DB = 30.0

# Breath and the decay of the last consonant lie under the threshold, so a margin is kept.
_TRIM_BELOW_SPEECH_DB = 35.0
_MARGIN_BEFORE_S, _MARGIN_AFTER_S = 0.03, 0.06
_FADE_IN_S, _FADE_OUT_S = 0.005, 0.02

_LIMITER_BLOCK = 32
_LIMITER_REACH_S = 0.008

# ITU-R BS.1770's shelf and high-pass filters, as (numerator, denominator) at 48 kHz.
_K_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)


def decibels(power: float) -> float:
    return max(10 * math.log10(power), SILENT_DB) if power > 0 else SILENT_DB


def amplitude(level_db: float) -> float:
    return 10 ** (level_db / 20)


def _frames(samples: Samples, size: int) -> Samples:
    return samples[: len(samples) // size * size].reshape(-1, size)


def frame_powers(samples: Samples, size: int) -> Samples:
    """The mean square of each whole frame of `size` samples."""
    frames = _frames(samples, size)
    return np.vecdot(frames, frames) / np.float32(size)


def _frame_size(rate: int) -> int:
    """About 10 ms, as a power of two for the FFT."""
    return 1 << round(math.log2(rate / 100))


@cache
def _k_weights(rate: int, size: int) -> NDArray[np.float64]:
    delay = np.exp(-2j * np.pi * np.minimum(np.fft.rfftfreq(size, 1 / rate), 24_000) / 48_000)
    responses = [np.polyval(top[::-1], delay) / np.polyval(bottom[::-1], delay) for top, bottom in _K_FILTERS]
    return np.abs(np.prod(responses, axis=0)) ** 2


def _k_weighting_db(samples: Samples, rate: int) -> float:
    """How much louder the ear finds this take than its plain power says."""
    size = _frame_size(rate) * 2
    frames = _frames(samples, size)
    if not len(frames):
        return 0.0
    # The average spectrum settles quickly, so some 64 frames stand for a long take.
    spectra = np.fft.rfft(frames[:: max(len(frames) // 64, 1)] * _window(size))
    spectrum = (spectra.real**2 + spectra.imag**2).sum(axis=0, dtype=np.float64)
    return decibels(spectrum @ _k_weights(rate, size)) - decibels(spectrum.sum()) - 0.691


@cache
def _window(size: int) -> Samples:
    return np.hanning(size).astype(np.float32)


def _gated_db(powers: Samples, frames_per_block: int) -> float:
    """BS.1770's gate: the level of the 400 ms blocks that are within 10 dB of the mean."""
    width = min(frames_per_block, len(powers))
    blocks = np.convolve(powers, np.full(width, 1 / width), "valid")
    return decibels(blocks[blocks >= blocks.mean() / 10].mean())


def _speech_frames(powers: Samples, level_db: float) -> tuple[int, int]:
    # In a noisy take the threshold rises above the noise, but never near the speech.
    above_noise = min(decibels(float(powers.min())) + 8, level_db - 25)
    threshold = amplitude(max(level_db - _TRIM_BELOW_SPEECH_DB, above_noise)) ** 2
    loud = np.flatnonzero(powers > threshold)
    return (int(loud[0]), int(loud[-1]) + 1) if len(loud) else (0, len(powers))


def limit(samples: Samples, rate: int, ceiling_db: float) -> None:
    """Turns the gain down smoothly around each peak above the ceiling, in place."""
    ceiling = np.float32(amplitude(ceiling_db))
    over = np.flatnonzero(np.abs(samples) > ceiling)
    if not len(over):
        return
    reach = math.ceil(_LIMITER_REACH_S * rate / _LIMITER_BLOCK)
    blocks = -(-len(samples) // _LIMITER_BLOCK)
    cuts = np.zeros(blocks + 4 * reach + 1, np.float32)
    np.maximum.at(cuts, over // _LIMITER_BLOCK + 2 * reach, 1 - ceiling / np.abs(samples[over]))
    # Widen each reduction before smoothing it, so that it holds at both edges of its block.
    held = cuts[: -2 * reach].copy()
    for shift in range(1, 2 * reach + 1):
        np.maximum(held, cuts[shift : shift + len(held)], out=held)
    edges = np.convolve(held, np.full(2 * reach - 1, 1 / (2 * reach - 1), np.float32), "valid")[1:]

    whole = _frames(samples, _LIMITER_BLOCK)
    touched = np.flatnonzero(edges[: len(whole)] + edges[1 : len(whole) + 1])
    ramp = np.arange(_LIMITER_BLOCK, dtype=np.float32) / _LIMITER_BLOCK
    before, after = edges[touched, None], edges[touched + 1, None]
    whole[touched] *= 1 - before - (after - before) * ramp
    samples[whole.size :] *= 1 - edges[len(whole)]


@cache
def _fade(length: int) -> Samples:
    return (np.sin(np.linspace(0, np.pi / 2, length)) ** 2).astype(np.float32)


def master(samples: Samples, rate: int, *, loudness: float, ceiling_db: float) -> Samples:
    """The take without its silent ends, at `loudness` LUFS, under the ceiling, from and to zero."""
    size = _frame_size(rate)
    if len(samples) < size:
        return np.zeros_like(samples)
    samples = samples - samples.mean()
    powers = frame_powers(samples, size)
    block = round(0.4 * rate / size)
    first, last = _speech_frames(powers, _gated_db(powers, block))
    start = max(first * size - round(_MARGIN_BEFORE_S * rate), 0)
    speech = samples[start : last * size + round(_MARGIN_AFTER_S * rate)]

    measured = _gated_db(powers[first:last], block) + _k_weighting_db(speech, rate)
    speech *= np.float32(amplitude(min(loudness - measured, MAX_GAIN_DB)))
    limit(speech, rate, ceiling_db)

    fade_in, fade_out = (min(round(seconds * rate), len(speech)) for seconds in (_FADE_IN_S, _FADE_OUT_S))
    speech[:fade_in] *= _fade(fade_in)
    speech[-fade_out:] *= _fade(fade_out)[::-1]
    return speech
