"""The codec's causal convolutions as matrix products, with bias, residual and Snake fused in."""

from __future__ import annotations

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import blocks_of, is_hopper, load_block
from engine.ops.plain import NOT_FINITE
from engine.ops.types import Conv, DepthwiseNorm, Lanes, ResidualUnit, Snake
from engine.speech import PCM_SCALE

WIDEST_FUSED_UNIT = 256
"""Up to this many channels, a tile holds whole rows and so can run both convolutions of a unit."""


class Tile(NamedTuple):
    rows: int
    columns: int
    """A power of two, or one and a half times that: the codec's last layers have 192 and 96 channels."""
    depth: int
    warps: int
    stages: int


# The fastest on an H200 for the published codec, by inputs, outputs and taps.
HOPPER_TILES = {
    (1024, 1536, 7): Tile(128, 256, 64, 8, 4),
    (1536, 6144, 2): Tile(128, 256, 64, 8, 4),
    (768, 768, 7): Tile(128, 256, 64, 8, 4),
    (768, 768, 1): Tile(128, 64, 64, 4, 3),
    (768, 1920, 2): Tile(128, 128, 64, 4, 3),
    (384, 384, 7): Tile(256, 128, 64, 8, 4),
    (384, 384, 1): Tile(64, 128, 64, 4, 3),
    (384, 768, 2): Tile(128, 128, 64, 8, 3),
    (192, 192, 7): Tile(64, 192, 64, 4, 3),
    (192, 288, 2): Tile(128, 96, 64, 4, 3),
    (96, 96, 7): Tile(128, 96, 32, 4, 4),
}


def choose_tile(conv: Conv, whole_rows: bool, device: torch.device) -> Tile:
    outputs = conv.weight.shape[0]
    if is_hopper(device) and (tile := HOPPER_TILES.get((conv.in_channels, outputs, conv.taps))):
        return tile
    # Shallow tiles in four stages fit the 99 KiB of shared memory that the smallest cards have.
    depth = min(32, conv.in_channels & -conv.in_channels)
    if whole_rows:
        columns = triton.next_power_of_2(outputs)
        if columns >= 64 and 4 * outputs <= 3 * columns:
            columns = 3 * columns // 4
    else:
        columns = 96 if outputs % 128 and not outputs % 96 else 128
    # One tap is little arithmetic for its memory traffic, which more and smaller tiles hide better.
    return Tile(64 if conv.taps == 1 else 128, columns, depth, 8 if columns > 128 else 4, 4)


@triton.jit
def _snake(x, frequency, gain, channels, FAST: tl.constexpr):
    angle = x * tl.load(frequency + channels)
    if FAST:
        # The hardware's sine is exact far beyond what bf16 keeps, and many times cheaper.
        wave = tl.inline_asm_elementwise("sin.approx.ftz.f32 $0, $1;", "=f,f", [angle], tl.float32, True, 1)
    else:
        wave = tl.sin(angle)
    return x + tl.load(gain + channels) * wave * wave


@triton.jit
def _finish(
    y, columns, lane, time, live, length, out_halo, bias, residual, raw, frequency, gain, out,
    N: tl.constexpr, CHANNELS: tl.constexpr, FAST: tl.constexpr,
):  # fmt: skip
    mask = live & (columns < N)
    y += tl.load(bias + columns % N).to(tl.float32)
    places = (lane * length + time) * N + columns
    if residual is not None:
        y += tl.load(residual + places, mask).to(tl.float32)
    if raw is not None:
        tl.store(raw + places, y, mask)
    if frequency is not None:
        y = _snake(y, frequency, gain, columns % CHANNELS, FAST)
    tl.store(out + places + (lane + 1) * out_halo * CHANNELS, y, mask)


@triton.jit
def _activate(y, columns, bias, frequency, gain, N: tl.constexpr, FAST: tl.constexpr):
    y += tl.load(bias + columns % N).to(tl.float32)
    return _snake(y, frequency, gain, columns % N, FAST).to(bias.dtype.element_ty)


