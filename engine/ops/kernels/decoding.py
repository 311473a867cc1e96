"""Attention for one new token a row, with its normalisation, rotation and cache write fused in."""

from __future__ import annotations

import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import (
    attend_block,
    await_inputs,
    early_launch,
    halves,
    rotated,
    rotated_halves,
    softmax_scale,
)
from engine.ops.kernels.rows import rotation_arguments, rotation_eps
from engine.ops.types import PagedRows, Rotation

# From here on the card is full with one program a row, and does less work so.
MANY_ROWS = 512


@triton.jit
def _new_key_and_value(
    row, head, key_norm, angles, eps, cache, HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr
):  # fmt: skip
    """Rounded as the cache holds them."""
    only = tl.arange(0, 1)[:, None]
    keys = row + (HEADS + head + only) * DIM
    key = rotated(keys, only == 0, key_norm, angles, eps, DIM, key_norm is not None)
    value = tl.load(keys + KV_HEADS * DIM + tl.arange(0, DIM)[None, :]).to(tl.float32)
    return key.to(cache.dtype.element_ty), value.to(cache.dtype.element_ty)


@triton.jit(do_not_specialize=["width"], do_not_specialize_on_alignment=["positions", "locations"])
def _paged(
    qkv, query_norm, key_norm, table, cache, pages, positions, locations, out, width, eps, scale,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, PAGE: tl.constexpr,
    BLOCK: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    await_inputs(EARLY)
    GROUP: tl.constexpr = HEADS // KV_HEADS
    head, index = tl.program_id(0), tl.program_id(1)
    row = qkv + index * (HEADS + 2 * KV_HEADS) * DIM
    position = tl.load(positions + index)
    angles = table + position * DIM
    dims = tl.arange(0, DIM)[None, :]
    # The tensor cores take 16 rows at the least; those past the group are zero.
    members = tl.arange(0, 16)[:, None]
    queries = row + (head * GROUP + members) * DIM
    query = rotated(queries, members < GROUP, query_norm, angles, eps, DIM, query_norm is not None)
    key, value = _new_key_and_value(row, head, key_norm, angles, eps, cache, HEADS, KV_HEADS, DIM)
    location = tl.load(locations + index).to(tl.int64)
    places = cache + ((location // PAGE * 2 * KV_HEADS + head) * PAGE + location % PAGE) * DIM + dims
    tl.store(places, key)
    tl.store(places + KV_HEADS * PAGE * DIM, value)

    # The new token starts the softmax, so nothing reads back what was just written.
    peak = tl.sum(query * key.to(tl.float32), 1) * scale
    total = tl.full((16,), 1.0, tl.float32)
    mixed = tl.broadcast_to(value.to(tl.float32), (16, DIM))
    # FP8 widens to fp16 in one instruction.
    query = query.to(tl.float16 if value.dtype.is_fp8() else value.dtype)
    for start in range(0, position, BLOCK):
        tokens = start + tl.arange(0, BLOCK)
        seen = tokens < position
        page = tl.load(pages + index * width + tokens // PAGE, seen, 0).to(tl.int64)
        past = cache + (((page * 2 * KV_HEADS + head) * PAGE + tokens % PAGE) * DIM)[:, None] + dims
        keys = tl.load(past, seen[:, None], 0.0).to(query.dtype)
        values = tl.load(past + KV_HEADS * PAGE * DIM, seen[:, None], 0.0).to(query.dtype)
        peak, total, mixed = attend_block(query, keys, values, seen[None, :], peak, total, mixed, scale)
    tl.store(
        out + (index * HEADS + head * GROUP + members) * DIM + dims, mixed / total[:, None], members < GROUP
    )


def paged_tile(rows: int, reproducible: bool) -> tuple[int, int, int]:
    """Tokens a block, warps and stages. Few rows need more warps each to fill the card."""
    return (32, 1, 2) if rows > 64 or reproducible else (64, 4, 3) if rows > 32 else (128, 4, 2)


def paged_attention(
    qkv: Tensor, rotation: Rotation, cache: Tensor, rows: PagedRows, reproducible: bool
) -> Tensor:
    heads = rotation.heads
    out = qkv.new_empty(len(qkv), heads.query * heads.dim)
    block, warps, stages = paged_tile(len(qkv), reproducible)
    _paged[heads.kv, len(qkv)](
        qkv, *rotation_arguments(rotation), cache, rows.pages, rows.positions, rows.locations, out,
        rows.pages.stride(0), rotation_eps(rotation), softmax_scale(heads.dim),
        heads.query, heads.kv, heads.dim, cache.shape[3], block,
        num_warps=warps, num_stages=stages, **early_launch(qkv),
    )  # fmt: skip
    return out


@triton.jit(do_not_specialize=["position"])
def _short(
    qkv, query_norm, key_norm, table, cache, out, position, eps, scale,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, LENGTH: tl.constexpr,
    BLOCK: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    await_inputs(EARLY)
    GROUP: tl.constexpr = HEADS // KV_HEADS
    head, index = tl.program_id(0), tl.program_id(1)
    row = qkv + index * (HEADS + 2 * KV_HEADS) * DIM
    angles = table + position * DIM
    dims, tokens = tl.arange(0, DIM)[None, :], tl.arange(0, BLOCK)[:, None]
    past = cache + (index * 2 * KV_HEADS + head) * LENGTH * DIM + dims
    keys = tl.load(past + tokens * DIM, tokens < position, 0.0)
    values = tl.load(past + (KV_HEADS * LENGTH + tokens) * DIM, tokens < position, 0.0)
    key, value = _new_key_and_value(row, head, key_norm, angles, eps, cache, HEADS, KV_HEADS, DIM)
    tl.store(past + position * DIM, key)
    tl.store(past + (KV_HEADS * LENGTH + position) * DIM, value)
    keys = tl.where(tokens == position, key.to(tl.float32), keys.to(tl.float32))
    values = tl.where(tokens == position, value.to(tl.float32), values.to(tl.float32))
    only = tl.arange(0, 1)[:, None]
    for member in tl.static_range(GROUP):
        queries = row + (head * GROUP + member + only) * DIM
        query = rotated(queries, only == 0, query_norm, angles, eps, DIM, query_norm is not None)
        scores = tl.where(tokens <= position, tl.sum(keys * query, 1, keep_dims=True) * scale, float("-inf"))
        weights = tl.exp2(scores - tl.max(scores, 0, keep_dims=True))
        mixed = tl.sum(weights * values, 0, keep_dims=True) / tl.sum(weights, 0, keep_dims=True)
        tl.store(out + (index * HEADS + head * GROUP + member) * DIM + dims, mixed)


@triton.jit
def _keep(places, low, high, mask, DIM: tl.constexpr):
    """Gives them rounded as the cache holds them."""
    low, high = low.to(places.dtype.element_ty), high.to(places.dtype.element_ty)
    tl.store(places, low, mask)
    tl.store(places + DIM // 2, high, mask)
    return low.to(tl.float32), high.to(tl.float32)


@triton.jit(do_not_specialize=["position"])
def _short_rows(
    qkv, query_norm, key_norm, table, cache, out, position, eps, scale,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, LENGTH: tl.constexpr,
):  # fmt: skip
    """All heads of a row, a key at a time. Each thread keeps its channels, so only scores cross threads."""
    GROUP: tl.constexpr = HEADS // KV_HEADS
    index, heads = tl.program_id(0), tl.arange(0, HEADS)[:, None]
    dims = tl.broadcast_to(tl.arange(0, DIM // 2)[None, :], (HEADS, DIM // 2))
    row = qkv + index * (HEADS + 2 * KV_HEADS) * DIM + dims
    keys = cache + (index * 2 * KV_HEADS + heads // GROUP) * LENGTH * DIM + dims
    values, first = keys + KV_HEADS * LENGTH * DIM, heads % GROUP == 0
    cos, sin = halves(table + position * DIM + dims, DIM)
    query_low, query_high = rotated_halves(row + heads * DIM, query_norm, dims, cos, sin, eps, DIM)
    low, high = rotated_halves(row + (HEADS + heads // GROUP) * DIM, key_norm, dims, cos, sin, eps, DIM)
    mixed_low, mixed_high = halves(row + (HEADS + KV_HEADS + heads // GROUP) * DIM, DIM)
    low, high = _keep(keys + position * DIM, low, high, first, DIM)
    mixed_low, mixed_high = _keep(values + position * DIM, mixed_low, mixed_high, first, DIM)
    peak = tl.sum(query_low * low + query_high * high, 1, keep_dims=True) * scale
    total = tl.full((HEADS, 1), 1.0, tl.float32)
    for token in tl.range(position, loop_unroll_factor=2):
        low, high = halves(keys + token * DIM, DIM)
        value_low, value_high = halves(values + token * DIM, DIM)
        score = tl.sum(query_low * low + query_high * high, 1, keep_dims=True) * scale
        new_peak = tl.maximum(peak, score)
        decay, weight, peak = tl.exp2(peak - new_peak), tl.exp2(score - new_peak), new_peak
        total = total * decay + weight
        mixed_low = mixed_low * decay + weight * value_low
        mixed_high = mixed_high * decay + weight * value_high
    places = out + (index * HEADS + heads) * DIM + dims
    tl.store(places, mixed_low * (1 / total))
    tl.store(places + DIM // 2, mixed_high * (1 / total))


def short_attention(
    qkv: Tensor, rotation: Rotation, cache: Tensor, position: int, reproducible: bool
) -> Tensor:
    heads = rotation.heads
    out = qkv.new_empty(len(qkv), heads.query * heads.dim)
    if len(qkv) >= MANY_ROWS or reproducible:
        _short_rows[(len(qkv),)](
            qkv, *rotation_arguments(rotation), cache, out, position, rotation_eps(rotation),
            softmax_scale(heads.dim), heads.query, heads.kv, heads.dim, cache.shape[3], num_warps=2,
        )  # fmt: skip
        return out
    _short[heads.kv, len(qkv)](
        qkv, *rotation_arguments(rotation), cache, out, position, rotation_eps(rotation),
        softmax_scale(heads.dim), heads.query, heads.kv, heads.dim, cache.shape[3],
        max(8, triton.next_power_of_2(position + 1)), num_warps=1, **early_launch(qkv),
    )  # fmt: skip
    return out
