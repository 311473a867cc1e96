"""A clip's speaker vector: log-mel frames through an ECAPA-TDNN.

Clips of different lengths share a batch, [clips, frames, channels]. Padding reflects at each clip's own end
and statistics skip what lies beyond it, so a clip's vector does not depend on its neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

Reader = Callable[..., Tensor]
"""`read(name, *shape)` gives a checkpoint's tensor on the device, in the model's dtype."""

_WINDOW = 1024
_HOP = 256
# The published configuration leaves these to the makers' class.
_DEFAULTS: dict[str, Any] = {
    "mel_dim": 128,
    "enc_channels": [512, 512, 512, 512, 1536],
    "enc_kernel_sizes": [5, 3, 3, 3, 1],
    "enc_dilations": [1, 2, 3, 4, 1],
    "enc_attention_channels": 128,
    "enc_res2net_scale": 8,
    "enc_se_channels": 128,
    "sample_rate": 24000,
}


def mel_filters(sample_rate: int, bands: int) -> NDArray[np.float32]:
    """Triangles of equal area on Slaney's scale, which is linear to 1 kHz (15 mel) and logarithmic above."""
    log_step = math.log(6.4) / 27
    mels = np.linspace(0, 15 + math.log(sample_rate / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))
    low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    hertz = np.fft.rfftfreq(_WINDOW, 1 / sample_rate)
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak)).clip(min=0)
    return (triangles * 2 / (high - low)).astype(np.float32)


class _Conv:
    """A convolution as one matrix product, which needs no plan for each new length."""

    def __init__(self, read: Reader, name: str, inputs: int, outputs: int, kernel: int = 1) -> None:
        self.weight = read(f"{name}.weight", outputs, inputs, kernel).transpose(1, 2).flatten(1)
        self.bias = read(f"{name}.bias", outputs)

    def __call__(self, x: Tensor, taps: Tensor | None = None) -> Tensor:
        if taps is not None:
            x = x.flatten(0, 1)[taps].flatten(2)
        return F.linear(x, self.weight, self.bias)


def _reflected_taps(lengths: Tensor, frames: int, kernel: int, dilation: int) -> Tensor:
    """[clips, frames, kernel]: the row of the flattened batch that each tap reads."""
    device = lengths.device
    offsets = (torch.arange(kernel, device=device) - kernel // 2) * dilation
    position = (torch.arange(frames, device=device)[:, None] + offsets).abs()
    position = torch.minimum(position, 2 * (lengths[:, None, None] - 1) - position).clamp(min=0)
    return position + frames * torch.arange(len(lengths), device=device)[:, None, None]


def _mean_and_deviation(x: Tensor, weights: Tensor) -> Tensor:
    mean = (weights * x).sum(1, keepdim=True)
    variance = (weights * (x - mean).square()).sum(1, keepdim=True)
    return torch.cat([mean, variance.clamp(min=1e-12).sqrt()], dim=-1).to(x.dtype)


class _Block:
    """Res2Net between two projections, gated by the clip's mean (squeeze and excitation)."""

    def __init__(self, read: Reader, name: str, width: int, kernel: int, config: dict[str, Any]) -> None:
        scale, squeezed = config["enc_res2net_scale"], config["enc_se_channels"]
        self.first = _Conv(read, f"{name}.tdnn1.conv", width, width)
        self.branches = [
            _Conv(read, f"{name}.res2net_block.blocks.{index}.conv", width // scale, width // scale, kernel)
            for index in range(scale - 1)
        ]
        self.last = _Conv(read, f"{name}.tdnn2.conv", width, width)
        self.squeeze = _Conv(read, f"{name}.se_block.conv1", width, squeezed)
        self.excite = _Conv(read, f"{name}.se_block.conv2", squeezed, width)

    def __call__(self, x: Tensor, taps: Tensor, evenly: Tensor) -> Tensor:
        parts = list(self.first(x).relu_().chunk(len(self.branches) + 1, dim=-1))
        for index, branch in enumerate(self.branches, start=1):
            parts[index] = branch(parts[index] + parts[index - 1] if index > 1 else parts[1], taps).relu_()
        y = self.last(torch.cat(parts, dim=-1)).relu_()
        mean = (y * evenly).sum(1, keepdim=True).to(y.dtype)
        return x + y * self.excite(self.squeeze(mean).relu_()).sigmoid_()


class SpeakerEncoder:
    def __init__(self, read: Reader, config: dict[str, Any], device: torch.device) -> None:
        config = _DEFAULTS | config
        *widths, joined = config["enc_channels"]
        kernels, attention = config["enc_kernel_sizes"], config["enc_attention_channels"]
        self.sample_rate: int = config["sample_rate"]
        self._reaches = list(zip(kernels, config["enc_dilations"], strict=True))
        self._first = _Conv(read, "blocks.0.conv", config["mel_dim"], widths[0], kernels[0])
        self._blocks = [
            _Block(read, f"blocks.{index}", widths[index], kernels[index], config)
            for index in range(1, len(widths))
        ]
        self._join = _Conv(read, "mfa.conv", joined, joined)
        self._attend = _Conv(read, "asp.tdnn.conv", 3 * joined, attention)
        self._score = _Conv(read, "asp.conv", attention, joined)
        self._project = _Conv(read, "fc", 2 * joined, config["enc_dim"])
        self._filters = torch.from_numpy(mel_filters(self.sample_rate, config["mel_dim"])).to(device)
        # The windowed Fourier basis: an FFT would build a plan for every new number of frames.
        basis = np.fft.rfft(np.diag(np.hanning(_WINDOW + 1)[:-1])).T
        self._fourier = torch.from_numpy(np.concatenate([basis.real, basis.imag])).to(device, torch.float32)

    def __call__(self, clips: Sequence[Tensor]) -> Tensor:
        """[clips, enc_dim], from float32 samples at `sample_rate`."""
        x = self._log_mel(clips).to(self._first.weight.dtype)
        frames = x.shape[1]
        lengths = torch.tensor([len(clip) // _HOP for clip in clips], device=x.device)
        inside = (torch.arange(frames, device=x.device) < lengths[:, None])[..., None]
        evenly = inside / lengths[:, None, None]

        x = self._first(x, _reflected_taps(lengths, frames, *self._reaches[0])).relu_()
        outputs = []
        for block, reach in zip(self._blocks, self._reaches[1:-1], strict=True):
            x = block(x, _reflected_taps(lengths, frames, *reach), evenly)
            outputs.append(x)
        x = self._join(torch.cat(outputs, dim=-1)).relu_()

        overall = _mean_and_deviation(x, evenly).expand(-1, frames, -1)
        scores = self._score(self._attend(torch.cat([x, overall], dim=-1)).relu_().tanh_())
        attention = scores.masked_fill_(~inside, -math.inf).softmax(1, dtype=torch.float32)
        return self._project(_mean_and_deviation(x, attention))[:, 0]

    def _log_mel(self, clips: Sequence[Tensor]) -> Tensor:
        margin = (_WINDOW - _HOP) // 2
        padded = [F.pad(clip[None], (margin, margin), mode="reflect")[0] for clip in clips]
        windows = torch.nn.utils.rnn.pad_sequence(padded, batch_first=True).unfold(1, _WINDOW, _HOP)
        real, imaginary = F.linear(windows, self._fourier).square_().chunk(2, dim=-1)
        return F.linear((real + imaginary + 1e-9).sqrt_(), self._filters).clamp_(min=1e-5).log_()