@triton.jit(do_not_specialize=["batch", "length", "dilation", "out_halo"])
def _conv(
    x, weight, rest_weight, bias, inner_frequency, inner_gain, pointwise, rest_pointwise, pointwise_bias,
    residual, raw, frequency, gain, out, batch, length, dilation, out_halo,
    INPUTS: tl.constexpr, TAPS: tl.constexpr, N: tl.constexpr, CHANNELS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, REST: tl.constexpr, BLOCK_K: tl.constexpr,
    FAST: tl.constexpr,
):  # fmt: skip
    """A block's sides are powers of two, so a tile's columns are `BLOCK_N` and then, if any, `REST`."""
    COLUMN_TILES: tl.constexpr = (N + BLOCK_N + REST - 1) // (BLOCK_N + REST)
    tile, column = tl.program_id(0) // COLUMN_TILES, tl.program_id(0) % COLUMN_TILES * (BLOCK_N + REST)
    span = length + (TAPS - 1) * dilation
    # Tiles skip the halos where they divide a lane evenly; else they run on, and drop those rows.
    first = tile * BLOCK_M
    if length % BLOCK_M == 0:
        first = first // length * span + first % length
    y = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    if REST:
        rest = tl.zeros((BLOCK_M, REST), tl.float32)
    K: tl.constexpr = TAPS * INPUTS
    for block in range(K // BLOCK_K):
        tap, channel = block // (INPUTS // BLOCK_K), block % (INPUTS // BLOCK_K) * BLOCK_K
        inputs = load_block(x, first + tap * dilation, channel, batch * span - 1, INPUTS, BLOCK_M, BLOCK_K)
        y = tl.dot(inputs, load_block(weight, column, block * BLOCK_K, N - 1, K, BLOCK_N, BLOCK_K).T, y)
        if REST:
            weights = load_block(rest_weight, column + BLOCK_N, block * BLOCK_K, N - 1, K, REST, BLOCK_K)
            rest = tl.dot(inputs, weights.T, rest)

    rows = first + tl.arange(0, BLOCK_M)[:, None]
    lane, time = rows // span, rows % span
    live = (time < length) & (lane < batch)
    columns = column + tl.arange(0, BLOCK_N)[None, :]
    if REST:
        rest_columns = column + BLOCK_N + tl.arange(0, REST)[None, :]
    if pointwise is None:
        _finish(y, columns, lane, time, live, length, out_halo, bias, residual, raw, frequency, gain, out,
                N, CHANNELS, FAST)  # fmt: skip
        if REST:
            _finish(rest, rest_columns, lane, time, live, length, out_halo, bias, residual, raw,
                    frequency, gain, out, N, CHANNELS, FAST)  # fmt: skip
    else:
        inner = _activate(y, columns, bias, inner_frequency, inner_gain, N, FAST)
        if REST:
            inner_rest = _activate(rest, rest_columns, bias, inner_frequency, inner_gain, N, FAST)
        for piece in tl.static_range(0, N, BLOCK_K):
            # Columns past N meet the zeros with which the weights' tile is padded.
            part = tl.dot(inner, load_block(pointwise, piece, 0, N - 1, N, BLOCK_K, BLOCK_N).T)
            if REST:
                part = tl.dot(
                    inner_rest, load_block(rest_pointwise, piece, BLOCK_N, N - 1, N, BLOCK_K, REST).T, part
                )
            _finish(part, piece + tl.arange(0, BLOCK_K)[None, :], lane, time, live, length, out_halo,
                    pointwise_bias, residual, raw, frequency, gain, out, N, CHANNELS, FAST)  # fmt: skip


def convolve(
    x: Tensor,
    layer: Conv | ResidualUnit,
    snake: Snake | None,
    halo: int,
    residual: Tensor | None,
    keep_raw: bool,
) -> tuple[Tensor, Tensor | None]:
    conv = layer if isinstance(layer, Conv) else layer.conv
    batch, span, inputs = x.shape
    length, outputs = span - conv.halo, conv.weight.shape[0]
    out = x.new_empty(batch, halo + length * conv.upsample, conv.out_channels)
    raw = x.new_empty(batch, length * conv.upsample, conv.out_channels) if keep_raw else None
    tile = choose_tile(conv, isinstance(layer, ResidualUnit), x.device)
    block = 1 << (tile.columns.bit_length() - 1)
    widths = block, tile.columns - block

    second: tuple[object, ...] = (None,) * 5
    if isinstance(layer, ResidualUnit):
        pointwise = [blocks_of(layer.pointwise.weight, tile.depth, width) for width in widths]
        second = (layer.snake.frequency, layer.snake.gain, *pointwise, layer.pointwise.bias)
    row_tiles = triton.cdiv(batch * (span if length % tile.rows else length), tile.rows)
    _conv[(row_tiles * triton.cdiv(outputs, tile.columns),)](
        blocks_of(x.view(-1, inputs), tile.rows, tile.depth),
        *[blocks_of(conv.weight, width, tile.depth) for width in widths],
        conv.bias, *second, residual, raw, snake and snake.frequency, snake and snake.gain, out,
        batch, length, conv.dilation, halo,
        inputs, conv.taps, outputs, conv.out_channels, tile.rows, *widths, tile.depth,
        x.dtype == torch.bfloat16, num_warps=tile.warps, num_stages=tile.stages,
    )  # fmt: skip
    return out, raw


@triton.jit(do_not_specialize=["length"])
def _depthwise_norm(
    x, taps, bias, gain, shift, out, length, eps, WIDTH: tl.constexpr, TAPS: tl.constexpr, BLOCK: tl.constexpr
):  # fmt: skip
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    real = columns < WIDTH
    first = x + (row + row // length * (TAPS - 1)) * WIDTH + columns
    y = tl.load(bias + columns, real, 0.0)
    for tap in tl.static_range(TAPS):
        y += tl.load(first + tap * WIDTH, real, 0.0) * tl.load(taps + tap * WIDTH + columns, real, 0.0)
    y = tl.where(real, y - tl.sum(y) / WIDTH, 0.0)
    y *= tl.rsqrt(tl.sum(y * y) / WIDTH + eps) * tl.load(gain + columns, real)
    tl.store(out + row * WIDTH + columns, y + tl.load(shift + columns, real), real)


def depthwise_norm(x: Tensor, layer: DepthwiseNorm) -> Tensor:
    (batch, span, width), taps = x.shape, len(layer.taps)
    out = x.new_empty(batch, span - taps + 1, width)
    _depthwise_norm[(batch * out.shape[1],)](
        x, layer.taps, layer.bias, layer.gain, layer.shift, out, out.shape[1], layer.eps,
        width, taps, triton.next_power_of_2(width),
    )  # fmt: skip
    return out


@triton.jit(
    do_not_specialize=["span", "halo", "rate"], do_not_specialize_on_alignment=["index", "done", "valid"]
)
def _carry(
    x, state, index, done, valid, lane_stride, channels, span, halo, rate,
    BLOCK_ROWS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0)
    rows, columns = tl.arange(0, BLOCK_ROWS)[:, None], tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    mask = (rows < halo) & (columns < channels)
    kept = state + tl.load(index + row).to(tl.int64) * lane_stride + columns
    lane = x + row * span * channels + columns
    started = tl.load(done + row) > 0
    tl.store(lane + rows * channels, tl.load(kept + rows * channels, mask & started, 0.0), mask)
    # After a short chunk the newest rows reach back into the halo.
    tl.debug_barrier()
    newest = tl.load(lane + (tl.load(valid + row) * rate + rows) * channels, mask)
    tl.store(kept + rows * channels, newest, mask)


def carry(x: Tensor, state: Tensor, lanes: Lanes, rate: int) -> None:
    batch, span, channels = x.shape
    halo, block = state.shape[1], 128
    _carry[batch, triton.cdiv(channels, block)](
        x, state, lanes.index, lanes.done, lanes.valid, state.stride(0), channels, span, halo, rate,
        max(8, triton.next_power_of_2(halo)), block,
    )  # fmt: skip


@triton.jit(do_not_specialize=["length"])
def _to_pcm(
    x, weight, bias, out, length,
    INPUTS: tl.constexpr, TAPS: tl.constexpr, SCALE: tl.constexpr, MARK: tl.constexpr,
    BLOCK: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    time, lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1)
    rows = x + (lane * (length + TAPS - 1) + time)[:, None] * INPUTS
    total = tl.zeros((BLOCK, BLOCK_K), tl.float32)
    # With no dilation, a sample's whole receptive field is one run of memory.
    for start in tl.static_range(0, TAPS * INPUTS, BLOCK_K):
        inputs = start + tl.arange(0, BLOCK_K)[None, :]
        total += tl.load(rows + inputs, time[:, None] < length, 0.0).to(tl.float32) * tl.load(weight + inputs)
    samples = tl.sum(total, 1) + tl.load(bias)
    pcm = tl.floor(tl.minimum(tl.maximum(samples, -1.0), 1.0) * SCALE + 0.5)
    pcm = tl.where(tl.abs(samples) < float("inf"), pcm, MARK)
    tl.store(out + lane * length + time, pcm.to(tl.int16), time < length)


def to_pcm(x: Tensor, conv: Conv) -> Tensor:
    batch, span, inputs = x.shape
    length, block = span - conv.halo, 32
    out = torch.empty(batch, length, dtype=torch.int16, device=x.device)
    _to_pcm[triton.cdiv(length, block), batch](
        x, conv.weight, conv.bias, out, length, inputs, conv.taps, PCM_SCALE, NOT_FINITE,
        block, min(32, inputs & -inputs), num_warps=2,
    )  # fmt: skip
    return out
