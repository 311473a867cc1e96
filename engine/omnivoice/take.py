"""One request on its way through the engine: its rows go in, and their audio comes back in any order."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from engine.omnivoice import finish
from engine.omnivoice.script import FRAME_RATE, Reference, TextPiece
from engine.omnivoice.silence import Samples
from engine.omnivoice.unmasking import unmasked_by_step
from engine.request import Request
from engine.speech import Chunk, Ending, Event, Failure, Speech, to_pcm

Codes = NDArray[np.int16]

_STEPS = 32
_GUIDANCE = 2.0
_POSITION_TEMPERATURE = 5.0
_LOUDEST = 0.99


@dataclass(eq=False, kw_only=True)
class BatchRow:
    """One piece of a take, with all that the model needs to speak it."""

    take: OmniVoiceTake
    index: int
    tokens: list[int]
    reference: Codes | None
    frames: int
    size: int
    """Its tokens in a batch."""
    counts: NDArray[np.int32]
    """The cells to unmask at each step."""
    step: int = 0

    @property
    def steps_left(self) -> int:
        return len(self.counts) - self.step


class OmniVoiceTake:
    def __init__(
        self, request: Request, pieces: list[TextPiece], clip: Reference | None, codebooks: int, rate: int
    ) -> None:
        sampling = request.sampling
        self.request = request
        self.guidance = _GUIDANCE if sampling.guidance is None else sampling.guidance
        self.temperature = 0.0 if sampling.greedy else sampling.temperature or 0.0
        self.position_temperature = 0.0 if sampling.greedy else _POSITION_TEMPERATURE
        self.ended = False

        self._pieces, self._clip, self._codebooks, self._rate = pieces, clip, codebooks, rate
        if request.max_seconds:
            starts = accumulate((piece.frames for piece in pieces[:-1]), initial=0)
            self._pieces = pieces[: sum(start < request.max_seconds * FRAME_RATE for start in starts)]
        self._ending: Ending = "end" if len(self._pieces) == len(pieces) else "length"
        self._handed_out = 0
        self._codes: dict[int, Codes] = {}
        self._audio: dict[int, Samples] = {}
        self._pcm: list[NDArray[np.int16]] = []
        self._gain: float | None = None

    @property
    def largest_row(self) -> int:
        return max(map(self._size, self._pieces))

    def ready_rows(self) -> list[BatchRow]:
        """Rows that can start now. The first goes alone if it sets the voice, or if a listener waits."""
        alone = 0 not in self._codes and (self._clip is None or self.request.chunk_size)
        indices = range(self._handed_out, 1 if alone else len(self._pieces))
        self._handed_out = indices.stop
        return [self._row(index) for index in indices]

    def receive(self, index: int, codes: Codes, audio: Samples) -> list[Event]:
        self._codes[index], self._audio[index] = codes, audio
        events: list[Event] = []
        for samples in self._playable():
            trimmed = finish.trimmed(samples, self._rate)
            if not len(trimmed):
                return [*events, self.fail("silent", "The model gave nothing but silence.")]
            pcm = self._levelled(trimmed)
            self._pcm.append(pcm)
            if self.request.chunk_size and len(pcm):
                events.append(Chunk(id=self.request.id, pcm=pcm, sample_rate=self._rate))
        if len(self._codes) == len(self._pieces):
            events.append(self._speech())
        return events

    def fail(self, kind: str, message: str) -> Failure:
        self.ended = True
        return Failure(id=self.request.id, kind=kind, message=message)

    def _size(self, piece: TextPiece) -> int:
        return len(piece.tokens) + piece.reference_frames + piece.frames * (2 if self.guidance else 1)

    def _row(self, index: int) -> BatchRow:
        piece = self._pieces[index]
        return BatchRow(
            take=self,
            index=index,
            tokens=piece.tokens,
            reference=self._clip.codes if self._clip else self._codes.get(0),
            frames=piece.frames,
            size=self._size(piece),
            counts=unmasked_by_step(piece.frames * self._codebooks, self.request.sampling.steps or _STEPS),
        )

    def _playable(self) -> list[Samples]:
        """A stream's next sentences, or the whole of any other take once it is there."""
        if self.request.chunk_size:
            ready: list[Samples] = []
            while (index := len(self._pcm) + len(ready)) in self._audio:
                ready.append(self._audio.pop(index))
            return ready
        if len(self._audio) < len(self._pieces):
            return []
        return [finish.join([self._audio.pop(index) for index in range(len(self._pieces))], self._rate)]

    def _levelled(self, samples: Samples) -> NDArray[np.int16]:
        if self._gain is None:
            gain = self._gain = finish.gain_for(samples, self._clip.rms if self._clip else None)
        else:
            # A stream keeps its first sentence's gain, unless a louder sentence would clip.
            gain = min(self._gain, _LOUDEST / float(np.abs(samples).max()))
        pcm = to_pcm(finish.frame(samples, self._rate, gain))
        if self.request.max_seconds:
            room = int(self.request.max_seconds * self._rate) - sum(map(len, self._pcm))
            if len(pcm) > room:
                pcm, self._ending = pcm[:room], "length"
        return pcm

    def _speech(self) -> Speech:
        self.ended, codes = True, [self._codes[index] for index in range(len(self._pieces))]
        return Speech(
            id=self.request.id,
            pcm=np.concatenate(self._pcm),
            sample_rate=self._rate,
            ending=self._ending,
            seed=self.request.seed,
            codes=np.concatenate(codes),
            pieces=tuple(map(len, codes)) if codes[1:] else (),
        )
