"""Carries times from one wording to another: from a transcript to the spoken form, and on to the text."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby, pairwise
from typing import TypedDict

import numpy as np
from rapidfuzz.distance import Levenshtein

# Chinese, Japanese, Thai, Lao, Tibetan, Myanmar and Khmer have no spaces.
LETTER_BY_LETTER = (
    "\u3005\u3400-\u9fff\uf900-\ufaff\u3041-\u3096\u30a1-\u30fa\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
)
_WORD = re.compile(rf"[{LETTER_BY_LETTER}]|[^\s—{LETTER_BY_LETTER}]+")
_NO_SOUND = re.compile("['’]")
_ABBREVIATION = re.compile("[b-df-hj-np-tv-xz]{2,4}")
_LETTERS_A_DIGIT = 5
_WORDS_KEPT = 20_000


class TimedWord(TypedDict):
    word: str
    start_s: float
    end_s: float


def written_words(text: str) -> list[str]:
    return _WORD.findall(text)


def retimed(text: str, timed: Sequence[TimedWord]) -> list[TimedWord]:
    """The words of `text`, as they are written there. Where it differs from `timed`, their letters share
    the time of the words that stand in their place."""
    words = written_words(text)
    parts = list(map(_parts, words))
    theirs: list[str] = []
    spans = []
    for word in timed:
        own, span = _parts(word["word"]), (word["start_s"], word["end_s"])
        theirs += own
        spans += _shared(own, [word["word"]], [span]) if len(own) > 1 else [span] * len(own)
    if not spans:
        return []
    found = list(_spans(list(chain.from_iterable(parts)), theirs, spans))
    return [
        {"word": word, "start_s": round(found[first][0], 3), "end_s": round(found[stop - 1][1], 3)}
        for word, (first, stop) in zip(words, pairwise(accumulate(map(len, parts), initial=0)), strict=True)
        if first < stop
    ]


def shifted(words: Sequence[TimedWord], seconds: float) -> list[TimedWord]:
    return [
        {
            "word": w["word"],
            "start_s": round(w["start_s"] + seconds, 3),
            "end_s": round(w["end_s"] + seconds, 3),
        }
        for w in words
    ]


@lru_cache(_WORDS_KEPT)
def _parts(word: str) -> Sequence[str]:
    """`Well-meant,` has two. A sign that is said, such as `&`, is one."""
    word = _NO_SOUND.sub("", unicodedata.normalize("NFKC", word).casefold())
    if word.isalpha():
        return [word]
    return "".join(" " if unicodedata.category(c)[0] == "P" and c not in "&%#@§" else c for c in word).split()


def _spans(
    ours: list[str], theirs: list[str], spans: list[tuple[float, float]]
) -> Iterator[tuple[float, float]]:
    for is_equal, group in groupby(Levenshtein.opcodes(ours, theirs), lambda step: step.tag == "equal"):
        steps = list(group)
        own, first, stop = (
            ours[steps[0].src_start : steps[-1].src_end],
            steps[0].dest_start,
            steps[-1].dest_end,
        )
        if is_equal:
            yield from spans[first:stop]
        elif own and first < stop:
            yield from _shared(own, theirs[first:stop], spans[first:stop])
        elif own:  # Nothing was heard of them, so they get the gap.
            start = spans[first - 1][1] if first else spans[0][0]
            yield from _shared(own, ["gap"], [(start, spans[first][0] if first < len(spans) else start)])


def _shared(
    ours: Sequence[str], theirs: list[str], spans: list[tuple[float, float]]
) -> list[tuple[float, float]]:
    """By their lengths. A border that falls within a letter or two of one of theirs is moved to it."""
    if len(ours) == len(theirs) and not any(c.isdigit() for part in ours for c in part):
        return spans
    marks = [0, *accumulate(map(_length, theirs))]
    borders = [0, *accumulate(map(_length, ours))]
    own = [border * (marks[-1] / borders[-1]) for border in borders]
    # Several of their words for each of ours: no word of theirs is then divided.
    reach = marks[-1] if len(theirs) > len(ours) else 1.5
    for place in range(1, len(ours)):
        above = bisect_left(marks, own[place])
        low, high = marks[above - 1], marks[above]
        nearest = low if own[place] - low <= high - own[place] else high
        if abs(nearest - own[place]) <= reach and own[place - 1] < nearest < own[place + 1]:
            own[place] = nearest
    places = [place for a, b in pairwise(marks) for place in (a + 1e-6, b - 1e-6)]
    times = [time for span in spans for time in span]
    edges = np.interp([at for a, b in pairwise(own) for at in (a + 1e-6, b - 1e-6)], places, times).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


@lru_cache(_WORDS_KEPT)
def _length(part: str) -> int:
    if _ABBREVIATION.fullmatch(part):
        return _LETTERS_A_DIGIT * len(part)
    return len(part) + (_LETTERS_A_DIGIT - 1) * sum(map(str.isdigit, part))
