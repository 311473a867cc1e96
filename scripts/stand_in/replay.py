"""An engine that answers each row with a recorded take, whose file the row's `instruct` names."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import soundfile

from engine import Event, Request, Speech
from engine.catalog import ModelInfo
from scripts.stand_in.engine import StandIn, StandInEngine, qwen_config


class ReplayEngine(StandInEngine):
    """Made as `engine.loading.load` is called. Every attempt gets the same take, so a retake never helps."""

    def __init__(self, model: ModelInfo, **_: Any) -> None:
        super().__init__(StandIn(), model, StandIn.batch)

    def _speak(self, request: Request) -> Event:
        pcm, rate = soundfile.read(request.instruct, dtype="int16")
        return Speech(id=request.id, pcm=pcm, sample_rate=rate, seed=request.seed, ending="end")


def write_model(folder: Path, languages: Iterable[str]) -> Path:
    """A config without weights. It lacks the mark of random weights, so checks reject takes as they would."""
    (folder / "model").mkdir()
    config = qwen_config("custom_voice", sorted(set(languages)))
    (folder / "model/config.json").write_text(json.dumps(config))
    return folder / "model"
