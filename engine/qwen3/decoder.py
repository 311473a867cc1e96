"""The host's side of decoding: which takes hold the codec's lanes, and where their samples go.

A take that is not streamed comes here only once it has ended. So the codec needs state for a few lanes
rather than for every row of the talker's batch, and its calls are always full.
"""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine.ops.plain import NOT_FINITE
from engine.ops.transfer import Download
from engine.qwen3.chunks import ChunkRunner, LaneFrames
from engine.qwen3.config import Config
from engine.qwen3.prompt import Codes
from engine.qwen3.sizing import CHUNK, Sizes
from engine.qwen3.take import Qwen3Take
from engine.speech import Chunk, Event, Failure, Speech

_CALLS_IN_FLIGHT = 6
# Steps that ended takes wait for enough others to fill a call.
_PATIENCE = 32


@dataclass(eq=False)
class _Output:
    take: Qwen3Take
    reference: Codes
    """The clip's frames, which only prepare the state."""
    lane: int | None = None
    sent: int = 0
    """Frames given to the codec, the clip's included."""
    received: int = 0
    streamed: int = 0
    pcm: NDArray[np.int16] = field(default_factory=lambda: np.empty(0, np.int16))
    """The samples of the frames received, and room for more."""

    def receive(self, piece: NDArray[np.int16], frames: int, frame_samples: int) -> None:
        start, end = self.received * frame_samples, (self.received + frames) * frame_samples
        if end > len(self.pcm):
            size = len(self.take.codes) * frame_samples if self.take.ending else 2 * end
            before, self.pcm = self.pcm, np.empty(size, np.int16)
            self.pcm[:start] = before[:start]
        # NumPy's own copy would give up the GIL, and wait longer to get it back than the copy takes.
        self.pcm.data[start:end] = piece.data[: end - start]
        self.received += frames

    @property
    def unsent(self) -> Codes:
        """Stops at the clip's last frame, so that the codec's state after the clip can be kept."""
        if self.sent < len(self.reference):
            return self.reference[self.sent :]
        return self.take.codes[self.sent - len(self.reference) :]

    @property
    def voice_key(self) -> Hashable:
        return self.reference.tobytes()


@dataclass(frozen=True)
class _Flight:
    rows: list[tuple[_Output, int]]
    """With the number of frames to keep."""
    pcm: Download


