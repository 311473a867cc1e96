"""OmniVoice behind the `Engine` protocol."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from engine.accel import free_memory
from engine.errors import DeviceError, RequestError
from engine.info import ModelInfo
from engine.omnivoice.backbone import BUCKETS, LARGEST_ROW
from engine.omnivoice.batch import Batch
from engine.omnivoice.model import Checkpoint
from engine.omnivoice.script import LONGEST_PIECE, plan_pieces
from engine.omnivoice.take import BatchRow, OmniVoiceTake
from engine.ops import make_ops
from engine.ops.transfer import Download
from engine.protocol import Acceleration, EngineOptions, Stats
from engine.request import Request, Sampling
from engine.runtime.memory import MemoryBudget
from engine.runtime.stopwatch import Stopwatch
from engine.speech import Event, Failure
from engine.voice import Clip, Voice

# Enough tokens that every matrix product keeps all of the card's multiprocessors busy.
_TOKENS_PER_MULTIPROCESSOR = 256
_CPU_TOKENS = 4096
_SHORT_ROW = 200
_DECODED_FRAMES = LONGEST_PIECE
_CLIP_SECONDS = 30
# The host finishes takes and writes files while the card works through these.
_STEPS_AHEAD = 4


@dataclass(frozen=True)
class _Decoding:
    rows: Sequence[BatchRow]
    codes: Download
    samples: Download
    places: list[slice]


class OmniVoiceEngine:
    def __init__(self, folder: Path, info: ModelInfo, options: EngineOptions) -> None:
        self.info = info
        self._device = device = torch.device(options.device)
        self._takes: dict[str, OmniVoiceTake] = {}
        self._waiting: deque[BatchRow] = deque()
        self._batch: Batch | None = None
        self._decoding: deque[_Decoding] = deque()
        self._queued_steps: deque[torch.cuda.Event] = deque()
        if options.threads and device.type == "cpu":
            torch.set_num_threads(options.threads)
        with self._on_device():
            self._budget = MemoryBudget(device, options)
            ops, reasons = make_ops(options.mode, device, options.precision, options.reproducible)
            self._most_rows = 1 if ops.row_by_row else options.max_batch
            self._decoded_frames = 0 if options.reproducible else _DECODED_FRAMES
            self._model = Checkpoint(folder, ops)
            graphs = options.mode in ("graph", "torch-graph")
            self._most_tokens = self._share_memory(options, graphs)
            self._reset_stats()
            # Once without graphs, as large batches run, and once with.
            self._prove_mode()
            if graphs:
                self._model.backbone.use_graphs(self._most_tokens)
                self._prove_mode()
            self._reset_stats()
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
        self.acceleration = Acceleration(
            mode=options.mode, device_name=name, reasons=reasons, precision=ops.precision
        )

    @property
    def capacity(self) -> int:
        rows = max(2, self._most_tokens // _SHORT_ROW)
        return min(rows, 2 * self._most_rows) if self._most_rows else rows

    @property
    def pending(self) -> int:
        return len(self._takes)

    def warm(self, rows: int) -> None:
        # A lone row needs one graph, which its first step captures.
        if rows > 1:
            with self._on_device():
                self._model.backbone.capture_all()

    def add(self, request: Request) -> None:
        if request.id in self._takes:
            raise RequestError(f"The engine already holds a request with the id {request.id!r}.")
        self.info.check(request)
        model, voice = self._model, request.voice
        with self._on_device():
            clip = model.encoder(voice.clip) if voice.clip else None
        pieces = plan_pieces(request, clip, model.prompter)
        take = OmniVoiceTake(request, pieces, clip, model.backbone.codebooks, self.info.sample_rate)
        if take.largest_row > LARGEST_ROW:
            raise RequestError(
                f"The text, clip and length make {take.largest_row:,} tokens at once, and OmniVoice takes "
                f"{LARGEST_ROW:,}. Use a shorter clip, or give the text more time."
            )
        self._takes[request.id] = take
        self._waiting += take.ready_rows()

    def cancel(self, id: str) -> None:
        if take := self._takes.pop(id, None):
            take.ended = True

    def step(self) -> list[Event]:
        with self._on_device():
            self._regroup()
            if self._batch is not None:
                self._advance(self._batch)
            events: list[Event] = []
            must_wait = self._batch is None
            while self._decoding and (must_wait or self._decoding[0].samples.ready):
                events += self._deliver(self._decoding.popleft())
                must_wait = False
            if len(self._queued_steps) > _STEPS_AHEAD:
                self._queued_steps.popleft().synchronize()
        return events

    def tap_logits(self, tap: Callable[[torch.Tensor], torch.Tensor]) -> None:
        """From now on, codes are drawn from what `tap` makes of the logits."""
        logits = self._model.backbone.logits
        vars(self._model.backbone)["logits"] = lambda *arguments: tap(logits(*arguments))

    def stats(self) -> Stats:
        return Stats(
            steps=self._steps,
            row_steps=self._row_steps,
            peak_memory=self._budget.peak,
            seconds_by_part=self._stopwatch.seconds,
        )

    def close(self) -> None:
        if not hasattr(self, "_model"):
            return
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        for held in (self._takes, self._waiting, self._decoding):
            held.clear()
        self._batch = None
        del self._model
        free_memory()

    def _on_device(self) -> AbstractContextManager[object]:
        return torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext()

    def _reset_stats(self) -> None:
        self._steps = self._row_steps = 0
        self._stopwatch = Stopwatch(self._device)

    def _share_memory(self, options: EngineOptions, graphs: bool) -> int:
        """How many tokens a batch may have."""
        if self._device.type != "cuda":
            return options.cache_tokens or _CPU_TOKENS
        model, budget = self._model, self._budget
        per_token = model.backbone.bytes_per_token
        budget.promise(model.encoder.bytes_per_second * _CLIP_SECONDS)
        budget.promise(model.decoder.bytes_per_frame * _DECODED_FRAMES)
        budget.promise(model.backbone.transformer.activation_bytes * BUCKETS[-1] * graphs)
        budget.require(per_token * LARGEST_ROW, "OmniVoice, its codec and one long row")
        card = torch.cuda.get_device_properties(self._device)
        wanted = options.cache_tokens or card.multi_processor_count * _TOKENS_PER_MULTIPROCESSOR
        return min(wanted, budget.left // per_token)

    def _prove_mode(self) -> None:
        """Speaks a little, so that the kernels compile, or fail to, before any real work."""
        rate = self.info.sample_rate
        hum = Clip((np.sin(np.arange(rate // 5) / 20) / 4).astype(np.float32), rate)
        voice, seconds = Voice(clip=hum, transcript="Hum."), 12 if self._device.type == "cuda" else 0.2
        self.add(Request(id="", text="A test.", voice=voice, duration=seconds, sampling=Sampling(steps=2)))
        while self.pending:
            for event in self.step():
                # Two steps may well give only silence.
                if isinstance(event, Failure) and event.kind != "silent":
                    raise DeviceError(f"A trial run failed: {event.message}")

    def _regroup(self) -> None:
        """Drops the rows that are over, and lets waiting ones join while there is room."""
        old = self._batch
        rows = [row for row in old.rows if row.steps_left and not row.take.ended] if old else []
        tokens = sum(row.size for row in rows)
        while self._waiting and len(rows) != self._most_rows:
            row = self._waiting[0]
            if not row.take.ended:
                if rows and tokens + row.size > self._most_tokens:
                    break
                rows.append(row)
                tokens += row.size
            self._waiting.popleft()
        if old is None or old.is_done or rows != old.rows:
            self._batch = Batch(self._model.backbone, rows, old.codes if old else {}) if rows else None

    def _advance(self, batch: Batch) -> None:
        with self._stopwatch.part("unmasking"):
            batch.step()
        self._steps += 1
        self._row_steps += len(batch.rows)
        for rows in self._in_groups([row for row in batch.rows if not row.steps_left]):
            with self._stopwatch.part("codec"):
                codes = [batch.codes[row] for row in rows]
                samples, places = self._model.decoder(codes)
                self._decoding.append(_Decoding(rows, Download(torch.cat(codes)), Download(samples), places))
        if self._device.type == "cuda":
            self._queued_steps.append(torch.cuda.Event(blocking=True))
            self._queued_steps[-1].record()

    def _in_groups(self, rows: list[BatchRow]) -> Iterator[list[BatchRow]]:
        group: list[BatchRow] = []
        frames = 0
        for row in rows:
            if group and frames + row.frames > self._decoded_frames:
                yield group
                group, frames = [], 0
            group.append(row)
            frames += row.frames + self._model.decoder.gap
        if group:
            yield group

    def _deliver(self, decoding: _Decoding) -> Iterator[Event]:
        samples = decoding.samples.wait()
        ends = np.cumsum([row.frames for row in decoding.rows])
        all_codes = np.split(decoding.codes.wait(), ends[:-1])
        for row, codes, place in zip(decoding.rows, all_codes, decoding.places, strict=True):
            take, audio = row.take, samples[place].copy()
            if take.ended:
                continue
            if (codes == self._model.backbone.mask).any() or not np.isfinite(audio).all():
                yield take.fail("not_finite", "The model gave values that are not finite.")
            else:
                yield from take.receive(row.index, codes.astype(np.int16), audio)
            if take.ended:
                del self._takes[take.request.id]
            else:
                self._waiting.extendleft(reversed(take.ready_rows()))
