"""What all recognisers share: their own stream, and the way from 16-bit takes to a batch on the device."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.speech import PCM_SCALE
from pipeline.checks.asr.resample import Resampler

Clip = NDArray[np.int16]
Languages = str | None | Sequence[str | None]
"""A short code for all of a batch's clips, or one for each. None leaves it to the recogniser."""
Transcripts = Callable[[], list[str]]
"""Waits for a batch that has been started."""


class Recogniser(ABC):
    """A take is padded with silence to a length that depends on it alone, so its neighbours cannot change
    its transcript, and no model needs an attention mask."""

    lengths: tuple[int, ...] = (2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 18, 21, 25, 30)
    """Seconds."""
    batch_seconds = 96
    """Audio in a full batch on a GPU. Set it before `warm`."""
    small_batch_seconds = 60
    """The same under a small memory budget, where full batches would leave the engine no room."""
    times_words = False
    """Whether it does the further work that word times take. Set it before `warm`."""

    def __init__(self, model: Any, processor: Any) -> None:
        self.model = model
        self.processor = processor
        self.device: torch.device = model.device
        self.sample_rate: int = processor.feature_extractor.sampling_rate
        # Takes wait for their verdict, so the recogniser's kernels go ahead of the engine's.
        self.stream = torch.cuda.Stream(self.device, priority=-1) if self.device.type == "cuda" else None
        self._resamplers: dict[int, Resampler] = {}

    def batch_sizes(self, seconds: int) -> tuple[int, int]:
        """Rows in a full batch, and in the smaller one for takes that have waited long enough."""
        rows = 1 if self.stream is None else max(self.batch_seconds // seconds, 1)
        return rows, rows

    def knows(self, language: str | None) -> bool:
        return True

    def is_strong_in(self, language: str) -> bool:
        """Whether a transcript that differs from its text says more of the take than of the recogniser."""
        return True

    def longest_piece(self, text: str, seconds: float) -> float:
        """How many seconds of a take, of this text and length, it can transcribe at once."""
        return self.lengths[-1]

    def warm(self) -> None:
        """Takes all the GPU memory that it will ever need. No other thread may use the GPU meanwhile."""
        seconds, rate = self.lengths[-1], 24_000
        silence = [np.zeros(seconds * rate, np.int16)] * self.batch_sizes(seconds)[0]
        self.start(silence, sample_rate=rate, seconds=seconds, language=None)()

    @abstractmethod
    def start(
        self, clips: Sequence[Clip], *, sample_rate: int, seconds: int, language: Languages
    ) -> Transcripts:
        """Starts on clips of at most `seconds`, which is one of `lengths`."""

    def upload(self, clips: Sequence[Clip], sample_rate: int, seconds: int) -> Tensor:
        """Rows by samples on the device, at the model's rate. Call it on the recogniser's stream."""
        shape = (len(clips), seconds * sample_rate)
        pcm = torch.empty(shape, dtype=torch.int16, pin_memory=self.stream is not None)
        for row, clip in zip(pcm.numpy(), clips, strict=True):
            row[: len(clip)] = clip
            row[len(clip) :] = 0
        if sample_rate not in self._resamplers:
            self._resamplers[sample_rate] = Resampler(sample_rate, self.sample_rate, self.device)
        return self._resamplers[sample_rate](pcm.to(self.device, non_blocking=True) / PCM_SCALE)

    def on_stream(self) -> Any:
        return nullcontext() if self.stream is None else torch.cuda.stream(self.stream)
