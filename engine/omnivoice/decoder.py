"""Codes to samples, for many rows at once.

The decoder is not causal, so padding a row would change its tail. Rows lie end to end instead, with a gap
that is set to zero after every layer: each then sees just the zeros that it would see alone.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from engine.omnivoice import convolution
from engine.omnivoice.convolution import Convolution
from engine.omnivoice.quantizer import Quantizer
from engine.ops import Ops
from engine.ops.transfer import upload
from engine.runtime.weights import Weights

_TAPS = 7
_DILATIONS = (1, 3, 9)
# cuDNN makes a plan for every new length.
_LENGTH_STEP = 32


class Decoder:
    def __init__(self, ops: Ops, weights: Weights, config: Mapping[str, Any], quantizer: Quantizer) -> None:
        self._ops, self._weights = ops, weights
        self._convolve = convolution.convolve
        if ops.fused:
            from engine.omnivoice.kernels.convolution import convolve

            self._convolve = convolve
        latent, width = config["hidden_size"], config["decoder_hidden_size"]
        ratios = config["upsampling_ratios"]
        self.hop = math.prod(ratios)
        self.gap = max(_TAPS // 2, math.ceil(_TAPS // 2 * _DILATIONS[-1] / ratios[0]))
        self.bytes_per_frame = self.hop * (width >> len(ratios)) * (16 if ops.fused else 32)

        vectors = quantizer.vectors()
        narrow = weights.exact("fc2.weight", latent, vectors.shape[-1])
        self._table = vectors @ narrow.T
        self._table[0] += weights.exact("fc2.bias", latent)
        self._books = torch.arange(len(vectors), device=ops.device)

        # Each convolution also applies the Snake that opens whatever comes after it.
        stages = [f"block.{index}." for index in range(len(ratios))] + [""]
        self._first = self._plain("conv1", latent, width, _TAPS, snake=f"{stages[0]}snake1")
        self._blocks = []
        for block, following, ratio in zip(stages, stages[1:], ratios, strict=False):
            units = [f"{block}res_unit{number}." for number in (1, 2, 3)]
            upsample = self._upsampling(f"{block}conv_t1", width, ratio, snake=f"{units[0]}snake1")
            width //= 2
            pairs = [
                (
                    self._plain(f"{unit}conv1", width, width, _TAPS, f"{unit}snake2", dilation=dilation),
                    self._plain(f"{unit}conv2", width, width, 1, f"{after}snake1", keeps_sum=after in units),
                )
                for unit, after, dilation in zip(units, [*units[1:], following], _DILATIONS, strict=True)
            ]
            self._blocks.append((ratio, upsample, pairs))
        self._last = self._plain("conv2", width, 1, _TAPS, snake=None)
        del self._weights

    def __call__(self, rows: Sequence[Tensor]) -> tuple[Tensor, list[slice]]:
        """From each row's frames × codebooks, to fp32 samples and each row's place in them."""
        starts = list(accumulate((len(row) + self.gap for row in rows), initial=0))
        is_live = np.zeros(math.ceil((starts.pop() - self.gap) / _LENGTH_STEP) * _LENGTH_STEP, np.int8)
        spans = [(start, start + len(row)) for start, row in zip(starts, rows, strict=True)]
        for start, end in spans:
            is_live[start:end] = 1
        live, places = (upload(array, self._ops.device) for array in (is_live, np.flatnonzero(is_live)))

        # A broken row still holds masks. The engine fails it, but it must not read outside the table.
        codes = torch.cat(list(rows)).clamp(max=self._table.shape[1] - 1).long()
        latents = self._table.new_zeros(len(live), self._table.shape[2], dtype=self._ops.dtype)
        latents[places] = self._table[self._books, codes].sum(1).to(latents.dtype)

        _, signal = self._convolve(latents, self._first, live)
        for ratio, upsample, pairs in self._blocks:
            total, signal = (
                part.view(len(part) * ratio, -1) for part in self._convolve(signal, upsample, live)
            )
            for wide, pointwise in pairs:
                _, signal = self._convolve(signal, wide, live)
                total, signal = self._convolve(signal, pointwise, live, total)
        samples, _ = self._convolve(signal, self._last, live)
        return samples.flatten(), [slice(start * self.hop, end * self.hop) for start, end in spans]

    def _read(self, name: str, *shape: int) -> Tensor:
        return self._weights.exact(f"acoustic_decoder.{name}", *shape)

    def _plain(
        self, name: str, inputs: int, outputs: int, taps: int, snake: str | None, **settings: Any
    ) -> Convolution:
        weight = self._read(f"{name}.weight", outputs, inputs, taps).transpose(1, 2)
        return Convolution(
            weight=weight.contiguous().to(self._ops.dtype),
            bias=self._read(f"{name}.bias", outputs),
            alpha=self._read(f"{snake}.alpha", 1, outputs, 1).flatten() if snake else None,
            **settings,
        )

    def _upsampling(self, name: str, inputs: int, ratio: int, snake: str) -> Convolution:
        """A transposed convolution, as one of three taps that gives `ratio` output rows side by side."""
        outputs, cropped = inputs // 2, math.ceil(ratio / 2)
        weight = self._read(f"{name}.weight", inputs, outputs, 2 * ratio)
        weight = F.pad(weight, (ratio - cropped, cropped)).unflatten(2, (3, ratio)).flip(2)
        return Convolution(
            weight=weight.permute(3, 1, 2, 0).flatten(0, 1).contiguous().to(self._ops.dtype),
            bias=self._read(f"{name}.bias", outputs).repeat(ratio),
            alpha=self._read(f"{snake}.alpha", 1, outputs, 1).flatten().repeat(ratio),
            keeps_sum=True,
        )
