"""A row is spoken as one piece, or as several where it is too long for the model."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

from engine import Request, Voice
from engine.takes import derive_seed, next_seed
from pipeline.books.cutting import CHARACTERS_PER_SECOND, cut, speech_length
from pipeline.run.messages import PIECE_LENGTH, Task, seed_of
from pipeline.run.worker.outcomes import Outcome

PIECE_TRIES = 3
FORCED_SPREAD = 0.25

_SECONDS = ("min_seconds", "max_seconds", "duration")


@dataclass(eq=False)
class Assembly:
    """Gathers the outcomes of one row's pieces, by number, from any thread."""

    expected: int
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, number: int, outcome: Outcome) -> dict[int, Outcome] | None:
        """Gives them all, with the last."""
        with self.lock:
            self.outcomes[number] = outcome
            return self.outcomes if len(self.outcomes) == self.expected else None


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
        """A rejected piece is tried again alone: a long row would rarely have every piece good at once."""
        if self.assembly is None or self.task.doubt or self.tries == PIECE_TRIES:
            return False
        self.tries += 1
        self.seed = next_seed(self.seed)
        return True


def pieces_of(task: Task, run_seed: int) -> list[Piece]:
    """Those to speak: in the retake for a doubt, only the doubtful."""
    seed, limit = seed_of(task, run_seed), task.style.longest_uncut
    if speech_length(task.text) <= limit:
        return [Piece(task, task.text, seed)]
    texts = [text for text in cut(task.text, min(limit, PIECE_LENGTH)) if any(map(str.isalnum, text))]
    if len(texts) < 2:
        return [Piece(task, (texts or [task.text[:limit]])[0], seed)]
    numbers = [n for n in range(len(texts)) if not task.doubt or task.doubt.verdicts[n].doubtful]
    assembly = Assembly(len(numbers))
    return [Piece(task, texts[number], derive_seed(seed, number), number, assembly) for number in numbers]


def forced_seconds(text: str, seed: int) -> float:
    """The length that the text suggests, give or take a quarter."""
    spread = 2 * derive_seed(seed, "length") / 2**31 - 1
    return max(0.25, speech_length(text) / CHARACTERS_PER_SECOND * (1 + FORCED_SPREAD * spread))
