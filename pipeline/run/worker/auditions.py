"""Learns what a voice without a clip sounds like, by having it say a sample text a few times.

The run's own takes would not do: the first would have none to be compared with, nor would a rare voice's.
"""

from __future__ import annotations

import threading
from collections import deque
from concurrent.futures import Future

from engine import Engine, Failure, Request, RequestError, Speech
from engine.catalog import family_named
from engine.takes import derive_seed
from pipeline.books.cutting import speech_length
from pipeline.checks.asr.choice import Guesses
from pipeline.checks.futures import pass_on, then
from pipeline.checks.scores.similarity import Similarity
from pipeline.checks.voiceprint import FEWEST_TAKES, Embedding, Voiceprint
from pipeline.languages.samples import SAMPLE_TEXTS
from pipeline.run.messages import Style
from pipeline.run.worker.pieces import forced_seconds

_SAMPLES = FEWEST_TAKES + 1
"""One may fail. The small models run on a CPU and never stray from a voice, so they make only one."""
_LONG_ENOUGH = 60
"""Characters. Where a row's text stands in for the sample, a shorter one serves until such a row comes."""


class Auditions:
    def __init__(self, scorer: Similarity | None, guesses: Guesses | None) -> None:
        self._scorer, self._guesses = scorer, guesses or Guesses()
        self._voiceprints: dict[tuple[str | None, str | None, bool], Future[Voiceprint | None]] = {}
        self._met: set[tuple[str, str | None, str | None]] = set()
        self._due: deque[Request] = deque()
        self._heard: dict[str, Future[Embedding | None]] = {}
        self._lock = threading.Lock()

    def voiceprint(self, request: Request, style: Style) -> Future[Voiceprint | None] | None:
        """Any thread may ask. None for a voice that has a clip, or that is another at each take."""
        voice, family = request.voice, family_named(style.model.family)
        if not self._scorer or voice.clip or voice.description:
            return None
        if not voice.preset and family.invents_voices(style.model.name):
            return None
        language = self._guesses.language_of(request.text, request.language)
        text = SAMPLE_TEXTS.get(language or "", request.text)
        with self._lock:
            if (key := (voice.preset, language, True)) not in self._voiceprints:
                key = voice.preset, language, speech_length(text) >= _LONG_ENOUGH
            if key not in self._voiceprints:
                count = 1 if family.small else _SAMPLES
                samples = [self._order(request, style, text, number) for number in range(count)]
                self._voiceprints[key] = then(_voiceprint, *samples)
            return self._voiceprints[key]

    def go_before(self, request: Request, style: Style, engine: Engine) -> None:
        """Starts a new voice's samples ahead of its first row. Its takes then need not wait for the queue."""
        voice = request.voice.kind, request.voice.preset, request.language
        if not self._scorer or voice in self._met:
            return
        self._met.add(voice)
        # A row's own text may stand in for the sample only once it has been spoken well.
        if self._guesses.language_of(request.text, request.language) in SAMPLE_TEXTS:
            self.voiceprint(request, style)
            self.feed(engine)

    def feed(self, engine: Engine) -> None:
        """Whatever room the engine has: the takes that wait for these samples may be what fills it."""
        while self._due:
            request = self._due.popleft()
            try:
                engine.add(request)
            except RequestError:
                self._heard.pop(request.id).set_result(None)

    def hear(self, event: Speech | Failure) -> None:
        heard = self._heard.pop(event.id)
        if self._scorer and isinstance(event, Speech) and event.ending != "runaway":
            pass_on(self._scorer.embed(event.pcm, event.sample_rate), heard)
        else:
            heard.set_result(None)

    def _order(self, like: Request, style: Style, text: str, number: int) -> Future[Embedding | None]:
        """The seeds are the same in every worker, and so is the voiceprint."""
        seed = derive_seed("audition", number)
        request = Request(
            id=f"audition.{len(self._voiceprints)}.{number}",
            text=text,
            voice=like.voice,
            language=like.language,
            seed=seed,
            forced_seconds=forced_seconds(text, seed) if style.forced_length else None,
        )
        heard = self._heard[request.id] = Future()
        self._due.append(request)
        return heard


def _voiceprint(*samples: Embedding | None) -> Voiceprint | None:
    return Voiceprint.of_takes((("", sample) for sample in samples), min(len(samples), FEWEST_TAKES))
