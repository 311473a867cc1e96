"""Piper behind the `Engine` protocol."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice, SynthesisConfig

from engine.errors import ModelError, RequestError
from engine.info import ModelInfo
from engine.piper.noise import SeededSession
from engine.protocol import Acceleration, EngineOptions, Stats
from engine.request import Request
from engine.speech import Chunk, Ending, Event, Failure, Speech, to_pcm

_SENTENCE_GAP_S = 0.15
_PEAK = 0.95
# Time and memory grow with the square of a sentence's length.
_MAX_PHONEMES = 500
# Piper takes text between double brackets for raw phonemes.
_PHONEME_MARKS = re.compile(r"\[\[+|\]\]+")


class PiperEngine:
    """Speaks one sentence a step. Streams take turns; other requests go one after another."""

    capacity = 4

    def __init__(self, model: Path, info: ModelInfo, options: EngineOptions) -> None:
        self.info = info
        self.acceleration = Acceleration(mode="cpu", device_name="CPU")
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_text(encoding="utf-8-sig")))
            self._session = SeededSession(model, options.threads)
        except Exception as error:  # onnx and onnxruntime have no common base.
            raise ModelError(f"Cannot read the Piper voice {model}: {error}") from error
        session: Any = self._session
        self._voice = PiperVoice(session=session, config=config)
        self._speakers = {name.lower(): number for name, number in config.speaker_id_map.items()}
        self._takes: dict[str, tuple[Request, Iterator[list[Event]]]] = {}
        self._steps = 0

    @property
    def pending(self) -> int:
        return len(self._takes)

    def warm(self, rows: int) -> None:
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
        self._session.close()

    def _take(self, request: Request) -> Iterator[list[Event]]:
        """The events of each of a request's steps."""
        rate = self.info.sample_rate
        sentences = self._sentences(request.text)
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
            last = number == len(sentences)
            piece = np.pad(to_pcm(samples), (0, 0 if last else round(_SENTENCE_GAP_S * rate)))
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

    def _sentences(self, text: str) -> list[list[str]]:
        # espeak stops at a NUL, and cannot take half a surrogate pair.
        text = " ".join(re.sub("[\0\ud800-\udfff]", " ", _PHONEME_MARKS.sub(" ", text)).split())
        spoken = (phonemes for phonemes in self._voice.phonemize(text) if any(map(str.isalpha, phonemes)))
        return [part for phonemes in spoken for part in _cut(phonemes)]

    def _speak(
        self, phonemes: list[str], request: Request, noise: np.random.Generator
    ) -> NDArray[np.float32]:
        settings = SynthesisConfig(
            speaker_id=self._speakers.get((request.voice.preset or "").lower()),
            length_scale=self._voice.config.length_scale / (request.speed or 1),
            noise_scale=0 if request.sampling.greedy else None,
            noise_w_scale=0 if request.sampling.greedy else None,
        )
        self._session.noise = noise
        samples = np.array(self._voice.phoneme_ids_to_audio(self._voice.phonemes_to_ids(phonemes), settings))
        # Piper's own normalising takes every sentence to full scale, so that short ones shout.
        return samples * (_PEAK / max(_PEAK, float(np.abs(samples).max())))


def _cut(phonemes: list[str]) -> Iterator[list[str]]:
    """Cuts an over-long sentence at a clause's end, or failing that between words."""
    while len(phonemes) > _MAX_PHONEMES:
        places = range(_MAX_PHONEMES, _MAX_PHONEMES // 4, -1)
        borders = (at for marks in (",;:", " ") for at in places if phonemes[at - 1] in marks)
        border = next(borders, _MAX_PHONEMES)
        yield phonemes[:border]
        phonemes = phonemes[border:]
    yield phonemes
