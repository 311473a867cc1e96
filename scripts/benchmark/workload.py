"""The benchmark's rows and clips. They are made from a seed, so a bare clone has them."""

import random
from dataclasses import dataclass

import numpy as np

from engine import Clip
from pipeline.books.cutting import CHARACTERS_PER_SECOND
from scripts.checkpoints.words import WORDS

ROWS = 8192
SHORTEST, LONGEST = 3.0, 20.0
JITTER = 0.25
VOICES = 16
CLIP_SECONDS = 10.0
_COMMAS_A_WORD = 0.14


@dataclass(frozen=True)
class Line:
    text: str
    seconds: float
    """What the text suggests, give or take a quarter. For peers: a run draws its own in the same way."""


def sentence(seconds: float, chance: random.Random) -> str:
    """Takes that long to read. Each word and mark is one token, which makes about 3.3 a second."""
    text = chance.choice(WORDS).capitalize()
    while len(text) < seconds * CHARACTERS_PER_SECOND - 3:
        text += f"{',' * (chance.random() < _COMMAS_A_WORD)} {chance.choice(WORDS)}"
    return f"{text}."


def lines(count: int = ROWS, seed: int = 0) -> list[Line]:
    """Different texts in no order. Any count covers the lengths evenly, so a small one has the same mix."""
    chance = random.Random(seed)
    lengths = [SHORTEST + (LONGEST - SHORTEST) * (index + 0.5) / count for index in range(count)]
    chance.shuffle(lengths)
    return [
        Line(sentence(seconds, chance), seconds * chance.uniform(1 - JITTER, 1 + JITTER))
        for seconds in lengths
    ]


def clip(seed: int, seconds: float = CLIP_SECONDS, rate: int = 24000) -> tuple[Clip, str]:
    """A buzz with a voice's pitch and rhythm, and a transcript of the right length. It is not speech."""
    chance = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    pitch = chance.uniform(90, 220) * (1 + 0.2 * np.sin(2 * np.pi * chance.uniform(0.3, 0.9) * time))
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    buzz = sum(np.sin(harmonic * phase) * chance.uniform(0.3, 1) / harmonic for harmonic in range(1, 9))
    syllables = np.sin(np.pi * chance.uniform(3, 5) * time) ** 2
    samples = 0.2 * syllables * (buzz + chance.normal(0, 0.1, len(time)))
    return Clip(samples.astype(np.float32), rate), sentence(seconds, random.Random(seed))
