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
from engine.qwen3.chunks import ChunkRunner, Piece
from engine.qwen3.config import Config
from engine.qwen3.prompt import Codes
from engine.qwen3.sizing import CHUNK, Sizes
from engine.qwen3.take import Take
from engine.speech import Chunk, Event, Failure, Speech

_CALLS_IN_FLIGHT = 6
# Steps that ended takes wait for enough others to fill a call.
_PATIENCE = 32


@dataclass(eq=False)
class _Job:
    take: Take
    reference: Codes
    """The clip's frames, which only prepare the state."""
    lane: int | None = None
    sent: int = 0
    """Frames given to the codec, the clip's included."""
    received: int = 0
    streamed: int = 0
    pieces: list[NDArray[np.int16]] = field(default_factory=list)

    @property
    def unsent(self) -> Codes:
        """The clip ends a piece, so that the state after it can be kept."""
        if self.sent < len(self.reference):
            return self.reference[self.sent :]
        return self.take.codes[self.sent - len(self.reference) :]

    @property
    def voice_key(self) -> Hashable:
        return self.reference.tobytes()


@dataclass(frozen=True)
class _Flight:
    rows: list[tuple[_Job, int]]
    """With the number of frames to keep."""
    pcm: Download


class Decoder:
    def __init__(self, runner: ChunkRunner, config: Config, sizes: Sizes) -> None:
        self._runner, self._config, self._sizes = runner, config, sizes
        self._full_call = sizes.codec_frames // CHUNK
        self._jobs: dict[Take, _Job] = {}
        self._queue: deque[_Job] = deque()
        self._ready: dict[_Job, None] = {}
        """In order of arrival, the jobs that have a lane and frames to send."""
        self._free_lanes = list(range(sizes.lanes))
        self._kept: OrderedDict[Hashable, int] = OrderedDict()
        self._flights: deque[_Flight] = deque()
        self._events: list[Event] = []
        self._waited = 0

    def feed(self, take: Take) -> None:
        """Tells the decoder that a take has more frames, or has ended."""
        job = self._jobs.get(take)
        if job is None:
            reference = take.codes[:0] if take.clip is None or take.clip.codes is None else take.clip.codes
            job = self._jobs[take] = _Job(take, reference)
            (self._queue.appendleft if take.request.chunk_size else self._queue.append)(job)
        elif job.lane is not None and len(job.unsent):
            self._ready[job] = None
        else:
            self._deliver(job)

    def drop(self, take: Take) -> None:
        if (job := self._jobs.pop(take, None)) is None:
            return
        self._ready.pop(job, None)
        if job in self._queue:
            self._queue.remove(job)
        self._free_lane(job)

    def step(self, *, talker_idle: bool) -> list[Event]:
        self._receive()
        self._assign_lanes()
        self._waited = self._waited + 1 if self._ready else 0
        hurry = talker_idle or self._waited > _PATIENCE
        while self._ready and len(self._flights) < _CALLS_IN_FLIGHT:
            if len(self._ready) >= self._full_call:
                self._waited = 0
            elif not (hurry or any(job.take.request.chunk_size for job in self._ready)):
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
            job = self._queue.popleft()
            job.lane = self._free_lanes.pop()
            if len(job.reference) and (key := job.voice_key) in self._kept:
                self._kept.move_to_end(key)
                self._runner.copy_state(self._kept[key], job.lane)
                job.sent = len(job.reference)
            self._ready[job] = None

    def _launch(self) -> None:
        jobs = list(self._ready)
        batch, length = self._runner.shape_for(len(jobs), max(len(job.unsent) for job in jobs))
        jobs = jobs[:batch]
        pieces = [Piece(job.lane or 0, job.sent, job.unsent[:length]) for job in jobs]
        pcm = self._runner.launch(pieces, batch, length)
        rows = []
        for job, piece in zip(jobs, pieces, strict=True):
            job.sent += len(piece.codes)
            rows.append((job, len(piece.codes) if job.sent > len(job.reference) else 0))
            if job.sent == len(job.reference):
                self._keep_state(job.voice_key, piece.lane)
            del self._ready[job]
            if len(job.unsent):
                self._ready[job] = None
            elif job.take.ending:
                self._free_lane(job)
        self._flights.append(_Flight(rows, pcm))

    def _keep_state(self, key: Hashable, lane: int) -> None:
        if key not in self._kept:
            full = len(self._kept) == self._sizes.kept_voices
            self._kept[key] = (
                self._kept.popitem(last=False)[1] if full else self._sizes.lanes + len(self._kept)
            )
            self._runner.copy_state(lane, self._kept[key])

    def _free_lane(self, job: _Job) -> None:
        if job.lane is not None:
            self._free_lanes.append(job.lane)
            job.lane = None

    def _receive(self) -> None:
        while self._flights and self._flights[0].pcm.ready:
            flight = self._flights.popleft()
            # Out of pinned memory, which is scarce, in one copy.
            for (job, frames), pcm in zip(flight.rows, flight.pcm.wait().copy(), strict=True):
                if frames and job.take in self._jobs:
                    job.pieces.append(pcm[: frames * self._config.frame_samples])
                    job.received += frames
                    self._deliver(job)

    def _deliver(self, job: _Job) -> None:
        take, request = job.take, job.take.request
        complete = take.ending is not None and job.received == len(take.codes)
        if not (complete or request.chunk_size):
            return
        if request.chunk_size and not self._stream_chunks(job, request.chunk_size, complete):
            return
        if complete and self._is_finite(job, pcm := np.concatenate(job.pieces)):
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
            self._free_lane(self._jobs.pop(take))

    def _stream_chunks(self, job: _Job, size: int, complete: bool) -> bool:
        """Emits every whole chunk, and the rest at the end. False if the take failed."""
        due = (job.received if complete else job.received // size * size) - job.streamed
        if not due:
            return True
        samples = self._config.frame_samples
        unstreamed, tail = (job.received - job.streamed) * samples, []
        while unstreamed:
            tail.append(job.pieces.pop())
            unstreamed -= len(tail[-1])
        pcm = np.concatenate(tail[::-1])
        if not self._is_finite(job, pcm):
            return False
        job.pieces += [piece for piece in np.split(pcm, [due * samples]) if len(piece)]
        job.streamed += due
        for start in range(0, due * samples, size * samples):
            chunk = pcm[start : min(start + size * samples, due * samples)].copy()
            self._events.append(
                Chunk(id=job.take.request.id, pcm=chunk, sample_rate=self._config.sample_rate)
            )
        return True

    def _is_finite(self, job: _Job, pcm: NDArray[np.int16]) -> bool:
        if pcm.min() > NOT_FINITE:
            return True
        message = "The codec gave samples that are not finite."
        self._events.append(Failure(id=job.take.request.id, kind="not_finite", message=message))
        self.drop(job.take)
        return False
