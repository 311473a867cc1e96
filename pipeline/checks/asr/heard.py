"""A transcript that can tell when its words were said."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.checks.levels import FRAMES_PER_SECOND, frame_power
from pipeline.languages.word_times import TimedWord, shifted

# In seconds. scripts/evaluate_words.py measures them.
_LAG = 0.015
"""A CTC model writes a word's first letter this long after the word begins."""
_LAST_SOUND = 0.06
"""How long a word goes on after its last letter."""
_SHORTEST_PAUSE = 0.1
_PAUSE_DECIBELS = -35
"""From the loudest frame."""

Timing = Callable[[], list[TimedWord]]


class Heard(str):
    words: Timing
    """It is a call because most runs do not ask."""

    def __new__(cls, text: str, words: Timing) -> Self:
        heard = super().__new__(cls, text)
        heard.words = words
        return heard


def joined(texts: Sequence[str | None], starts: Sequence[float]) -> str:
    """The transcripts of a take's pieces, which begin at `starts`."""
    text, timed = " ".join(filter(None, texts)), [text for text in texts if isinstance(text, Heard)]
    if len(timed) < len(texts):
        return text
    pieces = list(zip(timed, starts, strict=True))
    return Heard(text, lambda: [word for piece, start in pieces for word in shifted(piece.words(), start)])


def words_in(letters: Sequence[str], times: Sequence[float]) -> list[TimedWord]:
    """From what a CTC model writes, and when. Its blanks are empty."""
    words: list[TimedWord] = []
    word, first, last = "", 0.0, 0.0
    for letter, time in zip([*letters, " "], [*times, 0.0], strict=True):
        if not letter:
            continue
        if not letter.isspace():
            if not word:
                first = time - _LAG
            word += letter
            last = time
        elif word:
            if words and first - words[-1]["end_s"] < _SHORTEST_PAUSE:
                words[-1]["end_s"] = first
            words.append({"word": word, "start_s": first, "end_s": last + _LAST_SOUND})
            word = ""
    return words


def without_pauses(words: Sequence[TimedWord], pcm: NDArray[np.int16], sample_rate: int) -> list[TimedWord]:
    """For times that leave no gaps: a word keeps its longer side of each pause that it overlaps."""
    power, size = frame_power(pcm, sample_rate), sample_rate // FRAMES_PER_SECOND
    quiet = power < power.max(initial=0) * 10 ** (_PAUSE_DECIBELS / 10)
    edges = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2)
    stretches = ((edges * size + len(pcm) % size) / sample_rate).tolist()
    pauses = [(first, last) for first, last in stretches if last - first >= _SHORTEST_PAUSE]
    trimmed: list[TimedWord] = []
    for word in words:
        start, end = word["start_s"], word["end_s"]
        for first, last in pauses:
            before, after = first - start, end - last
            if first < end and start < last and max(before, after) > 0:
                start, end = (last, end) if before < after else (start, first)
        trimmed.append({"word": word["word"], "start_s": start, "end_s": end})
    return trimmed


def within(words: Sequence[TimedWord], seconds: float) -> list[TimedWord]:
    """The recogniser heard some silence around the take."""
    end = int(seconds * 1000) / 1000
    return [
        w
        if 0 <= w["start_s"] <= w["end_s"] <= end
        else {
            "word": w["word"],
            "start_s": min(max(w["start_s"], 0), end),
            "end_s": min(max(w["end_s"], 0), end),
        }
        for w in words
    ]
