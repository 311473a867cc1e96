"""The host's side of on_chip.cu, which keeps a whole residual unit of the codec on a Hopper chip."""

from __future__ import annotations

from functools import cache

import torch
import triton
from torch import Tensor

from engine.ops.kernels import nvrtc
from engine.ops.types import Lanes, ResidualUnit, Snake

TAPS, LONGEST_HALO = 7, 54
# By channels: a tile's rows and threads, and the depth and number of the weights' slots.
TILES = {96: (256, 256, 48, 5), 192: (128, 256, 32, 3), 384: (128, 512, 32, 3)}


def fits(unit: ResidualUnit) -> bool:
    conv = unit.conv
    is_known = conv.out_channels in TILES and conv.taps == TAPS and conv.halo <= LONGEST_HALO
    return is_known and nvrtc.suits(conv.weight)


def constants(channels: int) -> dict[str, int]:
    sizes = dict(zip(("ROWS", "THREADS", "DEPTH", "SLOTS"), TILES[channels], strict=True))
    # An odd number of rows spreads a row's chunks over the banks of shared memory.
    return sizes | {"C": channels, "HELD_ROWS": sizes["ROWS"] + LONGEST_HALO | 1}


@cache
def _kernel(channels: int, device: torch.device) -> nvrtc.Kernel:
    sizes = constants(channels)
    # The tile, the slots, six fp32 vectors, and room for alignment and barriers.
    shared = 2 * channels * (sizes["HELD_ROWS"] + sizes["SLOTS"] * sizes["DEPTH"] + 12) + 256
    return nvrtc.Kernel("on_chip", sizes, device, sizes["THREADS"], shared)


class OnChipUnit:
    def __init__(self, entry: Snake, unit: ResidualUnit, exit: Snake | None) -> None:
        self._conv, self._activates = unit.conv, exit is not None
        channels, last = unit.conv.out_channels, exit or entry
        self._kernel = _kernel(channels, unit.conv.weight.device)
        # The tensor cores give a thread 2 of every 8 outputs. So ordered, its 8 of 32 are neighbours.
        pointwise = unit.pointwise.weight.view(-1, 4, 4, 2, channels).transpose(1, 2).reshape(channels, -1)
        both = torch.cat((unit.conv.weight, pointwise), 1)
        self._weights = both.unflatten(1, (-1, 8)).transpose(0, 1).contiguous()
        vectors = [unit.conv.bias, unit.snake.frequency, unit.snake.gain, unit.pointwise.bias]
        vectors += [last.frequency, last.gain, entry.frequency, entry.gain]
        self._vectors = torch.stack([vector.float() for vector in vectors])

    def __call__(self, x: Tensor, halo: int, lanes: Lanes, frames: int) -> Tensor:
        batch, span, channels = x.shape
        length = span - self._conv.halo
        out = x.new_empty(batch, halo + length, channels)
        self._kernel(
            (triton.cdiv(length, TILES[channels][0]), batch),
            x, self._weights, self._vectors, lanes.valid, out,
            length, length // frames, self._conv.dilation, halo, int(self._activates),
        )  # fmt: skip
        return out
