"""Transcribes as a run does, and keeps the results, so that a change of limits is measured in seconds."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import torch

from pipeline.checks import Take
from pipeline.checks.asr.loading import load_recogniser
from pipeline.checks.asr.transcriber import Transcriber
from scripts.damage.takes import digest


class CachedTranscripts:
    def __init__(self, model: str, device: str, precision: str | None, folder: Path) -> None:
        self.recogniser = load_recogniser(model, device, getattr(torch, precision) if precision else None)
        self._folder = folder / digest(f"{model} {precision}".encode())
        self._folder.mkdir(parents=True, exist_ok=True)

    def of(self, takes: Sequence[Take]) -> list[str]:
        paths = [self._folder / digest(f"{take.language}".encode() + take.pcm.tobytes()) for take in takes]
        with closing(Transcriber(self.recogniser)) as transcriber:
            heard = {
                path: transcriber.submit(take.pcm, take.sample_rate, take.language, take.text)
                for path, take in zip(paths, takes, strict=True)
                if not path.exists()
            }
            for path, transcript in heard.items():
                path.write_text(transcript.result(), "utf-8")
        return [path.read_text("utf-8") for path in paths]
