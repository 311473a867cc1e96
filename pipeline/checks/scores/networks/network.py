"""What the scorers' models share: the way from 16-bit windows to their outputs, on any device."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from engine.speech import PCM_SCALE
from pipeline.checks.asr.resample import Resampler
from pipeline.checks.scores.batcher import Outputs, Window

log = logging.getLogger(__name__)

SAMPLE_RATE = 16_000
_PATIENCE_SECONDS = 0.5


class Network(nn.Module):
    """`forward(audio, lengths)` takes rows by samples, and how many of each row's are not padding."""

    seconds: float
    gpu_rows: int
    cpu_rows = 1
    limit: float | None = None
    can_be_captured = True

    def place(self, device: torch.device, half: torch.dtype) -> None:
        """Moves to the device, with `half` for whatever can stand it."""
        self.to(device)


class Runner:
    """On a GPU every batch has one shape and is one CUDA graph, which leaves the GIL to the engine."""

    def __init__(self, network: Network, device: str, half: torch.dtype, *, small: bool = False) -> None:
        self.seconds, self.limit = network.seconds, network.limit
        self._network, self._device = network.eval().requires_grad_(False), torch.device(device)
        network.place(self._device, half)
        self._resamplers: dict[int, Resampler] = {}
        self._samples = round(self.seconds * SAMPLE_RATE)
        self._captured: tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor] | None = None
        self._stream: torch.cuda.Stream | None = None
        self.rows, self.patience = network.cpu_rows, 0.0
        if self._device.type == "cuda":
            self.rows, self.patience = network.gpu_rows // (4 if small else 1), _PATIENCE_SECONDS
            # Takes wait for their verdict, so these kernels go ahead of the engine's.
            self._stream = torch.cuda.Stream(self._device, priority=-1)
            self._stream.wait_stream(torch.cuda.current_stream(self._device))

    def warm(self) -> None:
        """Takes all the GPU memory that it will ever need. No other thread may use the GPU meanwhile."""
        try:
            if self._network.can_be_captured:
                self._capture()
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            log.warning("A scorer runs without a CUDA graph, which is slower: %s", error)
        torch.cuda.empty_cache()
        self([np.zeros(1, np.int16)], 24_000)

    def __call__(self, windows: Sequence[Window], sample_rate: int) -> Outputs:
        with torch.no_grad(), self._on_stream():
            audio, lengths = self._upload(windows, sample_rate)
            if self._captured:
                graph, its_audio, its_lengths, outputs = self._captured
                its_audio.copy_(audio)
                its_lengths.copy_(lengths)
                graph.replay()
            else:
                outputs = self._network(audio, lengths)
            outputs = outputs.float().to("cpu", non_blocking=True)
            if self._stream is not None:
                self._stream.record_event(torch.cuda.Event(blocking=True)).synchronize()
        return outputs.numpy()[: len(windows)].copy()

    def _upload(self, windows: Sequence[Window], sample_rate: int) -> tuple[Tensor, Tensor]:
        on_card = self._stream is not None
        rows = self.rows if on_card else len(windows)
        pcm = torch.empty((rows, round(self.seconds * sample_rate)), dtype=torch.int16, pin_memory=on_card)
        lengths = torch.empty(rows, dtype=torch.int64, pin_memory=on_card)
        host = pcm.numpy()
        host[:] = 0
        for row, window in zip(host, windows, strict=False):
            row[: len(window)] = window
        own = [round(len(window) * SAMPLE_RATE / sample_rate) for window in windows]
        lengths.numpy()[:] = own + [self._samples] * (rows - len(own))
        if sample_rate not in self._resamplers:
            self._resamplers[sample_rate] = Resampler(sample_rate, SAMPLE_RATE, self._device)
        audio = self._resamplers[sample_rate](pcm.to(self._device, non_blocking=True) / PCM_SCALE)
        return F.pad(audio, (0, self._samples - audio.shape[1])), lengths.to(self._device, non_blocking=True)

    def _capture(self) -> None:
        # In inference mode, the generator state that all graphs share would be read-only for the engine.
        with torch.no_grad(), self._on_stream():
            audio, lengths = self._upload([], SAMPLE_RATE)
            self._network(audio, lengths)
            graph = torch.cuda.CUDAGraph()
            # Captured on its own stream, so that it shares no cuBLAS workspace with the engine's graphs.
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="relaxed"):
                outputs = self._network(audio, lengths)
        self._captured = graph, audio, lengths, outputs

    def _on_stream(self) -> Any:
        return nullcontext() if self._stream is None else torch.cuda.stream(self._stream)
