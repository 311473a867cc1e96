"""Speech from Python, with no Ray."""

from __future__ import annotations

import itertools
import operator
import os
import weakref
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from queue import SimpleQueue
from typing import Self, SupportsIndex, TypedDict, Unpack, cast, overload

from engine.catalog import ModelInfo
from engine.errors import EngineError, RequestError, SpeechError
from engine.loading import load
from engine.protocol import Acceleration
from engine.request import Request, Sampling
from engine.speech import Chunk, Event, Speech
from engine.stepper import Stepper
from engine.takes import ATTEMPTS, fault, reseeded
from engine.voice import Voice


class Settings(TypedDict, total=False):
    """As in `Request`."""

    language: str | None
    instruct: str | None
    seed: int
    sampling: Sampling
    min_seconds: float | None
    max_seconds: float | None
    non_streaming_mode: bool | None
    duration: float | None
    speed: float | None


def clone_voice(
    clip: str | os.PathLike[str] | bytes,
    *,
    transcript: str | None = None,
    silence_after: float = Voice.silence_after,
) -> Voice:
    """A voice from a recording (a path, a URL or a file's bytes); `ClipError` if that is unfit."""
    from engine.clips import check_clip, read_clip

    name = "the clip" if isinstance(clip, bytes) else os.fspath(clip)
    recording = read_clip(clip, name=name)
    check_clip(recording, transcript, name=name)
    return Voice(clip=recording, transcript=transcript, silence_after=silence_after)


