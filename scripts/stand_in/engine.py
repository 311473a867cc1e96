"""The stand-in engine. A row's text can order a fault, such as `!crash` or `!hang-once`.

`!wait` holds its worker until there is a file named `gate` in the journal.
"""

from __future__ import annotations

import json
import os
import re
import signal
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine import Acceleration, Event, Failure, Request, Speech, Stats
from engine.catalog import ModelInfo
from scripts.checkpoints import MARKER

_ORDER = re.compile(r"!(crash|hang|wait|raise|fail|runaway)(-once)?")


@dataclass(frozen=True, kw_only=True)
class StandIn:
    """Called as `engine.loading.load` is."""

    batch: int = 8
    """Rows that end with each step."""
    step_seconds: float = 0.0
    take_seconds: float = 0.002
    journal: str | None = None
    """A folder in which each process lists the rows that it begins."""
    fitting_batch: int | None = None
    """A larger batch runs out of memory."""
    starts: bool = True

    def __call__(self, model: ModelInfo, **options: Any) -> StandInEngine:
        if not self.starts:
            os.kill(os.getpid(), signal.SIGKILL)
        return StandInEngine(self, model, options.get("max_batch") or self.batch)


class StandInEngine:
    def __init__(self, settings: StandIn, info: ModelInfo, capacity: int) -> None:
        self.info, self.capacity, self._settings = info, capacity, settings
        self.acceleration = Acceleration(mode="stand-in", device_name="no device", precision="fp32")
        self._queue: deque[Request] = deque()
        self._steps = self._row_steps = 0
        samples = round(settings.take_seconds * info.sample_rate)
        self._pcm = np.random.default_rng(0).integers(-8000, 8000, samples, np.int16)

    @property
    def pending(self) -> int:
        return len(self._queue)

    def warm(self, rows: int) -> None:
        pass

    def add(self, request: Request) -> None:
        self.info.check(request)
        self._queue.append(request)

    def cancel(self, id: str) -> None:
        self._queue = deque(request for request in self._queue if request.id != id)

    def step(self) -> list[Event]:
        batch = [self._queue.popleft() for _ in range(min(self.capacity, len(self._queue)))]
        if len(batch) > (self._settings.fitting_batch or len(batch)):
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        if self._settings.journal:
            with open(os.path.join(self._settings.journal, f"{os.getpid()}.jsonl"), "a") as file:
                file.writelines(self._line(request) for request in batch)
        if self._settings.step_seconds:
            time.sleep(self._settings.step_seconds)
        self._steps += 1
        self._row_steps += len(batch)
        return [self._speak(request) for request in batch]

    def stats(self) -> Stats:
        parts = {"process_cpu": time.process_time(), "stepping_thread_cpu": time.thread_time()}
        return Stats(steps=self._steps, row_steps=self._row_steps, seconds_by_part=parts)

    def close(self) -> None:
        self._queue.clear()

    def _line(self, request: Request) -> str:
        voice = request.voice
        facts = {"text": request.text, "seed": request.seed, "model": self.info.label, "at": time.time()}
        facts["non_streaming_mode"] = request.non_streaming_mode
        return json.dumps(facts | {"kind": voice.kind, "clip": voice.clip and voice.clip.digest}) + "\n"

    def _speak(self, request: Request) -> Event:
        fault = self._fault(request.text) if "!" in request.text else None
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "hang":
            time.sleep(3600)
        while fault == "wait" and not Path(self._settings.journal or "", "gate").exists():
            time.sleep(0.1)
        if fault == "raise":
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        if fault == "fail":
            return Failure(id=request.id, kind="not_finite", message="The samples are not finite.")
        return Speech(
            id=request.id,
            pcm=self._pcm,
            sample_rate=self.info.sample_rate,
            seed=request.seed,
            ending="runaway" if fault == "runaway" else "end",
        )

    def _fault(self, text: str) -> str | None:
        order = _ORDER.search(text)
        if order and order[2]:
            assert self._settings.journal, "Only the journal knows what has happened once."
            if sum(entry["text"] == text for entry in read_journal(Path(self._settings.journal))) > 1:
                return None
        return order[1] if order else None


def read_journal(folder: Path) -> list[dict[str, Any]]:
    """Every row that was begun, oldest first, with its worker's `pid`."""
    entries = [
        json.loads(line) | {"pid": int(file.stem)}
        for file in folder.glob("*.jsonl")
        for line in file.read_text().splitlines()
        if line.endswith("}")
    ]
    return sorted(entries, key=lambda entry: entry["at"])


def write_models(folder: Path) -> Path:
    """Qwen3-TTS's three variants as configs without weights: `--model FOLDER` takes them."""
    for variant in ("custom_voice", "base", "voice_design"):
        (folder / variant).mkdir(parents=True, exist_ok=True)
        (folder / variant / "config.json").write_text(json.dumps(qwen_config(variant, ["english", "german"])))
        (folder / variant / MARKER).touch()
    return folder


def qwen_config(variant: str, languages: list[str]) -> dict[str, Any]:
    presets = {"ryan": 0, "serena": 1} if variant == "custom_voice" else {}
    return {
        "model_type": "qwen3_tts",
        "tts_model_type": variant,
        "tts_model_size": "1b7",
        "tokenizer_type": "12hz",
        "talker_config": {"spk_id": presets, "codec_language_id": {n: i for i, n in enumerate(languages)}},
    }
