"""Decodes an encoded chapter and measures what a listener or a shop would get."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.audiobook import ffmpeg
from pipeline.audiobook.ffmpeg import Samples
from pipeline.audiobook.mastering import amplitude, decibels, frame_powers
from pipeline.audiobook.presets import Limit, Preset

Span = tuple[int, int]
"""A first sample, and the one after the last."""

_FRAMES_A_SECOND = 50
_ROOM_DB = -50
# With less speech than this, a chapter may hold no moment between words.
_SPEECH_FOR_NOISE_S = 10


@dataclass(frozen=True, kw_only=True)
class Measurement:
    samples: int
    length_error_ms: float
    rms_db: float
    speech_db: float
    peak_db: float
    noise_db: float
    head_s: float
    tail_s: float
    minutes: float
    rate_khz: float
    constant_kbps: float
    """0 where the bit rate is not constant, or no limit asks for it."""


@dataclass(frozen=True)
class LimitCheck:
    limit: Limit
    value: float

    @property
    def passed(self) -> bool:
        return self.limit.low <= self.value <= self.limit.high


def judge(measurement: Measurement, limits: Sequence[Limit]) -> Iterator[LimitCheck]:
    for limit in limits:
        yield LimitCheck(limit, getattr(measurement, limit.quantity))


def _inside(powers: Samples, spans: Sequence[Span], size: int) -> Samples:
    """The frames of the takes, without those that the fades touch."""
    inside = np.zeros(len(powers), bool)
    for start, end in spans:
        inside[start // size + 2 : max(end // size - 2, 0)] = True
    return powers[inside]


def _noise_db(powers: Samples, speech: Samples) -> float:
    """The quietest half second, as shops measure it, or the quietest moment within the takes if higher.

    The pauses are our own, so the first alone would pass a voice with any amount of hiss.
    """
    width = min(_FRAMES_A_SECOND // 2, len(powers))
    floor = float(np.convolve(powers, np.full(width, 1 / width), "valid").min())
    if len(speech) >= _SPEECH_FOR_NOISE_S * _FRAMES_A_SECOND:
        floor = max(floor, float(speech.min()))
    return decibels(floor)


def measure(path: Path, preset: Preset, *, spans: Sequence[Span], expected_samples: int) -> Measurement:
    rate, kbps = preset.rate, 0.0
    if any(limit.quantity == "constant_kbps" for limit in preset.limits):
        [stream] = ffmpeg.probe(path)["streams"]
        with path.open("rb") as file:
            is_constant = b"Info" in file.read(64)  # The first frame says `Xing` where the rate varies.
        rate, kbps = int(stream["sample_rate"]), round(int(stream["bit_rate"]) / 1000) * is_constant

    size = rate // _FRAMES_A_SECOND
    samples, peak, parts = 0, 0.0, []
    for block in ffmpeg.decode(path, preset.codec, size * 128):
        samples += len(block)
        peak = max(peak, float(block.max()), -float(block.min()))
        parts.append(frame_powers(block, size))
    if samples < size:
        raise ffmpeg.EncodingError(f"{path} holds no audio.")
    powers = np.concatenate(parts)
    speech = _inside(powers, spans, size)
    sound = np.flatnonzero(powers > amplitude(_ROOM_DB) ** 2)
    first, last = (int(sound[0]), int(sound[-1])) if len(sound) else (len(powers), -1)
    return Measurement(
        samples=samples,
        length_error_ms=(samples - expected_samples) * 1000 / rate,
        rms_db=decibels(powers.mean(dtype=np.float64)),
        speech_db=decibels(speech.mean(dtype=np.float64) if len(speech) else 0),
        peak_db=decibels(peak**2),
        noise_db=_noise_db(powers, speech),
        head_s=(first + 1) * size / rate,
        tail_s=(samples - (last + 1) * size) / rate,
        minutes=samples / rate / 60,
        rate_khz=rate / 1000,
        constant_kbps=kbps,
    )
