"""Launches every kernel at the sizes of the published models."""

import itertools
from unittest import mock

import torch

from engine.omnivoice.convolution import Convolution
from engine.omnivoice.kernels import unmasking
from engine.omnivoice.kernels.convolution import convolve
from engine.ops.fp8 import FP8
from engine.ops.fused import FusedOps
from engine.ops.kernels import common, products
from engine.ops.types import (
    Conv,
    DepthwiseNorm,
    Draw,
    Heads,
    Lanes,
    Norm,
    PagedRows,
    ResidualUnit,
    Rotation,
    Scaled,
    Snake,
)


def launch_qwen3() -> None:
    """Each kernel at the sizes of the 1.7B model."""
    ops = FusedOps(torch.device("cpu"), torch.bfloat16)

    def new(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.zeros(shape, dtype=dtype)

    def conv(inputs: int, outputs: int, taps: int, upsample: int = 1) -> Conv:
        return Conv(new(upsample * outputs, taps * inputs), new(upsample * outputs), taps, upsample=upsample)

    heads, norm, exact = Heads(16, 8, 128), Norm(new(2048), 1e-6), new(4096, dtype=torch.float32)
    rotation, cache, snake = Rotation(heads, exact, norm, norm), new(1, 2, 8, 16, 128), Snake(exact, exact)
    for rows in (1, 64, 512):
        x, qkv, index = new(rows, 2048), new(rows, 4096), new(rows, dtype=torch.int32)
        ops.embed(x, new(rows, 17, dtype=torch.int32))
        ops.norm_linear(x, norm, new(4096, 2048))
        ops.norm_gated(x, norm, new(12288, 2048))
        ops.add_linear(x, new(rows, 6144), new(2048, 6144))
        ops.rotate(qkv, rotation, index, cache, index)
        ops.short_attention(qkv, rotation, cache, 15)
        ops.sample(x, Draw(exact, index, exact, index, index), 1)
        ops.paged_attention(qkv, rotation, cache, PagedRows(index[:, None], index, index))
    for causal in (True, False):
        packed = ops.packed_attention(heads, causal=causal)
        packed.plan([len(qkv)])
        packed(qkv)
        ops.rotate_and_attend(packed, qkv, rotation, index)

    lanes = Lanes(index[:1], index[:1], index[:1])
    ops.window_attention(new(32, 3072), Rotation(Heads(16, 16, 64), exact), new(1, 2, 16, 72, 64), lanes)
    ops.carry(new(1, 86, 768), new(1, 54, 768), lanes, 32)
    ops.conv(new(1, 38, 1024), conv(1024, 1536, 7), snake)
    for channels, rate in ((768, 8), (384, 5), (192, 4), (96, 3)):
        ops.conv(new(1, 33, 2 * channels), conv(2 * channels, channels, 2, rate), snake, keep_raw=True)
        unit = ResidualUnit(conv(channels, channels, 7), snake, conv(channels, channels, 1))
        ops.residual_unit(new(1, 38, channels), new(1, 32, channels), unit, snake, halo=0, keep_raw=True)
    ops.depthwise_norm(
        new(1, 38, 1024), DepthwiseNorm(new(7, 1024, dtype=torch.float32), exact, exact, exact)
    )
    ops.to_pcm(new(1, 38, 96), conv(96, 1, 7))


def launch_products(fp8: bool) -> None:
    """What only `--reproducible` and `--precision fp8` launch, in every tile."""
    ops = FusedOps(torch.device("cpu"), torch.bfloat16, reproducible=True)
    x, exact, index = torch.zeros(128, 2048, dtype=ops.dtype), torch.zeros(2048), torch.zeros(128).int()
    norm, scaled = Norm(x[0], 1e-6), Scaled(torch.zeros(2048, 2048, dtype=FP8), exact)
    weights: list[torch.Tensor | Scaled] = [scaled.values.to(x), *[scaled] * fp8]
    for tile in products.HOPPER_TILES if common.is_hopper(ops.device) else products.PORTABLE_TILES:
        with mock.patch.object(products, "choose_tile", return_value=tile):
            for weight in weights:
                ops.norm_gated(x, norm, weight)
                ops.add_linear(x, x, weight)
    if fp8:
        rotation, cache = (
            Rotation(Heads(16, 8, 128), exact, norm, norm),
            torch.zeros(1, 2, 8, 16, 128, dtype=FP8),
        )
        qkv = x.repeat(1, 2)
        FusedOps(ops.device, ops.dtype).norm_linear(x[:1], norm, scaled)
        ops.rotate(qkv, rotation, index, cache, index)
        ops.short_attention(qkv, rotation, cache, 15)
        ops.paged_attention(qkv, rotation, cache, PagedRows(index[:, None], index, index))


def launch_omnivoice() -> None:
    """The kernels that only OmniVoice has, in every form that its codec launches."""
    codes, index = torch.zeros(2, 8, dtype=torch.int32), torch.zeros(2, dtype=torch.int32)
    guesses, scores = unmasking.score(torch.zeros(2, 8, 1025), codes, torch.zeros(2, 8))
    unmasking.reveal(codes, guesses, scores, index, index[:1], 16)
    for width in (64, 32):
        signal, exact = torch.zeros(32, width, dtype=torch.bfloat16), torch.zeros(32, width)
        weight, live = signal.new_zeros(width, 7, width), torch.ones(32, dtype=torch.int8)
        for keeps_sum, residual in itertools.product((False, True), (None, exact)):
            layer = Convolution(weight=weight, bias=exact[0], alpha=exact[0], keeps_sum=keeps_sum)
            convolve(signal, layer, live, residual)
    convolve(signal, Convolution(weight=weight[:1], bias=exact[0], alpha=None), live)
