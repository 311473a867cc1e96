"""Changes a batch's sample rate on its device, as one matrix product."""

from __future__ import annotations

import math

import torch
from torch import Tensor

_ZERO_CROSSINGS = 16
_PASSBAND = 0.96


class Resampler:
    """A windowed-sinc filter, laid out as a matrix from a block of input to a block of output."""

    def __init__(self, source_rate: int, target_rate: int, device: torch.device) -> None:
        self._ratio = target_rate / source_rate
        common = math.gcd(source_rate, target_rate)
        # Blocks of at least 10 ms, so that the margins that they share are a small part of them.
        periods = math.ceil(common / 100)
        self._block = source_rate // common * periods
        cutoff = min(self._ratio, 1.0) * _PASSBAND
        self._margin = math.ceil(_ZERO_CROSSINGS / cutoff)
        inputs = torch.arange(-self._margin, self._block + self._margin, dtype=torch.float64)
        outputs = torch.arange(target_rate // common * periods, dtype=torch.float64) / self._ratio
        phase = ((inputs[:, None] - outputs) * cutoff).clamp(-_ZERO_CROSSINGS, _ZERO_CROSSINGS)
        window = torch.cos(phase * (math.pi / 2 / _ZERO_CROSSINGS)) ** 2
        self._matrix = (cutoff * torch.sinc(phase) * window).to(device, torch.float32)

    def __call__(self, audio: Tensor) -> Tensor:
        """Rows by samples, in float32."""
        if self._ratio == 1:
            return audio
        samples = audio.shape[1]
        padded = torch.nn.functional.pad(audio, (self._margin, -samples % self._block + self._margin))
        blocks = padded.unfold(1, len(self._matrix), self._block).contiguous()
        return (blocks @ self._matrix).flatten(1)[:, : round(samples * self._ratio)]