class Decoder:
    def __init__(self, runner: ChunkRunner, config: Config, sizes: Sizes) -> None:
        self._runner, self._config, self._sizes = runner, config, sizes
        self._full_call = max(1, sizes.codec_frames // CHUNK)
        self._outputs: dict[Qwen3Take, _Output] = {}
        self._queue: deque[_Output] = deque()
        self._ready: dict[_Output, None] = {}
        """In order of arrival, the outputs that have a lane and frames to send."""
        self._free_lanes = list(range(sizes.lanes))
        self._kept: OrderedDict[Hashable, int] = OrderedDict()
        self._flights: deque[_Flight] = deque()
        self._events: list[Event] = []
        self._waited = 0

    def feed(self, take: Qwen3Take) -> None:
        """Tells the decoder that a take has more frames, or has ended."""
        output = self._outputs.get(take)
        if output is None:
            reference = take.codes[:0] if take.clip is None or take.clip.codes is None else take.clip.codes
            output = self._outputs[take] = _Output(take, reference)
            (self._queue.appendleft if take.request.chunk_size else self._queue.append)(output)
        elif output.lane is not None and len(output.unsent):
            self._ready[output] = None
        else:
            self._deliver(output)

    def drop(self, take: Qwen3Take) -> None:
        if (output := self._outputs.pop(take, None)) is None:
            return
        self._ready.pop(output, None)
        if output in self._queue:
            self._queue.remove(output)
        self._free_lane(output)

    def step(self, *, talker_idle: bool) -> list[Event]:
        self._receive()
        self._assign_lanes()
        self._waited = self._waited + 1 if self._ready else 0
        hurry = talker_idle or self._waited > _PATIENCE
        while self._ready and len(self._flights) < _CALLS_IN_FLIGHT:
            if len(self._ready) >= self._full_call:
                self._waited = 0
            elif not (hurry or any(output.take.request.chunk_size for output in self._ready)):
                break
            self._launch()
            self._assign_lanes()
        if talker_idle and self._flights and not self._events:
            self._flights[0].pcm.wait()
        self._receive()
        events, self._events = self._events, []
        return events

    def _assign_lanes(self) -> None:
        while self._queue and self._free_lanes:
            if len(self._ready) >= self._full_call and not self._queue[0].take.request.chunk_size:
                return
            output = self._queue.popleft()
            output.lane = self._free_lanes.pop()
            if len(output.reference) and (key := output.voice_key) in self._kept:
                self._kept.move_to_end(key)
                self._runner.copy_state(self._kept[key], output.lane)
                output.sent = len(output.reference)
            self._ready[output] = None

    def _launch(self) -> None:
        outputs = list(self._ready)
        batch, length = self._runner.shape_for(len(outputs), max(len(output.unsent) for output in outputs))
        outputs = outputs[:batch]
        pieces = [LaneFrames(output.lane or 0, output.sent, output.unsent[:length]) for output in outputs]
        pcm = self._runner.launch(pieces, batch, length)
        rows = []
        for output, piece in zip(outputs, pieces, strict=True):
            output.sent += len(piece.codes)
            rows.append((output, len(piece.codes) if output.sent > len(output.reference) else 0))
            if output.sent == len(output.reference):
                self._keep_state(output.voice_key, piece.lane)
            del self._ready[output]
            if len(output.unsent):
                self._ready[output] = None
            elif output.take.ending:
                self._free_lane(output)
        self._flights.append(_Flight(rows, pcm))

    def _keep_state(self, key: Hashable, lane: int) -> None:
        if key not in self._kept:
            full = len(self._kept) == self._sizes.kept_voices
            self._kept[key] = (
                self._kept.popitem(last=False)[1] if full else self._sizes.lanes + len(self._kept)
            )
            self._runner.copy_state(lane, self._kept[key])

    def _free_lane(self, output: _Output) -> None:
        if output.lane is not None:
            self._free_lanes.append(output.lane)
            output.lane = None

    def _receive(self) -> None:
        while self._flights and self._flights[0].pcm.ready:
            flight = self._flights.popleft()
            for (output, frames), pcm in zip(flight.rows, flight.pcm.wait(), strict=True):
                if frames and output.take in self._outputs:
                    output.receive(pcm, frames, self._config.frame_samples)
                    self._deliver(output)

    def _deliver(self, output: _Output) -> None:
        take, request = output.take, output.take.request
        complete = take.ending is not None and output.received == len(take.codes)
        if not (complete or request.chunk_size):
            return
        if request.chunk_size and not self._stream_chunks(output, request.chunk_size, complete):
            return
        pcm = output.pcm[: output.received * self._config.frame_samples]
        if complete and self._is_finite(output, pcm):
            assert take.ending is not None
            self._events.append(
                Speech(
                    id=request.id,
                    pcm=pcm,
                    sample_rate=self._config.sample_rate,
                    ending=take.ending,
                    seed=request.seed,
                    codes=take.codes,
                )
            )
            self._free_lane(self._outputs.pop(take))

    def _stream_chunks(self, output: _Output, size: int, complete: bool) -> bool:
        """Emits every whole chunk, and the rest at the end. False if the take failed."""
        due = (output.received if complete else output.received // size * size) - output.streamed
        if not due:
            return True
        samples = self._config.frame_samples
        pcm = output.pcm[output.streamed * samples : output.received * samples]
        if not self._is_finite(output, pcm):
            return False
        output.streamed += due
        for start in range(0, due * samples, size * samples):
            chunk = pcm[start : min(start + size * samples, due * samples)].copy()
            self._events.append(
                Chunk(id=output.take.request.id, pcm=chunk, sample_rate=self._config.sample_rate)
            )
        return True

    def _is_finite(self, output: _Output, pcm: NDArray[np.int16]) -> bool:
        if pcm.min() > NOT_FINITE:
            return True
        message = "The codec gave samples that are not finite."
        self._events.append(Failure(id=output.take.request.id, kind="not_finite", message=message))
        self.drop(output.take)
        return False
