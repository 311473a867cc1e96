"""Faults that show in the samples and codes, without a recogniser.

This runs on every take beside the engine's thread, so it passes over the samples only to
measure the power of each 10 ms, and works on those few numbers from there.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from engine.speech import PCM_SCALE
from pipeline.checks.ending import cut_ending
from pipeline.checks.levels import FRAMES_PER_SECOND, decibels, frame_power
from pipeline.checks.pace import plausible_seconds
from pipeline.checks.take import Take
from pipeline.checks.verdict import FLAWLESS, WORST_SCORE, Finding

SILENT_DB = -50.0
"""A take whose loudest frame is under this, against full scale, is silent."""
PAUSE_DB = -35.0
"""A frame this far under the loud ones is part of a pause."""
MAX_CLIPPED_SHARE = 0.005
MAX_GAP_SECONDS = 3.0
MIN_RANGE_DB = 16.0
"""Speech rises and falls by much more than this within a second or two; hiss and hum do not."""
MAX_LOOP_SECONDS = 3.0

_CLIPPED = PCM_SCALE - 64


def check_signal(take: Take) -> Finding:
    """The measurement that is nearest to its limit, or furthest past it."""
    power = frame_power(take.pcm, take.sample_rate)
    ranked = np.sort(power)
    if not len(power) or decibels(ranked[-1], PCM_SCALE**2) < SILENT_DB:
        return Finding(WORST_SCORE, "silence", "The take is silent.")
    # Not the very loudest frame, which may be a click, and not a percentile, which a long pause would move.
    loud = float(ranked[-min(5, len(ranked))]) or float(ranked[-1])
    sounding = np.flatnonzero(power > loud * 10 ** (PAUSE_DB / 10))
    worst = max(
        _clipping(take),
        _steady_noise(ranked),
        _long_gap(sounding, len(power)),
        _length(take, (int(sounding[-1] - sounding[0]) + 1) / FRAMES_PER_SECOND),
        _loop(take),
    )
    # Noise and the like stop anywhere, and are the cause.
    if worst.score < 1 and not take.truncated:
        worst = max(worst, cut_ending(take.pcm, take.sample_rate, power, loud))
    return worst._replace(score=min(worst.score, WORST_SCORE))


def _clipping(take: Take) -> Finding:
    pcm = take.pcm
    if pcm.max() < _CLIPPED and pcm.min() > -_CLIPPED:
        return FLAWLESS
    share = int(np.count_nonzero(pcm >= _CLIPPED) + np.count_nonzero(pcm <= -_CLIPPED)) / len(pcm)
    return Finding(share / MAX_CLIPPED_SHARE, "clipping", f"{share:.1%} of the samples are at full scale.")


def _steady_noise(ranked: NDArray[np.float32]) -> Finding:
    if len(ranked) < 1.5 * FRAMES_PER_SECOND:
        return FLAWLESS
    spread = decibels(ranked[-5], ranked[4])
    message = f"The level varies by only {spread:.0f} dB, as noise does."
    return Finding(MIN_RANGE_DB / max(spread, 0.1), "noise", message)


def _long_gap(sounding: NDArray[np.intp], frames: int) -> Finding:
    inner = int((sounding[1:] - sounding[:-1]).max(initial=1)) - 1
    seconds = max(inner, int(sounding[0]), frames - 1 - int(sounding[-1])) / FRAMES_PER_SECOND
    return Finding(seconds / MAX_GAP_SECONDS, "long_gap", f"Nothing is said for {seconds:.1f} s.")


def _length(take: Take, seconds: float) -> Finding:
    if take.timed:
        return FLAWLESS
    shortest, longest = (bound / take.speed for bound in plausible_seconds(take.text))
    if not take.truncated and shortest / seconds > seconds / longest:
        message = f"The speech lasts {seconds:.1f} s, and the text needs at least {shortest:.1f} s."
        return Finding(shortest / seconds, "too_short", message)
    message = f"The speech lasts {seconds:.1f} s, and the text needs at most {longest:.1f} s."
    return Finding(seconds / longest, "too_long", message)


def _loop(take: Take) -> Finding:
    """Finds the longest stretch in which the first codebook repeats itself, at any period."""
    if take.codes is None or len(take.codes) < 2:
        return FLAWLESS
    codes = take.codes[:, 0].tolist()
    frame_seconds = take.duration / len(codes)
    triples = list(zip(codes, codes[1:], codes[2:], strict=False))
    if (len(codes) - len(set(triples))) * frame_seconds < MAX_LOOP_SECONDS:
        return FLAWLESS
    first = take.codes[:, 0]
    longest = 0
    for period in range(1, min(len(codes) // 2, int(10 / frame_seconds)) + 1):
        changes = np.flatnonzero(first[period:] != first[:-period])
        run = int(np.diff(changes, prepend=-1, append=len(codes) - period).max()) - 1
        if run >= period:
            longest = max(longest, run)
    seconds = longest * frame_seconds
    return Finding(seconds / MAX_LOOP_SECONDS, "loop", f"The codes repeat themselves for {seconds:.1f} s.")
