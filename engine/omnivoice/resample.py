"""The resampling filter that the codec was trained behind (torchaudio's default), without torchaudio."""

from __future__ import annotations

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_ZERO_CROSSINGS = 6
_ROLLOFF = 0.99


def resample(samples: Tensor, rate: int, new_rate: int) -> Tensor:
    """A Hann-windowed sinc over one channel. Memory does not depend on how the two rates divide."""
    if rate == new_rate:
        return samples
    common = math.gcd(rate, new_rate)
    down, up = rate // common, new_rate // common
    cutoff = _ROLLOFF * min(down, up) / down
    reach = math.ceil(_ZERO_CROSSINGS / cutoff)

    taps = torch.arange(-reach, reach + 1, device=samples.device)
    phases = torch.arange(up, device=samples.device, dtype=torch.float64) / up
    distance = ((taps - phases[:, None]) * cutoff).clamp(-_ZERO_CROSSINGS, _ZERO_CROSSINGS)
    window = torch.cos(distance * math.pi / (2 * _ZERO_CROSSINGS)) ** 2
    filters = (cutoff * torch.sinc(distance) * window).to(samples.dtype)

    places = torch.arange(-(-len(samples) * up // down), device=samples.device) * down
    neighbours = F.pad(samples, (reach, reach)).unfold(0, len(taps), 1)
    return (neighbours[places // up] * filters[places % up]).sum(1)
