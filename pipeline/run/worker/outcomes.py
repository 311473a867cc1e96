"""What came of speaking a piece, and how a row's pieces are joined and parted again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from engine.speech import GAP_SECONDS as GAP_SECONDS
from engine.speech import Speech, with_gaps
from pipeline.checks import Verdict
from pipeline.checks.rates import Edits
from pipeline.checks.scores.scorer import DECIMALS
from pipeline.languages.word_times import TimedWord, shifted
from pipeline.run.messages import Doubt
from pipeline.store.codes import Codes


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    pcm: NDArray[np.int16] | None = None
    sample_rate: int | None = None
    verdict: Verdict | None = None
    error_kind: str | None = None
    error: str | None = None
    hopeless: bool = False
    """No other seed would help."""
    codes: Sequence[Codes] = ()
    """Of each part that the model spoke by itself."""

    @property
    def badness(self) -> tuple[bool, bool, float]:
        return self.hopeless, self.pcm is None, self.verdict.worst.score if self.verdict else 0.0


def codes_of(speech: Speech) -> Sequence[Codes]:
    return () if speech.codes is None else np.split(speech.codes, list(accumulate(speech.pieces[:-1])))


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """One take, with the verdict of its worst piece."""
    if len(outcomes) == 1:
        return outcomes[0]
    number, worst = max(enumerate(outcomes, 1), key=lambda pair: pair[1].badness)
    error = worst.error and f"Piece {number} of {len(outcomes)}: {worst.error}"
    if worst.pcm is None or worst.sample_rate is None or worst.verdict is None:
        return Outcome(error_kind=worst.error_kind, error=error, hopeless=worst.hopeless)
    pcm = with_gaps([outcome.pcm for outcome in outcomes if outcome.pcm is not None], worst.sample_rate)
    verdicts = [outcome.verdict for outcome in outcomes if outcome.verdict]
    verdict = dataclasses.replace(
        worst.verdict,
        transcript=" ".join(v.transcript for v in verdicts if v.transcript) or worst.verdict.transcript,
        edits=Edits(*map(sum, zip(*(v.edits for v in verdicts), strict=True))),
        words=_timed(outcomes, round(GAP_SECONDS * worst.sample_rate), worst.sample_rate),
        unverified=any(v.unverified for v in verdicts),
        scores={name: _mean(name, outcomes) for name in worst.verdict.scores},
    )
    codes = [part for outcome in outcomes for part in outcome.codes]
    return dataclasses.replace(worst, pcm=pcm, verdict=verdict, error=error, codes=codes)


def _mean(score: str, outcomes: Sequence[Outcome]) -> float | None:
    """Weighed by the pieces' lengths."""
    pairs = [(o.verdict.scores.get(score), len(o.pcm)) for o in outcomes if o.verdict and o.pcm is not None]
    scored = [(value, length) for value, length in pairs if value is not None]
    total = sum(length for _, length in scored)
    return round(sum(value * length for value, length in scored) / total, DECIMALS) if total else None


def _timed(outcomes: Sequence[Outcome], gap: int, sample_rate: int) -> list[TimedWord] | None:
    words, start = [], 0
    for outcome in outcomes:
        if outcome.pcm is None or not (outcome.verdict and outcome.verdict.words):
            return None
        words += shifted(outcome.verdict.words, start / sample_rate)
        start += len(outcome.pcm) + gap
    return words


def parted(doubt: Doubt, pcm: NDArray[np.int16], sample_rate: int) -> list[Outcome]:
    """The pieces that a doubtful take was joined from."""
    outcomes, start = [], 0
    every = doubt.codes or [()] * len(doubt.lengths)
    for length, verdict, codes in zip(doubt.lengths, doubt.verdicts, every, strict=True):
        piece = pcm[start : start + length]
        outcomes.append(Outcome(pcm=piece, sample_rate=sample_rate, verdict=verdict, codes=codes))
        start += length + round(GAP_SECONDS * sample_rate)
    return outcomes


def retaken(first: Sequence[Outcome], again: Mapping[int, Outcome]) -> tuple[Outcome, bool]:
    """The second take of a doubtful row, and whether it is better. If so, it has each piece's better try."""
    better = {number: outcome for number, outcome in again.items() if outcome.badness < first[number].badness}
    return joined([(better or again).get(number, old) for number, old in enumerate(first)]), bool(better)
