"""Qwen3-TTS as a step machine: requests ▶ prompts ▶ codes ▶ samples."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from engine.accel import free_memory
from engine.errors import RequestError
from engine.info import ModelInfo
from engine.ops import make_ops
from engine.protocol import Acceleration, EngineOptions, Stats
from engine.qwen3.batcher import Batcher
from engine.qwen3.chunks import ChunkRunner
from engine.qwen3.clip_encoder import ClipCache, ClipEncoder
from engine.qwen3.codec import Codec
from engine.qwen3.config import Config
from engine.qwen3.decoder import Decoder
from engine.qwen3.frames import FrameRunner
from engine.qwen3.prompt import PromptBuilder
from engine.qwen3.sizing import CHUNK, choose_sizes
from engine.qwen3.take import Qwen3Take, plan_take
from engine.qwen3.talker import Talker
from engine.request import Request
from engine.runtime.memory import GIB, MemoryBudget
from engine.runtime.stopwatch import Stopwatch
from engine.speech import Event, Failure, Speech

_CLIP_ENCODING_MEMORY = GIB // 2
# These bound the pause that a flood of new requests causes in the running ones.
_NEW_CLIPS_PER_STEP, _PROMPTS_PER_STEP = 32, 512


class Qwen3Engine:
    @torch.no_grad()
    def __init__(self, folder: Path, info: ModelInfo, options: EngineOptions) -> None:
        self.info = info
        self._device = device = torch.device(options.device)
        if device.type == "cuda":
            self._device = device = torch.device("cuda", device.index or 0)
            torch.cuda.set_device(device)
        elif options.threads:
            torch.set_num_threads(options.threads)
        self._budget = MemoryBudget(device, options)
        self.ops, reasons = make_ops(options.mode, device, options.precision, options.reproducible)

        self._config = config = Config(folder)
        self._prompts = PromptBuilder(folder, config)
        talker, codec = Talker(self.ops, folder, config), Codec(self.ops, folder, config)
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
        reasons += self.ops.reasons
        self.acceleration = Acceleration(
            mode=options.mode, device_name=name, reasons=reasons, precision=self.ops.precision
        )
        if info.can_clone:
            self._clips = ClipCache(ClipEncoder(folder, device, self.ops.dtype, alone=options.reproducible))
            self._budget.promise(_CLIP_ENCODING_MEMORY)
        self.sizes = sizes = choose_sizes(self._budget, options, self.ops, talker, codec)

        graphs = options.mode in ("graph", "torch-graph")
        self._stopwatch = Stopwatch(device)
        self._frames = FrameRunner(self.ops, talker, config, sizes, graphs=graphs)
        self._chunks = ChunkRunner(self.ops, codec, config, sizes, self._stopwatch, graphs=graphs)
        self._batcher = Batcher(self._frames, config, sizes, self._stopwatch, restarts=options.reproducible)
        self._decoder = Decoder(self._chunks, config, sizes)
        self._takes: dict[str, Qwen3Take] = {}
        self._incoming: deque[Qwen3Take] = deque()
        if device.type == "cuda":
            self._prove_mode()

    @property
    def capacity(self) -> int:
        # A batch, as many again waiting for the codec after a wave of endings, and a queue.
        return 2 * self.sizes.slots + 2 * self.sizes.codec_frames // CHUNK

    @property
    def pending(self) -> int:
        return len(self._takes)

    @torch.no_grad()
    def warm(self, rows: int) -> None:
        self._frames.warm(rows)
        self._chunks.warm(rows)

    def add(self, request: Request) -> None:
        if request.id in self._takes:
            raise RequestError(f"A request with the id {request.id!r} is already in the engine.")
        if not (request.voice.transcript or "-").strip():
            request = replace(request, voice=replace(request.voice, transcript=None))
        self.info.check(request)
        take = plan_take(request, self._prompts.tokenise(request), self._config, self._batcher.max_tokens)
        self._takes[request.id] = take
        self._incoming.append(take)

    def cancel(self, id: str) -> None:
        if (take := self._takes.pop(id, None)) is None:
            return
        if take.prompt is None:
            self._incoming.remove(take)
        self._batcher.drop(take)
        self._decoder.drop(take)

    @torch.no_grad()
    def step(self) -> list[Event]:
        self._prepare()
        progress = self._batcher.step()
        for take in progress.advanced:
            self._decoder.feed(take)
        message = "The model gave logits that are not finite."
        events: list[Event] = [
            Failure(id=take.request.id, kind="not_finite", message=message) for take in progress.not_finite
        ]
        events += self._decoder.step(talker_idle=not self._batcher.running and not self._batcher.waiting)
        for event in events:
            if isinstance(event, Failure):
                self.cancel(event.id)
            elif isinstance(event, Speech):
                del self._takes[event.id]
        return events

    def tap_logits(self, tap: Callable[[torch.Tensor], torch.Tensor]) -> None:
        """From now on, codes are drawn from what `tap` makes of the logits. Not for modes with graphs."""
        sample = self.ops.sample
        vars(self.ops)["sample"] = lambda logits, *rest: sample(tap(logits), *rest)

    def stats(self) -> Stats:
        batcher = self._batcher
        return Stats(
            steps=batcher.steps,
            row_steps=batcher.row_steps,
            requeued=batcher.requeued,
            peak_memory=self._budget.peak,
            seconds_by_part=self._stopwatch.seconds,
        )

    def close(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        self._takes.clear()
        self._incoming.clear()
        for part in ("ops", "_frames", "_chunks", "_batcher", "_decoder", "_clips"):
            vars(self).pop(part, None)
        free_memory()

    def _prepare(self) -> None:
        """Gives prompts to the takes that are soon to start."""
        wanted = self.sizes.slots - self._batcher.running // 2 - len(self._batcher.waiting)
        takes: list[Qwen3Take] = []
        new_clips: set[str] = set()
        while (
            self._incoming
            and len(takes) < min(wanted, _PROMPTS_PER_STEP)
            and len(new_clips) < _NEW_CLIPS_PER_STEP
        ):
            takes.append(self._incoming.popleft())
            voice = takes[-1].request.voice
            if voice.clip is not None and voice not in self._clips:
                new_clips.add(voice.clip.digest)
        if clones := [take for take in takes if take.request.voice.clip is not None]:
            with self._stopwatch.part("clips"):
                clips = self._clips.encode([take.request.voice for take in clones])
            for take, clip in zip(clones, clips, strict=True):
                take.clip = clip
        for take in takes:
            take.prompt = self._prompts.build(
                take.request, take.texts, take.clip.codes if take.clip else None
            )
        self._batcher.waiting.extend(takes)

    def _prove_mode(self) -> None:
        """Compiles, captures and runs a few frames now, while a failure can still mean another mode."""
        if self.ops.fused:
            from engine.ops.kernels.compiling import compiling_together

            with compiling_together(self._device):
                self._chunks.rehearse()
                self._frames.rehearse()
        self.add(Request(id="", text="Ready.", min_seconds=0.8, max_seconds=0.8))
        while self.pending:
            self.step()
