"""Attention in plain torch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from engine.ops.transfer import upload
from engine.ops.types import FixedPacking, Heads, Lanes, Norm, PagedRows, Rotation

# Bounds the copy of the cache that one slice of a decoding batch gathers.
_GATHER_TOKENS = 16384


def rms_norm(x: Tensor, norm: Norm) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], norm.weight, norm.eps)


def rotate(qkv: Tensor, rotation: Rotation, positions: Tensor | int) -> None:
    cos, sin = rotation.table[positions].unsqueeze(-2).chunk(2, -1)
    query, key, _ = rotation.heads.split(qkv)
    for part, norm in ((query, rotation.query_norm), (key, rotation.key_norm)):
        first, second = (rms_norm(part, norm) if norm else part).float().chunk(2, -1)
        part.copy_(torch.cat((first * cos - second * sin, second * cos + first * sin), -1))


def store(qkv: Tensor, heads: Heads, cache: Tensor, locations: Tensor) -> None:
    page = cache.shape[3]
    cache[locations // page, :, :, locations % page] = torch.stack(heads.split(qkv)[1:], 1).to(cache.dtype)


def _attend_one(query: Tensor, past: Tensor, visible: Tensor | None = None) -> Tensor:
    """[rows, heads, dim] against [rows, 2, kv heads, tokens, dim]; a group's heads act as queries."""
    grouped = query.unflatten(1, (past.shape[2], -1))
    return F.scaled_dot_product_attention(grouped, past[:, 0], past[:, 1], visible).flatten(1)


def short_attention(qkv: Tensor, rotation: Rotation, cache: Tensor, position: int) -> Tensor:
    rotate(qkv, rotation, position)
    query, key, value = rotation.heads.split(qkv)
    cache[:, 0, :, position] = key
    cache[:, 1, :, position] = value
    return _attend_one(query, cache[:, :, :, : position + 1].to(qkv.dtype))


def window_attention(qkv: Tensor, rotation: Rotation, ring: Tensor, lanes: Lanes) -> Tensor:
    window = ring.shape[3]
    qkv = qkv.unflatten(0, (len(lanes.index), -1))
    done, valid = lanes.done[:, None].long(), lanes.valid[:, None].long()
    offsets = torch.arange(qkv.shape[1], device=qkv.device)
    rotate(qkv, rotation, done + offsets)
    query, key, value = (part.transpose(1, 2) for part in rotation.heads.split(qkv))
    new = torch.stack((key, value), 1)

    places = torch.arange(window, device=qkv.device)
    held = done - 1 - (done - 1 - places) % window
    past = torch.where((held >= 0)[:, None, None, :, None], ring[lanes.index], 0)
    positions = torch.cat((held, done + offsets), 1)[:, None, :]
    age = (done + offsets)[:, :, None] - positions
    visible = (positions >= 0) & (age >= 0) & (age < window)
    both = torch.cat((past, new), 3)
    mixed = F.scaled_dot_product_attention(query, both[:, 0], both[:, 1], visible[:, None], enable_gqa=True)

    newest = valid - 1 - (done + valid - 1 - places) % window
    source = torch.where(newest >= 0, window + newest, places)
    ring[lanes.index] = both.gather(3, source[:, None, None, :, None].expand_as(past))
    return mixed.transpose(1, 2).flatten(2).flatten(0, 1)


def paged_attention(qkv: Tensor, rotation: Rotation, cache: Tensor, rows: PagedRows) -> Tensor:
    rotate(qkv, rotation, rows.positions)
    store(qkv, rotation.heads, cache, rows.locations)
    tokens = rows.pages.shape[1] * cache.shape[3]
    visible = torch.arange(tokens, device=qkv.device) <= rows.positions[:, None]
    size = max(1, _GATHER_TOKENS // tokens)
    query = rotation.heads.split(qkv)[0]
    mixed = []
    for queries, pages, seen in zip(*(t.split(size) for t in (query, rows.pages, visible)), strict=True):
        past = cache[pages].to(qkv.dtype).permute(0, 2, 3, 1, 4, 5).flatten(3, 4)
        # A page may hold an earlier row's NaN, which a zero weight would not hide.
        past.masked_fill_(~seen[:, None, None, :, None], 0)
        mixed.append(_attend_one(queries, past, seen[:, None, None, :]))
    return torch.cat(mixed)


class PlainPackedAttention:
    """Takes the sequences one by one, or, under a graph, masks the whole packing."""

    def __init__(self, heads: Heads, causal: bool, fixed: FixedPacking | None, device: torch.device) -> None:
        self._heads, self._causal, self._device = heads, causal, device
        self._owners = None if fixed is None else torch.zeros(fixed.tokens, dtype=torch.int32, device=device)
        self._lengths: Sequence[int] = ()

    def plan(self, lengths: Sequence[int]) -> None:
        self._lengths = lengths
        if self._owners is not None:
            spare = len(self._owners) - sum(lengths)
            owners = np.repeat(np.arange(len(lengths) + 1, dtype=np.int32), [*lengths, spare])
            self._owners.copy_(upload(owners, self._device))

    def _attend(self, qkv: Tensor, visible: Tensor | None) -> Tensor:
        query, key, value = (part.transpose(0, 1)[None] for part in self._heads.split(qkv))
        key, value = (part.repeat_interleave(self._heads.group, 1) for part in (key, value))
        causal = self._causal and visible is None
        return F.scaled_dot_product_attention(query, key, value, visible, is_causal=causal)[0].transpose(0, 1)

    def __call__(self, qkv: Tensor) -> Tensor:
        if self._owners is not None:
            visible = self._owners[:, None] == self._owners
            return self._attend(qkv, visible.tril() if self._causal else visible).flatten(1)
        mixed = qkv.new_zeros(len(qkv), self._heads.query, self._heads.dim)
        start = 0
        for length in self._lengths:
            mixed[start : start + length] = self._attend(qkv[start : start + length], None)
            start += length
        return mixed.flatten(1)
