"""The host's side of generating codes: continuous batching, one step ahead of the device."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from engine.ops.noise import noise_keys
from engine.ops.transfer import Download
from engine.qwen3.config import MAX_TOKENS, Config
from engine.qwen3.frames import EndRule, Field, FrameRunner, Prefill
from engine.qwen3.sizing import Sizes
from engine.qwen3.take import FRAMES_PER_TOKEN, Qwen3Take
from engine.request import Sampling
from engine.runtime.scheduler import Scheduler, Slots
from engine.runtime.stopwatch import Stopwatch

_NEVER = np.iinfo(np.int64).max
# A prefill costs the host about as much for one row as for many, so a large batch admits new rows only
# every few steps: running rows divided by this number.
_ROWS_PER_ADMISSION_STEP = 512
# A smaller batch's step is no longer than a prefill. While rows queue for room, they start in groups.
_SMALL_BATCHES, _STEPS_PER_GROUP = range(32, 1024), 8
_PACE_MEMORY = 256


@dataclass(frozen=True)
class _Flight:
    slots: Slots
    tickets: NDArray[np.int64]
    codes: Download


@dataclass
class StepResult:
    advanced: list[Qwen3Take] = field(default_factory=list)
    """Takes that ended, and streams that have the frames for another chunk."""
    not_finite: list[Qwen3Take] = field(default_factory=list)


class Batcher:
    def __init__(
        self,
        runner: FrameRunner,
        config: Config,
        sizes: Sizes,
        stopwatch: Stopwatch,
        *,
        restarts: bool = False,
    ) -> None:
        """With `restarts`, a requeued row makes its frames again: in a prompt they would round otherwise."""
        self._restarts = restarts
        self._runner, self._config, self._stopwatch = runner, config, stopwatch
        self._prefill_tokens = sizes.prefill_tokens
        self._scheduler = Scheduler(sizes.slots, sizes.pages, MAX_TOKENS)
        self.max_tokens = self._scheduler.max_tokens
        self.waiting: deque[Qwen3Take] = deque()
        self.steps = self.row_steps = self.requeued = 0
        self._takes: dict[int, Qwen3Take] = {}
        self._slots: dict[Qwen3Take, int] = {}
        self._flight: _Flight | None = None
        self._pace = FRAMES_PER_TOKEN
        self._last_admission = 0
        self._rows_queue = False

        self._control = np.zeros((len(Field), sizes.slots), np.int32)
        self._control[Field.SLOT] = np.arange(sizes.slots)
        self._seeds = np.zeros(sizes.slots, np.uint64)
        counters = np.zeros((7, sizes.slots), np.int64)
        self._launched, self._frames, self._least, self._most, self._forced, self._chunk, self._texts = (
            counters
        )
        # Frames are the first axis, so memory beyond the longest row's frames is never touched.
        self._codes = np.zeros((self.max_tokens, sizes.slots, config.codebooks), np.int16)
        self._text_rows = np.zeros((self.max_tokens, sizes.slots), np.int32)

    @property
    def running(self) -> int:
        return len(self._takes)

    def drop(self, take: Qwen3Take) -> None:
        if take in self._slots:
            self._scheduler.release(self._leave(self._slots[take]))
        elif take in self.waiting:
            self.waiting.remove(take)

    def step(self) -> StepResult:
        """Queues the next frame, then reads the one before, so that the device never waits for the host."""
        for slot in self._scheduler.make_room():
            self.waiting.appendleft(self._takes[slot])
            self._leave(slot)
            self.requeued += 1
        self._admit()
        previous, self._flight = self._flight, self._launch()
        return self._collect(previous) if previous else StepResult()

    def _admit(self) -> None:
        in_groups = self._rows_queue and self.running in _SMALL_BATCHES
        interval = _STEPS_PER_GROUP if in_groups else self.running // _ROWS_PER_ADMISSION_STEP
        if self.steps - self._last_admission < interval:
            return
        rows: list[Prefill] = []
        tokens = 0
        while self.waiting:
            take = self.waiting[0]
            assert take.prompt is not None
            length = len(take.prompt.tokens) + self._kept_frames(take) - 1
            frames = min(max(take.min_frames, round(self._pace * len(take.texts.spoken))), take.max_frames)
            slot = self._scheduler.admit(length, len(take.prompt.tokens) + frames)
            if slot is None:
                break
            if tokens + length > self._prefill_tokens:
                self._prefill(rows)
                rows, tokens = [], 0
            rows.append(self._start_row(self.waiting.popleft(), slot))
            tokens += length
        self._prefill(rows)
        self._rows_queue = bool(self.waiting)

    def _kept_frames(self, take: Qwen3Take) -> int:
        return 0 if self._restarts else len(take.codes)

    def _prefill(self, rows: list[Prefill]) -> None:
        if rows:
            self._last_admission = self.steps
            with self._stopwatch.part("prefill"):
                self._runner.prefill(rows)

    def _start_row(self, take: Qwen3Take, slot: int) -> Prefill:
        request, prompt, done = take.request, take.prompt, self._kept_frames(take)
        assert prompt is not None
        self._takes[slot], self._slots[take] = take, slot
        self._set_sampling(slot, request.sampling)
        self._seeds[slot] = request.seed % (1 << 64)
        self._launched[slot] = self._frames[slot] = done
        self._least[slot], self._most[slot] = take.min_frames, take.max_frames
        forced = request.forced_seconds
        self._forced[slot] = _NEVER if forced is None else max(1, self._config.frames(forced))
        self._chunk[slot] = min(request.chunk_size or MAX_TOKENS, MAX_TOKENS)
        self._codes[:done, slot] = take.codes[:done]
        self._texts[slot] = 1 + len(prompt.trailing)
        self._text_rows[0, slot] = prompt.tokens[-1, -1]
        self._text_rows[1 : self._texts[slot], slot] = prompt.trailing

        tokens = prompt.tokens
        if done:
            # A requeued row keeps its frames: they join its prompt, and it goes on where it was.
            texts = prompt.trailing.take(np.arange(done), mode="clip")
            tokens = np.vstack((tokens, np.column_stack((take.codes + self._config.code_rows, texts))))
        speaker = (
            None if take.clip is None or prompt.speaker_at is None else (prompt.speaker_at, take.clip.speaker)
        )
        locations = self._scheduler.locations(np.array([slot]), np.arange(len(tokens) - 1))
        return Prefill(slot, tokens, locations, take.codes[:done, 0], speaker)

    def _set_sampling(self, slot: int, sampling: Sampling) -> None:
        defaults = self._config.generation

        def setting(value: float | None, name: str, fallback: float) -> float:
            return defaults.get(name, fallback) if value is None else value

        def temperature(value: float | None, name: str, switch: str) -> float:
            return (
                0
                if sampling.greedy
                else setting(value, name, 0.9) * (value is not None or defaults.get(switch, True))
            )

        self._control[Field.TOP_K : Field.TEMPERATURE, slot] = (
            setting(sampling.top_k, "top_k", 50),
            setting(sampling.predictor_top_k, "subtalker_top_k", 50),
        )
        self._control.view(np.float32)[Field.TEMPERATURE :, slot] = (
            temperature(sampling.temperature, "temperature", "do_sample"),
            setting(sampling.top_p, "top_p", 1),
            setting(sampling.repetition_penalty, "repetition_penalty", 1.05),
            temperature(sampling.predictor_temperature, "subtalker_temperature", "subtalker_dosample"),
            setting(sampling.predictor_top_p, "subtalker_top_p", 1),
        )

    def _launch(self) -> _Flight | None:
        scheduler = self._scheduler
        slots = scheduler.running
        if not len(slots):
            return None
        frames, positions = self._launched[slots], scheduler.lengths[slots]
        control = self._control[:, slots]
        control[Field.POSITION] = positions
        control[Field.LOCATION] = scheduler.locations(slots, positions)
        control[Field.TEXT_ROW] = self._text_rows[np.minimum(frames, self._texts[slots] - 1), slots]
        forced = self._forced[slots]
        barred = (frames < self._least[slots]) | (forced != _NEVER)
        control[Field.END_RULE] = np.select((frames >= forced, barred), (EndRule.FORCED, EndRule.BARRED))
        control[Field.KEY_LOW : Field.KEY_HIGH + 1] = noise_keys(self._seeds[slots], frames)
        with self._stopwatch.part("frames"):
            codes = self._runner.launch(control)
        scheduler.advance(slots)
        self._launched[slots] += 1
        self.steps += 1
        self.row_steps += len(slots)
        return _Flight(slots, scheduler.tickets[slots], codes)

    def _collect(self, flight: _Flight) -> StepResult:
        # Rows that left after the launch made a frame that nobody wants.
        current = self._scheduler.tickets[flight.slots] == flight.tickets
        slots, output = flight.slots[current], flight.codes.wait()[current]
        finite, ended = output[:, -1] != 0, output[:, 0] == self._config.end_code
        self._codes[self._frames[slots], slots] = output[:, :-1]
        self._frames[slots] += ~ended
        frames = self._frames[slots]
        over = ended | ~finite | (frames >= self._most[slots])

        progress = StepResult()
        for row in np.flatnonzero(over | (frames % self._chunk[slots] == 0)):
            slot = int(slots[row])
            take = self._takes[slot]
            (progress.advanced if finite[row] else progress.not_finite).append(take)
            if not over[row]:
                self._update_codes(take, slot)
                continue
            self._scheduler.release(self._leave(slot))
            take.ending = "end" if ended[row] else take.ending_at_max
            if ended[row]:
                self._pace += (len(take.codes) / len(take.texts.spoken) - self._pace) / _PACE_MEMORY
        return progress

    def _leave(self, slot: int) -> int:
        take = self._takes.pop(slot)
        del self._slots[take]
        self._update_codes(take, slot)
        return slot

    def _update_codes(self, take: Qwen3Take, slot: int) -> None:
        # A row that restarted may have streamed more frames than it has made again.
        if self._frames[slot] > len(take.codes):
            take.codes = self._codes[: self._frames[slot], slot].copy()
