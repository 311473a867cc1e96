"""The kinds of damage. Splices are faded, so that no click gives them away."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from engine.speech import PCM_SCALE, to_pcm
from scripts.damage.takes import Spoken

Pcm = NDArray[np.int16]
Damage = Callable[[Spoken, Spoken, Generator], Pcm]
"""Takes the take to damage, and another row's."""


def _splice(*parts: Pcm) -> Pcm:
    faded = [
        part * np.minimum(np.minimum(np.arange(len(part)), np.arange(len(part))[::-1]) / 200, 1)
        for part in parts
    ]
    return np.concatenate(faded).astype(np.int16)


def _phrase(take: Spoken, rng: Generator) -> tuple[int, int]:
    """Two to four words, neither the first nor the last."""
    count = min(int(rng.integers(2, 5)), len(take.words) - 2)
    first = int(rng.integers(1, len(take.words) - count))
    return take.words[first, 0], take.words[first + count, 0]


def _noise(take: Spoken, length: int, rng: Generator) -> NDArray[np.float64]:
    """As loud as the speech."""
    return rng.normal(0, float(np.std(take.pcm / PCM_SCALE)), length)


def last_word_unsaid(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    """The voice ends the sentence a word early, as if that were all of it."""
    if take.speaker is None:
        pcm, fade = take.pcm[: take.words[-1, 0]].astype(np.float32), take.sample_rate * 3 // 50
        pcm[-fade:] *= np.geomspace(1, 0.01, fade)
        return _splice(pcm.astype(np.int16), np.zeros(take.sample_rate // 20, np.int16))
    return take.speaker.say(re.sub(r"\W+[\w'’]+\W*$", ".", take.text)).pcm


def last_word_cut_and_padded(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    """Only the word's onset is left, and silence follows."""
    return _splice(take.pcm[: take.words[-1, 0]], np.zeros(take.sample_rate // 5, np.int16))


def last_word_cut(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    """The file stops 20 to 60% of the way through the word's sound."""
    start, end = take.words[-1]
    # Piper counts some of the closing silence to the last phoneme.
    level = np.abs(take.pcm[start:end].astype(np.int32))
    end = start + np.flatnonzero(level > level.max() / 10)[-1]
    return take.pcm[: int(start + (end - start) * rng.uniform(0.2, 0.6))]


def phrase_dropped(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    start, end = _phrase(take, rng)
    return _splice(take.pcm[:start], take.pcm[end:])


def phrase_repeated(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    start, end = _phrase(take, rng)
    return _splice(take.pcm[:end], take.pcm[start:])


def another_rows_audio(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    return other.pcm


def noise_throughout(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    return to_pcm((take.pcm / PCM_SCALE + _noise(take, len(take.pcm), rng)) * 0.7)


def noise_for_a_phrase(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    start, end = _phrase(take, rng)
    return _splice(take.pcm[:start], to_pcm(_noise(take, end - start, rng)), take.pcm[end:])


def silence_throughout(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    return rng.integers(-20, 21, len(take.pcm)).astype(np.int16)


def silence_for_a_phrase(take: Spoken, other: Spoken, rng: Generator) -> Pcm:
    start, end = _phrase(take, rng)
    return _splice(take.pcm[:start], np.zeros(end - start, np.int16), take.pcm[end:])


DAMAGES: list[Damage] = [
    last_word_unsaid,
    last_word_cut,
    last_word_cut_and_padded,
    phrase_dropped,
    phrase_repeated,
    another_rows_audio,
    noise_throughout,
    noise_for_a_phrase,
    silence_throughout,
    silence_for_a_phrase,
]
