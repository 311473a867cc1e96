"""Gathers takes into batches of one length, and keeps a recogniser busy with them."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.checks.arrivals import arrivals
from pipeline.checks.asr.heard import joined
from pipeline.checks.levels import FRAMES_PER_SECOND, frame_power

if TYPE_CHECKING:
    from pipeline.checks.asr.recogniser import Recogniser, Transcripts

_LEAD_SECONDS, _TAIL_SECONDS = 0.25, 0.2
"""Silence around a take, without which recognisers drop a short first word, or the end of the last."""
_BATCHES_IN_FLIGHT = 3


class _Shape(NamedTuple):
    seconds: int
    sample_rate: int


@dataclass(eq=False)
class _Request:
    """A take, which is several pieces if it is longer than the recogniser can read."""

    texts: list[str | None]
    future: Future[str]
    starts: list[float]
    """Where in the take each piece begins, with the silence before it."""


class _Part(NamedTuple):
    pcm: NDArray[np.int16]
    language: str | None
    request: _Request
    position: int
    due: float


class Transcriber:
    """One thread starts batches and another collects them, so the GPU does not wait for Python."""

    def __init__(self, recogniser: Recogniser, *, patience: float = 1.0) -> None:
        """`patience` is how many seconds a take waits for others to fill its batch."""
        self.recogniser = recogniser
        self._patience = patience
        self._arrivals: queue.SimpleQueue[tuple[_Shape, _Part] | None] = queue.SimpleQueue()
        self._waiting: dict[_Shape, list[_Part]] = defaultdict(list)
        self._in_flight: deque[Future[None]] = deque()
        self._collector = ThreadPoolExecutor(1, thread_name_prefix="transcripts")
        self._starter = threading.Thread(target=self._start_batches, name="recogniser", daemon=True)
        self._starter.start()

    def submit(
        self, pcm: NDArray[np.int16], sample_rate: int, language: str | None, text: str = ""
    ) -> Future[str]:
        """The `text` only tells how long the transcript may be."""
        lengths = self.recogniser.lengths
        lead, tail = (math.ceil(seconds * sample_rate) for seconds in (_LEAD_SECONDS, _TAIL_SECONDS))
        longest = min(self.recogniser.longest_piece(text, len(pcm) / sample_rate), lengths[-1])
        parts = split_at_pauses(pcm, sample_rate, int(longest * sample_rate) - lead - tail)
        pieces = [np.concatenate([np.zeros(lead, np.int16), part]) for part in parts]
        starts = [(start - lead) / sample_rate for start in accumulate(map(len, parts[:-1]), initial=0)]
        request = _Request([None] * len(pieces), Future(), starts)
        due = time.monotonic() + self._patience
        for position, piece in enumerate(pieces):
            seconds = next(length for length in lengths if len(piece) + tail <= length * sample_rate)
            self._arrivals.put((_Shape(seconds, sample_rate), _Part(piece, language, request, position, due)))
        return request.future

    def close(self) -> None:
        """Finishes all that was submitted."""
        self._arrivals.put(None)
        self._starter.join()
        self._collector.shutdown()

    def _start_batches(self) -> None:
        for shape, piece in arrivals(self._arrivals, self._deadlines, self._start_due):
            self._waiting[shape].append(piece)
            if len(self._waiting[shape]) >= self.recogniser.batch_sizes(shape.seconds)[0]:
                self._start(shape, self._waiting.pop(shape))
                # By the time of arrival, not the clock: under a backlog, batches must still fill.
                self._start_due(piece.due - self._patience)

    def _deadlines(self) -> list[float]:
        return [pieces[0].due for pieces in self._waiting.values() if pieces]

    def _start_due(self, now: float) -> None:
        for shape, pieces in self._waiting.items():
            rows = self.recogniser.batch_sizes(shape.seconds)[1]
            while pieces and pieces[0].due <= now:
                self._start(shape, pieces[:rows])
                del pieces[:rows]

    def _start(self, shape: _Shape, pieces: list[_Part]) -> None:
        if len(self._in_flight) == _BATCHES_IN_FLIGHT:
            self._in_flight.popleft().result()
        try:
            clips, languages = [piece.pcm for piece in pieces], [piece.language for piece in pieces]
            transcripts = self.recogniser.start(clips, **shape._asdict(), language=languages)
        except Exception as error:
            self._in_flight.append(self._collector.submit(_fail, pieces, error))
        else:
            self._in_flight.append(self._collector.submit(_collect, pieces, transcripts))


def _collect(pieces: list[_Part], transcripts: Transcripts) -> None:
    try:
        texts = transcripts()
    except Exception as error:
        _fail(pieces, error)
        return
    for (_, _, request, position, _), text in zip(pieces, texts, strict=True):
        request.texts[position] = text
        if None not in request.texts:
            request.future.set_result(joined(request.texts, request.starts))


def _fail(pieces: list[_Part], error: Exception) -> None:
    for piece in pieces:
        if not piece.request.future.done():
            piece.request.future.set_exception(error)


def split_at_pauses(pcm: NDArray[np.int16], sample_rate: int, limit: int) -> list[NDArray[np.int16]]:
    """Pieces of at most `limit` samples, each cut in the quietest fifth of a second of its second half."""
    pieces = []
    while len(pcm) > limit:
        power = frame_power(pcm[limit // 2 : limit], sample_rate)
        levels = np.convolve(power, np.ones(FRAMES_PER_SECOND // 5), mode="valid")
        frames_after = len(power) - int(levels.argmin()) - FRAMES_PER_SECOND // 10
        cut = limit - frames_after * (sample_rate // FRAMES_PER_SECOND)
        pieces.append(pcm[:cut])
        pcm = pcm[cut:]
    return [*pieces, pcm]
