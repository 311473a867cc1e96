"""Kernels that treat each token by itself."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.ops import fp8
from engine.ops.types import Norm, Rotation, Scaled

_LARGEST, _LEAST_SCALE = tl.constexpr(fp8.LARGEST), tl.constexpr(fp8.LEAST_SCALE)


@triton.jit
def _embed(table, rows, out, WIDTH: tl.constexpr, PARTS: tl.constexpr, BLOCK: tl.constexpr):
    token = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for part in tl.static_range(PARTS):
        row = tl.load(rows + token * PARTS + part).to(tl.int64)
        total += tl.load(table + row * WIDTH + columns, columns < WIDTH).to(tl.float32)
    tl.store(out + token * WIDTH + columns, total, columns < WIDTH)


def embed(table: Tensor, rows: Tensor) -> Tensor:
    width, block = table.shape[1], 1024
    out = table.new_empty(len(rows), width)
    _embed[len(rows), triton.cdiv(width, block)](table, rows.contiguous(), out, width, rows.shape[1], block)
    return out


@triton.jit
def _rms_norm(x, weight, out, eps, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0).to(tl.int64) * WIDTH + columns
    row = tl.load(x + places, columns < WIDTH, 0.0).to(tl.float32)
    gains = tl.load(weight + columns, columns < WIDTH).to(tl.float32)
    tl.store(out + places, row * tl.rsqrt(tl.sum(row * row) / WIDTH + eps) * gains, columns < WIDTH)


def rms_norm(x: Tensor, norm: Norm) -> Tensor:
    x = x.contiguous()
    out, width = x.new_empty(x.shape), x.shape[-1]
    block = triton.next_power_of_2(width)
    _rms_norm[(x.numel() // width,)](
        x, norm.weight, out, norm.eps, width, block, num_warps=max(1, block // 512)
    )
    return out


@triton.jit
def _quantise(x, gains, out, scales, eps, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0).to(tl.int64) * WIDTH + columns
    row = tl.load(x + places, columns < WIDTH, 0.0).to(tl.float32)
    if gains is not None:
        row *= tl.rsqrt(tl.sum(row * row) / WIDTH + eps) * tl.load(gains + columns, columns < WIDTH, 0.0)
    scale = tl.maximum(tl.max(tl.abs(row)) / _LARGEST, _LEAST_SCALE)
    tl.store(scales + tl.program_id(0), scale)
    tl.store(out + places, (row * (1 / scale)).to(out.dtype.element_ty), columns < WIDTH)


def quantise(x: Tensor, norm: Norm | None = None) -> Scaled:
    """With `norm`, in the same pass as normalising."""
    (count, width), block = x.shape, triton.next_power_of_2(x.shape[1])
    out = Scaled(x.new_empty(x.shape, dtype=fp8.FP8), x.new_empty(count, dtype=torch.float32))
    _quantise[(count,)](
        x.contiguous(), norm.weight if norm else None, out.values, out.scales, norm.eps if norm else 0.0,
        width, block, num_warps=max(1, block // 1024),
    )  # fmt: skip
    return out


@triton.jit
def _gate(both, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    pairs = tl.program_id(1) * 2 * BLOCK + tl.arange(0, 2 * BLOCK)
    values = tl.load(both + row * 2 * WIDTH + pairs, pairs < 2 * WIDTH).to(tl.float32)
    gate, up = tl.split(tl.reshape(values, (BLOCK, 2)))
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + row * WIDTH + columns, gate * tl.sigmoid(gate) * up, columns < WIDTH)


def gate(both: Tensor) -> Tensor:
    width, block = both.shape[1] // 2, 1024
    out = both.new_empty(len(both), width)
    _gate[len(both), triton.cdiv(width, block)](both, out, width, block)
    return out


@triton.jit
def _rotate_halves(places, mask, norm, cos, sin, eps, DIM: tl.constexpr):
    """In place. A thread holds both values of a pair, so it reads nothing that another writes."""
    low = tl.load(places, mask, 0.0).to(tl.float32)
    high = tl.load(places + DIM // 2, mask, 0.0).to(tl.float32)
    if norm is not None:
        gains = norm + tl.arange(0, DIM // 2)[None, :]
        scale = tl.rsqrt(tl.sum(low * low + high * high, 1) / DIM + eps)[:, None]
        low *= scale * tl.load(gains).to(tl.float32)
        high *= scale * tl.load(gains + DIM // 2).to(tl.float32)
    low, high = low * cos - high * sin, high * cos + low * sin
    tl.store(places, low, mask)
    tl.store(places + DIM // 2, high, mask)
    return low, high


@triton.jit(do_not_specialize_on_alignment=["positions", "locations"])
def _rotate(
    qkv, query_norm, key_norm, table, positions, cache, locations, eps,
    HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr, PAGE: tl.constexpr,
    BLOCK_HEADS: tl.constexpr, BLOCK_KV: tl.constexpr, QUERIES: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0).to(tl.int64)
    row = qkv + token * (HEADS + 2 * KV_HEADS) * DIM
    half = tl.arange(0, DIM // 2)[None, :]
    angles = table + tl.load(positions + token) * DIM + half
    cos, sin = tl.load(angles), tl.load(angles + DIM // 2)
    heads, kv_heads = tl.arange(0, BLOCK_HEADS)[:, None], tl.arange(0, BLOCK_KV)[:, None]
    keys, real = row + (HEADS + kv_heads) * DIM, kv_heads < KV_HEADS
    if QUERIES:
        _rotate_halves(row + heads * DIM + half, heads < HEADS, query_norm, cos, sin, eps, DIM)
    low, high = _rotate_halves(keys + half, real, key_norm, cos, sin, eps, DIM)
    if cache is not None:
        location, dims = tl.load(locations + token).to(tl.int64), tl.arange(0, DIM)[None, :]
        places = cache + ((location // PAGE * 2 * KV_HEADS + kv_heads) * PAGE + location % PAGE) * DIM
        values = tl.load(keys + KV_HEADS * DIM + dims, real).to(tl.float32)
        tl.store(places + half, low, real)
        tl.store(places + half + DIM // 2, high, real)
        tl.store(places + KV_HEADS * PAGE * DIM + dims, values, real)


def rotation_arguments(rotation: Rotation) -> tuple[Tensor | None, Tensor | None, Tensor]:
    query, key = rotation.query_norm, rotation.key_norm
    return query.weight if query else None, key.weight if key else None, rotation.table


def rotation_eps(rotation: Rotation) -> float:
    return rotation.query_norm.eps if rotation.query_norm else 0.0


def rotate(
    qkv: Tensor,
    rotation: Rotation,
    positions: Tensor,
    cache: Tensor | None = None,
    locations: Tensor | None = None,
    *,
    queries: bool = True,
) -> None:
    heads = rotation.heads
    _rotate[(len(qkv),)](
        qkv, *rotation_arguments(rotation), positions, cache, locations, rotation_eps(rotation),
        heads.query, heads.kv, heads.dim, 1 if cache is None else cache.shape[3],
        triton.next_power_of_2(heads.query), triton.next_power_of_2(heads.kv), queries,
        num_warps=4 if queries else 2,
    )  # fmt: skip
