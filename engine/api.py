"""Speech from Python, with no Ray."""

from __future__ import annotations

import itertools
import operator
import os
import weakref
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Any, SupportsIndex, TypeGuard, cast, overload

from engine.arguments import require_range, require_type
from engine.catalog import ModelInfo
from engine.errors import EngineError, RequestError, SpeechError
from engine.loading import load
from engine.protocol import Acceleration
from engine.request import Request, Sampling
from engine.speech import Chunk, Event, Speech
from engine.stepper import Stepper
from engine.takes import ATTEMPTS, fault
from engine.voice import Voice


def clone_voice(
    clip: str | os.PathLike[str] | bytes,
    *,
    transcript: str | None = None,
    silence_after: float = Voice.silence_after,
) -> Voice:
    """A voice from a recording (a path, a URL or a file's bytes); `ClipError` if that is unfit."""
    from engine.clips import check_clip, read_clip

    if not isinstance(clip, str | os.PathLike | bytes):
        raise RequestError(f"A clip is a path, a URL or a file's bytes, not {type(clip).__name__}.")
    require_type(str, transcript=transcript)
    name = "the clip" if isinstance(clip, bytes) else os.fspath(clip)
    recording = read_clip(clip, name=name)
    check_clip(recording, transcript, name=name)
    return Voice(clip=recording, transcript=transcript, silence_after=silence_after)


class Model(AbstractContextManager["Model"]):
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
        reproducible: bool = False,
    ) -> None:
        options: dict[str, Any] = {"gpu_memory": gpu_memory, "revision": revision, "precision": precision}
        self._stepper = Stepper(
            lambda: load(model, accel=accel, device=device, reproducible=reproducible, **options)
        )
        self._close = weakref.finalize(self, self._stepper.close)
        self._ids = map(str, itertools.count())
        self.info: ModelInfo = self._stepper.info
        self.acceleration: Acceleration = self._stepper.acceleration

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the model and its memory."""
        self._close()

    @overload
    def generate(self, text: str, **settings: Any) -> Speech: ...  # type: ignore[overload-overlap]

    @overload
    def generate(self, text: Iterable[str], **settings: Any) -> list[Speech]: ...

    def generate(
        self,
        text: str | Iterable[str],
        *,
        voice: Voice | str | Sequence[Voice | str] = "default",
        attempts: int = ATTEMPTS,
        **settings: Any,
    ) -> Speech | list[Speech]:
        """Speaks one text, or many as a batch. Each keyword but `attempts` is one value, or one a text.

        `settings` are fields of `Request`. A take that runs away is made again with another seed. If a text
        fails `attempts` times, the `SpeechError` holds the other texts' speech in `results`.
        """
        many = _is_many(text)
        texts = list(text) if many else [text]
        columns: dict[str, Any] = {"voice": voice, **settings}
        for name, value in columns.items():
            columns[name] = values = list(value) if _is_many(value) else [value] * len(texts)
            if len(values) != len(texts):
                raise RequestError(f"There are {len(texts)} texts but {len(values)} {name.rstrip('s')}s.")
        require_range("attempts", _whole("attempts", attempts), 1)
        requests = []
        for index, (words, *values) in enumerate(zip(texts, *columns.values(), strict=True)):
            try:
                requests.append(self._request(words, None, **dict(zip(columns, values, strict=True))))
            except RequestError as error:
                raise RequestError(f"Text {index}: {error}") if many else error from None
        results = _gathered(self._speak(requests, attempts))
        return results if many else results[0]

    def stream(
        self, text: str, *, voice: Voice | str = "default", chunk_size: int = 4, **settings: Any
    ) -> Generator[Chunk, None, None]:
        """Yields audio every `chunk_size` frames of 80 ms; from OmniVoice and Piper, every sentence.

        The model runs ahead of a slow reader. Closing or dropping the generator frees its place in the batch.
        Audio that was sent cannot be taken back, so a take that runs away ends in `SpeechError`.
        """
        return self._chunks(self._request(text, _whole("chunk_size", chunk_size), voice, **settings))

    def _request(self, text: object, chunk_size: int | None, /, voice: object, **settings: Any) -> Request:
        if not isinstance(text, str):
            raise RequestError(f"A text must be a string, not {type(text).__name__}.")
        voice = Voice(preset=voice.lower()) if isinstance(voice, str) else voice
        if not isinstance(voice, Voice):
            raise RequestError(f"A voice is a preset's name or a Voice, as from clone_voice; not {voice!r}.")
        get = settings.get
        if not isinstance(sampling := get("sampling", Sampling()), Sampling):
            raise RequestError(f"sampling must be a Sampling, not {sampling!r}.")
        require_type(str, language=get("language"), instruct=get("instruct"))
        require_type(bool, non_streaming_mode=get("non_streaming_mode"), greedy=sampling.greedy)
        require_type(int, **{name: getattr(sampling, name) for name in ("top_k", "predictor_top_k", "steps")})
        settings["seed"] = _whole("seed", get("seed", 0))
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
        events: SimpleQueue[Any] = SimpleQueue()
        try:
            # Long texts first, so that the batch does not end on a few of them.
            for request in sorted(requests, key=lambda request: -len(request.text)):
                self._stepper.submit(request, events.put, attempts)
            ends = {event.id: event for event in (events.get() for _ in requests)}
        except BaseException:
            for request in requests:
                self._stepper.cancel(request.id)
            raise
        return [fault(ends[request.id]) or ends[request.id] for request in requests]


def _is_many(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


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
