"""The engine of a model that speaks a whole sentence at once, on the CPU, from espeak's phonemes."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from engine.errors import RequestError
from engine.info import ModelInfo
from engine.protocol import Acceleration, Stats
from engine.request import Request
from engine.speech import Chunk, Ending, Event, Failure, Speech, to_pcm

_PEAK = 0.95
# Piper takes text between double brackets for raw phonemes.
_PHONEME_MARKS = re.compile(r"\[\[+|\]\]+")


class SentenceEngine(ABC):
    """Speaks one sentence a step. Streams take turns; other requests go one after another."""

    capacity = 4
    sentence_gap: float
    """Seconds."""

    def __init__(self, info: ModelInfo) -> None:
        self.info = info
        self.acceleration = Acceleration(mode="cpu", device_name="CPU")
        self._takes: dict[str, tuple[Request, Iterator[list[Event]]]] = {}
        self._steps = 0

    @abstractmethod
    def _sentences(self, request: Request) -> list[list[str]]:
        """The phonemes of each."""

    @abstractmethod
    def _speak(
        self, phonemes: list[str], request: Request, noise: np.random.Generator
    ) -> NDArray[np.float32]:
        """One sentence."""

    @property
    def pending(self) -> int:
        return len(self._takes)

    def warm(self, rows: int) -> None:  # noqa: B027
        """There is nothing to compile."""

    def add(self, request: Request) -> None:
        self.info.check(request)
        if request.id in self._takes:
            raise RequestError(f"The engine already holds a request with the id {request.id!r}.")
        self._takes[request.id] = request, self._take(request)

    def cancel(self, id: str) -> None:
        self._takes.pop(id, None)

    def step(self) -> list[Event]:
        if not self._takes:
            return []
        self._steps += 1
        request, take = next(iter(self._takes.values()))
        events = next(take)
        if events and not isinstance(events[-1], Chunk):
            del self._takes[request.id]
        elif request.chunk_size:
            self._takes[request.id] = self._takes.pop(request.id)
        return events

    def stats(self) -> Stats:
        return Stats(steps=self._steps, row_steps=self._steps)

    def close(self) -> None:
        self._takes.clear()

    def _take(self, request: Request) -> Iterator[list[Event]]:
        """The events of each of a request's steps."""
        rate = self.info.sample_rate
        sentences = self._sentences(request)
        if not sentences:
            yield [Failure(id=request.id, kind="unspeakable", message="The text has nothing to pronounce.")]
            return
        room = None if request.max_seconds is None else round(request.max_seconds * rate)
        noise = np.random.default_rng(request.seed % 2**64)
        pieces: list[NDArray[np.int16]] = []
        for number, phonemes in enumerate(sentences, 1):
            samples = self._speak(phonemes, request, noise)
            if not np.isfinite(samples).all():
                yield [Failure(id=request.id, kind="not_finite", message="The samples are not finite.")]
                return
            # Only down: taking every sentence to full scale makes the short ones shout.
            samples = samples * (_PEAK / max(_PEAK, float(np.abs(samples).max())))
            last = number == len(sentences)
            piece = np.pad(to_pcm(samples), (0, 0 if last else round(self.sentence_gap * rate)))
            ending: Ending | None = "end" if last else None
            if room is not None:
                if len(piece) >= room:
                    piece, ending = piece[:room], "length"
                room -= len(piece)
            pieces.append(piece)
            events: list[Event] = (
                [Chunk(id=request.id, pcm=piece, sample_rate=rate)] if request.chunk_size else []
            )
            if ending:
                pcm = np.concatenate(pieces)
                events.append(
                    Speech(id=request.id, pcm=pcm, sample_rate=rate, ending=ending, seed=request.seed)
                )
            yield events


def for_espeak(text: str) -> str:
    """It stops at a NUL, and cannot take half a surrogate pair."""
    return " ".join(re.sub("[\0\ud800-\udfff]", " ", _PHONEME_MARKS.sub(" ", text)).split())


def cut(phonemes: list[str], most: int) -> Iterator[list[str]]:
    """Cuts an over-long sentence at a clause's end, or failing that between words."""
    while len(phonemes) > most:
        places = range(most, most // 4, -1)
        borders = (at for marks in (",;:—", " ") for at in places if phonemes[at - 1] in marks)
        border = next(borders, most)
        yield phonemes[:border]
        phonemes = phonemes[border:]
    yield phonemes
