"""The convolutions of wav2vec 2.0 and its kin, as matrix products over frames by channels.

cuDNN has no tensor-core kernel for the positional one, and takes 90 times as long over it. The others it
transposes there and back.
"""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_ALIGNMENT = 8
"""Tensor cores want rows that are a multiple of this."""
_TOGETHER = 4
"""Output frames that share one copy of their window, each with its own shifted copy of the weights."""
_GROUPS_AT_ONCE = 4


def speed_up(model: Any, *, slice_samples: int) -> None:
    """Replaces, in a base model of transformers, those convolutions that it recognises."""
    layers = getattr(getattr(model, "feature_extractor", None), "conv_layers", None)
    if layers is not None and FrontEnd.can_replace(layers):
        model.feature_extractor = FrontEnd(layers, slice_samples)
    for name, module in list(model.named_modules()):
        if "pos_conv_embed" in name and GroupedConvolution.can_replace(module):
            model.set_submodule(name, GroupedConvolution(module))


class GroupedConvolution(nn.Module):
    def __init__(self, conv: Any) -> None:
        super().__init__()
        self._groups, self._kernel, self._padding = conv.groups, conv.kernel_size[0], conv.padding[0]
        self._bias = conv.bias
        taps = conv.weight.unflatten(0, (conv.groups, -1)).permute(0, 3, 2, 1)
        shifted = [F.pad(taps, (0, 0, 0, 0, shift, _TOGETHER - shift)) for shift in range(_TOGETHER)]
        self._weights = torch.cat(shifted, 3).flatten(1, 2).split(_GROUPS_AT_ONCE)

    @staticmethod
    def can_replace(conv: nn.Module) -> bool:
        return (
            isinstance(conv, nn.Conv1d)
            and conv.stride == conv.dilation == (1,)
            and conv.weight.shape[1] % 4 == 0
            and conv.bias is not None
        )

    def forward(self, x: Tensor) -> Tensor:
        """Rows by channels by frames, in and out."""
        frames = x.shape[2] + 2 * self._padding - self._kernel + 1
        x = F.pad(x.transpose(1, 2), (0, 0, self._padding, self._padding + 1 + -frames % _TOGETHER))
        # Copied eight bytes at a time, which is several times as fast.
        groups = x.unflatten(2, (self._groups, -1)).permute(2, 0, 1, 3).contiguous().view(torch.int64)
        width = groups.shape[3]
        windows = groups.flatten(2).unfold(2, (self._kernel + _TOGETHER) * width, _TOGETHER * width)
        parts = [
            part.contiguous().view(x.dtype).flatten(1, 2) @ weight
            for part, weight in zip(windows.split(_GROUPS_AT_ONCE), self._weights, strict=True)
        ]
        out = torch.cat(parts).view(self._groups, len(x), windows.shape[2] * _TOGETHER, -1)
        return (out.permute(1, 2, 0, 3).flatten(2)[:, :frames] + self._bias).transpose(1, 2)


class FrontEnd(nn.Module):
    """From samples to frames, a few rows at a time: it needs ten times the memory of all that follows."""

    def __init__(self, layers: Any, slice_samples: int) -> None:
        super().__init__()
        self._layers = nn.Sequential(_FirstLayer(layers[0]), *map(_Layer, layers[1:]))
        self._shapes = [(layer.conv.kernel_size[0], layer.conv.stride[0]) for layer in layers]
        self._slice_samples = slice_samples

    @staticmethod
    def can_replace(layers: Any) -> bool:
        return all(layer.conv.kernel_size >= layer.conv.stride for layer in layers)

    def forward(self, audio: Tensor) -> Tensor:
        """Rows by channels by frames, as transformers expects it."""
        frames = audio.shape[1]
        for kernel, stride in self._shapes:
            frames = (frames - kernel) // stride + 1
        first, *others = self._layers
        multiple = math.prod(stride for _, stride in self._shapes[1:])
        parts = []
        for part in audio.split(max(self._slice_samples // audio.shape[1], 1)):
            # The rows are laid end to end. The frames that straddle two of them are cut off at the last.
            x = first(part, multiple).flatten(0, 1)
            for layer in others:
                x = layer(x)
            parts.append(x.unflatten(0, (len(part), -1))[:, :frames])
        return torch.cat(parts).transpose(1, 2)


class _FirstLayer(nn.Module):
    """Its output is the largest tensor of all, so a norm over time is folded into each row's weights."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv = layer.conv
        self._kernel, self._stride = conv.kernel_size[0], conv.stride[0]
        self._weight = conv.weight[:, 0].T.double()
        self._bias = torch.zeros_like(self._weight[0]) if conv.bias is None else conv.bias.double()
        self._norm, self._activation = getattr(layer, "layer_norm", None), layer.activation

    def forward(self, audio: Tensor, multiple: int) -> Tensor:
        """Rows by frames by channels, with the frames padded to a multiple."""
        windows = audio.unfold(1, self._kernel, self._stride)
        weight, bias = self._weight.expand(len(audio), -1, -1), self._bias.expand(len(audio), 1, -1)
        if isinstance(self._norm, nn.GroupNorm):
            weight, bias = self._normalised(windows.double(), self._norm)
        # The bias is the weight of a column of ones.
        spare = -(self._kernel + 1) % _ALIGNMENT
        windows = F.pad(windows, (0, 1 + spare, 0, -windows.shape[1] % multiple), value=1)
        x = windows @ F.pad(torch.cat([weight, bias], 1), (0, 0, 0, spare)).to(audio.dtype)
        return _activate(self._norm(x) if isinstance(self._norm, nn.LayerNorm) else x, self._activation)

    def _normalised(self, windows: Tensor, norm: nn.GroupNorm) -> tuple[Tensor, Tensor]:
        """A channel's mean and variance follow from those of the windows."""
        mean = windows.mean(1, keepdim=True)
        # Summed in stretches: one long product with so small a result would leave the card idle.
        stretches = F.pad(windows - mean, (0, 0, 0, -windows.shape[1] % 256)).unflatten(1, (-1, 256))
        covariance = (stretches.mT @ stretches).sum(1) / windows.shape[1]
        variance = (covariance @ self._weight * self._weight).sum(1, keepdim=True)
        weight = self._weight * norm.weight * torch.rsqrt(variance + norm.eps)
        return weight, norm.bias - mean @ weight


class _Layer(nn.Module):
    """With a stride's frames side by side in one row, each stride of the kernel is one product."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv = layer.conv
        self._width = conv.stride[0] * conv.in_channels
        taps = conv.weight.transpose(1, 2).flatten(1).split(self._width, 1)
        self._weights, self._bias = [tap.contiguous() for tap in taps], conv.bias
        self._norm, self._activation = getattr(layer, "layer_norm", nn.Identity()), layer.activation

    def forward(self, x: Tensor) -> Tensor:
        strides = x.view(-1, self._width)
        out = F.linear(strides, self._weights[0], self._bias)
        for ahead, weight in enumerate(self._weights[1:], 1):
            out[:-ahead].addmm_(strides[ahead:, : weight.shape[1]], weight.T)
        return _activate(self._norm(out), self._activation)


def _activate(x: Tensor, activation: nn.Module) -> Tensor:
    return torch.ops.aten.gelu_(x) if type(activation).__name__ == "GELUActivation" else activation(x)