class Model:
    """One checkpoint, loaded. Calls from several threads share its batch."""

    def __init__(
        self,
        model: str | os.PathLike[str] | ModelInfo | None = None,
        *,
        accel: str = "auto",
        device: str | None = None,
        gpu_memory: float | None = None,
        revision: str | None = None,
        precision: str | None = None,
    ) -> None:
        self._stepper = Stepper(
            lambda: load(
                model,
                accel=accel,
                device=device,
                gpu_memory=gpu_memory,
                revision=revision,
                precision=precision,
            )
        )
        self._close = weakref.finalize(self, self._stepper.close)
        self._ids = map(str, itertools.count())
        self.info: ModelInfo = self._stepper.info
        self.acceleration: Acceleration = self._stepper.acceleration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model and its memory."""
        self._close()

    @overload
    def generate(  # type: ignore[overload-overlap]
        self, text: str, *, voice: Voice | str = ..., attempts: int = ..., **settings: Unpack[Settings]
    ) -> Speech: ...

    @overload
    def generate(
        self,
        text: Iterable[str],
        *,
        voice: Voice | str | Sequence[Voice | str] = ...,
        attempts: int = ...,
        **settings: Unpack[Settings],
    ) -> list[Speech]: ...

    def generate(
        self,
        text: str | Iterable[str],
        *,
        voice: Voice | str | Sequence[Voice | str] = "default",
        attempts: int = ATTEMPTS,
        **settings: Unpack[Settings],
    ) -> Speech | list[Speech]:
        """Speaks one text, or many as a batch, in one voice or one each.

        A take that runs away is made again with another seed. If a text fails `attempts` times, the
        `SpeechError` holds the other texts' speech in `results`.
        """
        texts = [text] if isinstance(text, str) else list(text)
        voices = (
            [voice] * len(texts) if isinstance(voice, str) or not isinstance(voice, Iterable) else list(voice)
        )
        if len(voices) != len(texts):
            raise RequestError(f"There are {len(texts)} texts but {len(voices)} voices.")
        if attempts < 1:
            raise RequestError(f"attempts must be at least 1, not {attempts}.")
        requests = []
        for index, (words, speaker) in enumerate(zip(texts, voices, strict=True)):
            try:
                requests.append(self._request(words, speaker, None, settings))
            except RequestError as error:
                raise error if isinstance(text, str) else RequestError(f"Text {index}: {error}") from None
        results = _gathered(self._speak(requests, attempts))
        return results[0] if isinstance(text, str) else results

    def stream(
        self, text: str, *, voice: Voice | str = "default", chunk_size: int = 4, **settings: Unpack[Settings]
    ) -> Generator[Chunk, None, None]:
        """Yields audio every `chunk_size` frames of 80 ms; from OmniVoice and Piper, every sentence.

        The model runs ahead of a slow reader. Closing or dropping the generator frees its place in the batch.
        What was heard cannot be made again, so a take that runs away ends in `SpeechError`.
        """
        return self._chunks(self._request(text, voice, _whole("chunk_size", chunk_size), settings))

    def _request(self, text: str, voice: Voice | str, chunk_size: int | None, settings: Settings) -> Request:
        if not isinstance(text, str):
            raise RequestError(f"A text must be a string, not {type(text).__name__}.")
        voice = Voice(preset=voice.lower()) if isinstance(voice, str) else voice
        if not isinstance(voice, Voice):
            raise RequestError(f"A voice is a preset's name or a Voice, as from clone_voice; not {voice!r}.")
        # A value of the wrong type would fail in mid-step, and take the other callers' batch with it.
        if not isinstance(sampling := settings.get("sampling", Sampling()), Sampling):
            raise RequestError(f"sampling must be a Sampling, not {sampling!r}.")
        for name in ("top_k", "predictor_top_k", "steps"):
            if (value := getattr(sampling, name)) is not None:
                _whole(name, value)
        settings = settings | {"seed": _whole("seed", settings.get("seed", 0))}
        request = Request(id=next(self._ids), text=text, voice=voice, chunk_size=chunk_size, **settings)
        self.info.check_settings(request)
        return request

    def _chunks(self, request: Request) -> Generator[Chunk, None, None]:
        events: SimpleQueue[Event] = SimpleQueue()
        try:
            self._stepper.submit(request, events.put)
            while isinstance(event := events.get(), Chunk):
                yield event
        finally:
            self._stepper.cancel(request.id)
        if error := fault(event):
            raise error

    def _speak(self, requests: list[Request], attempts: int) -> list[Speech | EngineError]:
        events: SimpleQueue[Event] = SimpleQueue()
        unfinished = {request.id: request for request in requests}
        outcomes: dict[str, Speech | EngineError] = {}
        takes: Counter[str] = Counter()
        try:
            # Long texts first, so that the batch does not end on a few of them.
            for request in sorted(requests, key=lambda request: -len(request.text)):
                self._stepper.submit(request, events.put)
            while unfinished:
                event = events.get()
                assert not isinstance(event, Chunk)
                takes[event.id] += 1
                error = fault(event)
                if isinstance(error, SpeechError) and takes[event.id] < attempts:
                    unfinished[event.id] = reseeded(unfinished[event.id])
                    self._stepper.submit(unfinished[event.id], events.put)
                else:
                    outcomes[event.id] = error or cast(Speech, event)
                    del unfinished[event.id]
        finally:
            for id in unfinished:
                self._stepper.cancel(id)
        return [outcomes[request.id] for request in requests]


def _whole(name: str, value: SupportsIndex) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise RequestError(f"{name} must be a whole number, not {value!r}.") from None


def _gathered(outcomes: list[Speech | EngineError]) -> list[Speech]:
    errors = [(index, outcome) for index, outcome in enumerate(outcomes) if not isinstance(outcome, Speech)]
    if not errors:
        return cast(list[Speech], outcomes)
    index, first = errors[0]
    if len(outcomes) == 1 and not isinstance(first, SpeechError):
        raise first
    place = f"{len(errors)} of {len(outcomes)} texts failed. Text {index}: " if len(outcomes) > 1 else ""
    error = SpeechError(f"{place}{first}")
    error.results = [outcome if isinstance(outcome, Speech) else None for outcome in outcomes]
    raise error
