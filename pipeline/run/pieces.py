"""A row is spoken as one piece, or as several where it is too long for the model."""

from __future__ import annotations

import dataclasses
import threading
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine import Request, Voice
from pipeline.books.cutting import CHARACTERS_PER_SECOND, cut, speech_length
from pipeline.checks import Verdict
from pipeline.run.messages import Task, derive_seed, seed_of

PIECE_LENGTH = 500
"""About half a minute: a row that has to be cut anyway is cut to what the models speak best."""
PIECE_TRIES = 3
GAP_SECONDS = 0.25
FORCED_SPREAD = 0.25

_SECONDS = ("min_seconds", "max_seconds", "duration")


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    pcm: NDArray[np.int16] | None = None
    sample_rate: int | None = None
    verdict: Verdict | None = None
    error_kind: str | None = None
    error: str | None = None
    hopeless: bool = False
    """No other seed would help."""


@dataclass(eq=False)
class Assembly:
    """Gathers one row's pieces from any thread."""

    outcomes: list[Outcome | None]
    left: int
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, number: int, outcome: Outcome) -> Outcome | None:
        """The whole row's outcome, with its last piece."""
        with self.lock:
            self.outcomes[number] = outcome
            self.left -= 1
            if self.left:
                return None
        return _joined([outcome for outcome in self.outcomes if outcome])


@dataclass(eq=False, slots=True)
class Piece:
    task: Task
    text: str
    seed: int
    number: int = 0
    assembly: Assembly | None = None
    tries: int = 1
    spoken_as: Request | None = None

    def request(self, voice: Voice) -> Request:
        style = self.task.style
        options = style.options
        if self.assembly:
            share = len(self.text) / len(self.task.text)
            options = {name: max(0.01, v * share) if name in _SECONDS else v for name, v in options.items()}
        self.spoken_as = Request(
            id=f"{self.task.row_hash:x}.{self.number}",
            text=self.text,
            voice=voice,
            language=style.voice.language,
            instruct=style.voice.instruct,
            seed=self.seed,
            sampling=style.sampling,
            forced_seconds=forced_seconds(self.text, self.seed) if style.forced_length else None,
            **options,
        )
        return self.spoken_as

    def try_again(self) -> bool:
        """One of many pieces gets new seeds by itself, or a long row would rarely have all of them good."""
        if self.assembly is None or self.tries == PIECE_TRIES:
            return False
        self.tries += 1
        self.seed = derive_seed(self.seed, "again")
        return True


def pieces_of(task: Task, run_seed: int) -> list[Piece]:
    seed, limit = seed_of(task, run_seed), task.style.model.max_text
    if speech_length(task.text) <= limit:
        return [Piece(task, task.text, seed)]
    texts = [text for text in cut(task.text, min(limit, PIECE_LENGTH)) if any(map(str.isalnum, text))]
    assembly = Assembly([None] * len(texts), len(texts))
    return [
        Piece(task, text, derive_seed(seed, number), number, assembly) for number, text in enumerate(texts)
    ]


def forced_seconds(text: str, seed: int) -> float:
    """The length that the text suggests, give or take a quarter."""
    spread = 2 * derive_seed(seed, "length") / 2**31 - 1
    return max(0.25, speech_length(text) / CHARACTERS_PER_SECOND * (1 + FORCED_SPREAD * spread))


def _joined(outcomes: list[Outcome]) -> Outcome:
    """The worst piece speaks for the row."""
    number, worst = max(enumerate(outcomes, 1), key=lambda pair: _badness(pair[1]))
    error = worst.error and f"Piece {number} of {len(outcomes)}: {worst.error}"
    if worst.pcm is None or worst.sample_rate is None or worst.verdict is None:
        return Outcome(error_kind=worst.error_kind, error=error, hopeless=worst.hopeless)
    gap = np.zeros(round(GAP_SECONDS * worst.sample_rate), np.int16)
    pcm = np.concatenate([part for o in outcomes if o.pcm is not None for part in (gap, o.pcm)][1:])
    transcripts = [o.verdict.transcript for o in outcomes if o.verdict and o.verdict.transcript]
    verdict = dataclasses.replace(worst.verdict, transcript=" ".join(transcripts) or worst.verdict.transcript)
    return dataclasses.replace(worst, pcm=pcm, verdict=verdict, error=error)


def _badness(outcome: Outcome) -> tuple[bool, bool, float]:
    return outcome.hopeless, outcome.pcm is None, outcome.verdict.worst.score if outcome.verdict else 0.0
