"""The codec's causal convolutions as matrix products, with bias, residual and Snake fused in."""

from __future__ import annotations

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from engine.ops.kernels.common import is_hopper
from engine.ops.plain import NOT_FINITE
from engine.ops.types import Conv, Lanes, ResidualUnit, Snake
from engine.speech import PCM_SCALE

WIDEST_FUSED_UNIT = 256
"""Up to this many channels, a tile holds whole rows and so can run both convolutions of a unit."""


class Tile(NamedTuple):
    rows: int
    columns: int
    depth: int
    warps: int
    stages: int


def choose_tile(conv: Conv, whole_rows: bool, device: torch.device) -> Tile:
    outputs = conv.weight.shape[0]
    depth = min(64, conv.in_channels & -conv.in_channels)
    if whole_rows:
        columns = triton.next_power_of_2(outputs)
        return Tile(
            128 if is_hopper(device) else 64,
            columns,
            depth,
            8 if columns > 128 else 4,
            3 if is_hopper(device) else 2,
        )
    if is_hopper(device) and outputs % 256 == 0 and conv.taps > 2:
        return Tile(128, 256, depth, 8, 4)
    return Tile(128, 128, depth, 8, 3)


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
    y = _snake(y, frequency, gain, columns % CHANNELS, FAST)
    tl.store(out + places + (lane + 1) * out_halo * CHANNELS, y, mask)


@triton.jit(do_not_specialize=["batch", "length", "dilation", "out_halo"])
def _conv(
    x, weight, bias, inner_frequency, inner_gain, pointwise, pointwise_bias,
    residual, raw, frequency, gain, out, batch, length, dilation, out_halo,
    INPUTS: tl.constexpr, TAPS: tl.constexpr, N: tl.constexpr, CHANNELS: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, PIECE: tl.constexpr,
    FAST: tl.constexpr,
):  # fmt: skip
    COLUMN_TILES: tl.constexpr = (N + BLOCK_N - 1) // BLOCK_N
    tile, column = tl.program_id(0) // COLUMN_TILES, tl.program_id(0) % COLUMN_TILES * BLOCK_N
    span = length + (TAPS - 1) * dilation
    # Tiles skip the halos where they divide a lane evenly; else they run on, and drop those rows.
    first = tile * BLOCK_M
    if length % BLOCK_M == 0:
        first = first // length * span + first % length
    y = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for block in range(TAPS * INPUTS // BLOCK_K):
        tap, channel = block // (INPUTS // BLOCK_K), block % (INPUTS // BLOCK_K) * BLOCK_K
        y = tl.dot(x.load([first + tap * dilation, channel]), weight.load([column, block * BLOCK_K]).T, y)

    rows = first + tl.arange(0, BLOCK_M)[:, None]
    lane, time = rows // span, rows % span
    live = (time < length) & (lane < batch)
    columns = column + tl.arange(0, BLOCK_N)[None, :]
    if pointwise is None:
        _finish(y, columns, lane, time, live, length, out_halo, bias, residual, raw, frequency, gain, out,
                N, CHANNELS, FAST)  # fmt: skip
    else:
        y += tl.load(bias + columns % N).to(tl.float32)
        inner = _snake(y, inner_frequency, inner_gain, columns % N, FAST).to(out.dtype.element_ty)
        for piece in tl.static_range(0, N, PIECE):
            # Columns past N meet the zeros with which the weights' tile is padded.
            part = tl.dot(inner, pointwise.load([piece, 0]).T)
            _finish(part, piece + tl.arange(0, PIECE)[None, :], lane, time, live, length, out_halo,
                    pointwise_bias, residual, raw, frequency, gain, out, N, CHANNELS, FAST)  # fmt: skip


def convolve(
    x: Tensor, layer: Conv | ResidualUnit, snake: Snake, halo: int, residual: Tensor | None, keep_raw: bool
) -> tuple[Tensor, Tensor | None]:
    conv = layer if isinstance(layer, Conv) else layer.conv
    batch, span, inputs = x.shape
    length, outputs = span - conv.halo, conv.weight.shape[0]
    out = x.new_empty(batch, halo + length * conv.upsample, conv.out_channels)
    raw = x.new_empty(batch, length * conv.upsample, conv.out_channels) if keep_raw else None
    tile = choose_tile(conv, isinstance(layer, ResidualUnit), x.device)
    second: tuple[object, ...] = (None,) * 4
    if isinstance(layer, ResidualUnit):
        pointwise = TensorDescriptor.from_tensor(layer.pointwise.weight, [tile.depth, tile.columns])
        second = (layer.snake.frequency, layer.snake.gain, pointwise, layer.pointwise.bias)
    row_tiles = triton.cdiv(batch * (span if length % tile.rows else length), tile.rows)
    _conv[(row_tiles * triton.cdiv(outputs, tile.columns),)](
        TensorDescriptor.from_tensor(x.view(-1, inputs), [tile.rows, tile.depth]),
        TensorDescriptor.from_tensor(conv.weight, [tile.columns, tile.depth]),
        conv.bias, *second, residual, raw, snake.frequency, snake.gain, out,
        batch, length, conv.dilation, halo,
        inputs, conv.taps, outputs, conv.out_channels, tile.rows, tile.columns, tile.depth, tile.depth,
        x.dtype == torch.bfloat16, num_warps=tile.warps, num_stages=tile.stages,
    )  # fmt: skip
    return out, raw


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
    length, block = span - conv.halo, 128
    out = torch.empty(batch, length, dtype=torch.int16, device=x.device)
    _to_pcm[triton.cdiv(length, block), batch](
        x, conv.weight, conv.bias, out, length, inputs, conv.taps, PCM_SCALE, NOT_FINITE,
        block, min(32, inputs & -inputs),
    )  # fmt: skip
    return out
