"""The codec decoder's one operation, in plain torch: a convolution and the Snake that follows it."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class Convolution:
    """Centred, with stride 1, over time × channels."""

    weight: Tensor
    """Outputs × taps × inputs."""
    bias: Tensor
    alpha: Tensor | None
    """Snake's frequency for each output; None where no Snake follows."""
    dilation: int = 1
    keeps_sum: bool = False
    """Whether the value before Snake is needed too."""


def convolve(
    signal: Tensor, layer: Convolution, live: Tensor, residual: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The sum in fp32, and its Snake in the signal's type. Both are zero in frames that are not `live`.

    A result that the layer does not give is empty.
    """
    taps = layer.weight.shape[1]
    total = F.conv1d(
        signal.T[None],
        layer.weight.transpose(1, 2),
        padding=taps // 2 * layer.dilation,
        dilation=layer.dilation,
    )[0].T
    total = total.float() + layer.bias
    if residual is not None:
        total += residual
    total = torch.where(live.repeat_interleave(len(signal) // len(live))[:, None] != 0, total, 0).contiguous()
    if layer.alpha is None:
        return total, signal.new_empty(0)
    snake = total + torch.sin(layer.alpha * total).square() / (layer.alpha + 1e-9)
    return total if layer.keeps_sum else total.new_empty(0), snake.to(signal.dtype)
