"""Attention for many tokens a row: packed sequences, and the codec's sliding window."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import (
    attend_block,
    blocks_of,
    halves,
    is_hopper,
    rotated,
    rotated_halves,
    softmax_scale,
)
from engine.ops.kernels.rows import rotation_arguments, rotation_eps
from engine.ops.types import LONGEST_CHUNK, Heads, Lanes, Rotation

PACKED_QUERIES = 64
"""Query tokens to a tile of packed attention."""


@triton.jit
def _packed(
    qkv, tiles, out, scale,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, CAUSAL: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    WIDTH: tl.constexpr = (HEADS + 2 * KV_HEADS) * DIM
    head, tile = tl.program_id(0), tiles + tl.program_id(1) * 4
    first, last, begin, end = tl.load(tile), tl.load(tile + 1), tl.load(tile + 2), tl.load(tile + 3)
    rows, dims = first + tl.arange(0, BLOCK_M)[:, None], tl.arange(0, DIM)[None, :]
    query = tl.load(qkv + rows * WIDTH + head * DIM + dims, rows < last, 0.0)
    keys = qkv + (HEADS + head // (HEADS // KV_HEADS)) * DIM + dims
    peak = tl.full((BLOCK_M,), -1e30, tl.float32)
    total = tl.zeros((BLOCK_M,), tl.float32)
    mixed = tl.zeros((BLOCK_M, DIM), tl.float32)
    if CAUSAL:
        end = tl.minimum(end, last)
    for start in range(begin, end, BLOCK_N):
        tokens = start + tl.arange(0, BLOCK_N)
        key = tl.load(keys + tokens[:, None] * WIDTH, tokens[:, None] < end, 0.0)
        value = tl.load(keys + tokens[:, None] * WIDTH + KV_HEADS * DIM, tokens[:, None] < end, 0.0)
        visible = tokens[None, :] < end
        if CAUSAL:
            visible = visible & (tokens[None, :] <= rows)
        peak, total, mixed = attend_block(query, key, value, visible, peak, total, mixed, scale)
    tl.store(out + (rows * HEADS + head) * DIM + dims, mixed / tl.maximum(total, 1e-30)[:, None], rows < last)


@triton.jit
def _packed_groups(
    qkv, blocks, tiles, out, scale, query_norm, table, positions, eps,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, TOKENS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Not causal, for Hopper. The heads of a group share their keys, which the copy engine loads."""
    WIDTH: tl.constexpr = (HEADS + 2 * KV_HEADS) * DIM
    GROUP: tl.constexpr = HEADS // KV_HEADS
    tile, column = tiles + tl.program_id(1) * 4, (HEADS + tl.program_id(0)) * DIM
    first, last, begin, end = tl.load(tile), tl.load(tile + 1), tl.load(tile + 2), tl.load(tile + 3)
    both, dims = tl.arange(0, TOKENS * GROUP)[:, None], tl.arange(0, DIM)[None, :]
    rows, heads = first + both // GROUP, tl.program_id(0) * GROUP + both % GROUP
    if positions is None:
        query = tl.load(qkv + rows * WIDTH + heads * DIM + dims, rows < last, 0.0)
    else:
        own, half = tl.maximum(tl.minimum(rows, last - 1), 0), tl.arange(0, DIM // 2)[None, :]
        cos, sin = halves(table + tl.load(positions + own) * DIM + half, DIM)
        low, high = rotated_halves(
            qkv + own * WIDTH + heads * DIM + half, query_norm, half, cos, sin, eps, DIM
        )
        pairs = tl.join(low.to(qkv.dtype.element_ty), high.to(qkv.dtype.element_ty))
        query = tl.reshape(tl.permute(pairs, (0, 2, 1)), (TOKENS * GROUP, DIM))
    peak = tl.full((TOKENS * GROUP,), -1e30, tl.float32)
    total = tl.zeros((TOKENS * GROUP,), tl.float32)
    mixed = tl.zeros((TOKENS * GROUP, DIM), tl.float32)
    if end - begin < BLOCK:
        tokens = begin + tl.arange(0, BLOCK)
        keys = qkv + tokens[:, None] * WIDTH + column + dims
        key = tl.load(keys, tokens[:, None] < end, 0.0)
        value = tl.load(keys + KV_HEADS * DIM, tokens[:, None] < end, 0.0)
        peak, total, mixed = attend_block(query, key, value, tokens[None, :] < end, peak, total, mixed, scale)
    else:
        for start in range(begin, end, BLOCK):
            # The last block steps back, for another sequence's values must not be read: they may be NaN.
            at = tl.minimum(start, end - BLOCK)
            scores = tl.dot(query, blocks.load([at, column]).T)
            if at < start:
                scores = tl.where(at + tl.arange(0, BLOCK)[None, :] >= start, scores, float("-inf"))
            values = blocks.load([at, column + KV_HEADS * DIM])
            new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
            weights, decay = tl.exp2(scores * scale - new_peak[:, None]), tl.exp2(peak - new_peak)
            mixed = tl.dot(weights.to(values.dtype), values, mixed * decay[:, None])
            peak, total = new_peak, total * decay + tl.sum(weights, 1)
    mixed *= (1 / tl.maximum(total, 1e-30))[:, None]
    tl.store(out + (rows * HEADS + heads) * DIM + dims, mixed, rows < last)


def shares_keys(heads: Heads, causal: bool, device: torch.device) -> bool:
    return is_hopper(device) and not causal and heads.group == 2


def packed_attention(
    qkv: Tensor, heads: Heads, tiles: Tensor, causal: bool, queries: tuple[Rotation, Tensor] | None = None
) -> Tensor:
    """`tiles` is int32 [n, 4]: the range of a tile's queries, then the range of its keys.

    Where it `shares_keys`, `queries` may give the rotation and the positions that they still need.
    """
    out = qkv.new_empty(len(qkv), heads.query * heads.dim)
    if shares_keys(heads, causal, qkv.device):
        turn: tuple[object, ...] = None, None, None, 0.0
        if queries:
            norm, _, table = rotation_arguments(queries[0])
            turn = norm, table, queries[1], rotation_eps(queries[0])
        # With so few registers and stages, two programs fit a multiprocessor.
        _packed_groups[heads.kv, len(tiles)](
            qkv, blocks_of(qkv, 64, heads.dim), tiles, out, softmax_scale(heads.dim), *turn,
            heads.query, heads.kv, heads.dim, PACKED_QUERIES, 64, num_warps=8, num_stages=2, maxnreg=128,
        )  # fmt: skip
        return out
    _packed[heads.query, len(tiles)](
        qkv, tiles, out, softmax_scale(heads.dim), heads.query, heads.kv, heads.dim, causal,
        PACKED_QUERIES, 64, num_warps=4, num_stages=3 if is_hopper(qkv.device) else 2,
    )  # fmt: skip
    return out


@triton.jit(do_not_specialize=["frames"], do_not_specialize_on_alignment=["index", "done", "valid"])
def _window(
    qkv, table, ring, index, done, valid, out, frames, lane_stride, scale,
    HEADS: tl.constexpr, DIM: tl.constexpr, WINDOW: tl.constexpr,
    BLOCK_T: tl.constexpr, BLOCK_W: tl.constexpr,
):  # fmt: skip
    head, row = tl.program_id(0), tl.program_id(1)
    seen, real = tl.load(done + row), tl.load(valid + row)
    offsets, dims = tl.arange(0, BLOCK_T), tl.arange(0, DIM)[None, :]
    column = offsets[:, None]
    queries = qkv + ((row * frames + column) * 3 * HEADS + head) * DIM
    angles = table + (seen + tl.minimum(column, frames - 1)) * DIM
    value = tl.load(queries + 2 * HEADS * DIM + dims, column < real, 0.0)
    query = rotated(queries, column < real, None, angles, 0.0, DIM, False).to(value.dtype)
    key = rotated(queries + HEADS * DIM, column < real, None, angles, 0.0, DIM, False).to(value.dtype)

    # A key's place in the block follows from its position, so the sums do not depend on where chunks end.
    last = seen + BLOCK_T - 1
    positions = last - (last + BLOCK_W - tl.arange(0, BLOCK_W)) % BLOCK_W
    tall = positions[:, None]
    past = ring + tl.load(index + row).to(tl.int64) * lane_stride + head * WINDOW * DIM + dims
    held = (tall >= tl.maximum(seen - WINDOW, 0)) & (tall < seen)
    places = tl.maximum(tall, 0) % WINDOW * DIM
    placing = (tall == seen + offsets[None, :]).to(value.dtype)
    keys = tl.load(past + places, held, 0.0) + tl.dot(placing, key).to(value.dtype)
    values = tl.load(past + HEADS * WINDOW * DIM + places, held, 0.0) + tl.dot(placing, value).to(value.dtype)

    age = seen + column - positions[None, :]
    visible = (positions[None, :] >= 0) & (age >= 0) & (age < WINDOW)
    peak = tl.full((BLOCK_T,), -1e30, tl.float32)
    total, mixed = tl.zeros((BLOCK_T,), tl.float32), tl.zeros((BLOCK_T, DIM), tl.float32)
    peak, total, mixed = attend_block(query, keys, values, visible, peak, total, mixed, scale)
    tl.store(
        out + ((row * frames + column) * HEADS + head) * DIM + dims, mixed / total[:, None], column < frames
    )

    tl.debug_barrier()
    kept = (column < real) & (column >= real - WINDOW)
    tl.store(past + (seen + column) % WINDOW * DIM, key, kept)
    tl.store(past + (HEADS * WINDOW + (seen + column) % WINDOW) * DIM, value, kept)


def window_attention(
    qkv: Tensor, rotation: Rotation, ring: Tensor, lanes: Lanes, reproducible: bool
) -> Tensor:
    """For heads with no groups and no normalisation, as the codec has them."""
    heads, batch, window = rotation.heads, len(lanes.index), ring.shape[3]
    frames = len(qkv) // batch
    out = qkv.new_empty(len(qkv), heads.query * heads.dim)
    block = max(LONGEST_CHUNK if reproducible else 16, triton.next_power_of_2(frames))
    _window[heads.query, batch](
        qkv, rotation.table, ring, lanes.index, lanes.done, lanes.valid, out, frames, ring.stride(0),
        softmax_scale(heads.dim), heads.query, heads.dim, window,
        block, triton.next_power_of_2(window + block),
    )  # fmt: skip
    return out
