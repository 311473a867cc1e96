"""Pieces that several kernels use."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait
from triton.tools.tensor_descriptor import TensorDescriptor

from engine.ops import portable

# Up to this many rows a step is bound by launch latency, not by work.
FEW_ROWS = 2


@cache
def capability(device: torch.device) -> tuple[int, int]:
    return torch.cuda.get_device_capability(device) if device.type == "cuda" else (0, 0)


def is_hopper(device: torch.device) -> bool:
    """Whether the card counts as an H100 or its kin, with their large tiles, copy engine and launches."""
    return capability(device)[0] in (9, 10) and not portable.is_forced()


@cache
def multiprocessors(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).multi_processor_count if device.type == "cuda" else 3


def blocks_of(matrix: Tensor, *shape: int) -> TensorDescriptor | Tensor | None:
    """The argument for `load_block`; None for an empty block."""
    if not all(shape):
        return None
    # Without Hopper's copy engine, a descriptor's loads are neither vectorised nor pipelined.
    return TensorDescriptor.from_tensor(matrix, list(shape)) if is_hopper(matrix.device) else matrix


def softmax_scale(dim: int) -> float:
    """The kernels exponentiate in base 2."""
    return math.log2(math.e) / math.sqrt(dim)


def early_launch(x: Tensor) -> dict[str, Any]:
    """Lets a small kernel start, and fetch its weights, while the one before it is still running."""
    early = len(x) <= FEW_ROWS and is_hopper(x.device)
    return {"EARLY": early, "launch_pdl": early}


@triton.jit
def await_inputs(EARLY: tl.constexpr):
    """A kernel that was launched early must call this before it touches anything but weights."""
    if EARLY:
        gdc_wait()
        gdc_launch_dependents()


@triton.jit
def load_block(matrix, row, column, last_row, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """A block of a matrix. What it holds past `last_row` is of no use; past `width` it holds zeros."""
    if isinstance(matrix, tl.tensor):
        rows = tl.minimum(row + tl.arange(0, ROWS), last_row)[:, None]
        columns = column + tl.arange(0, COLUMNS)[None, :]
        block = tl.load(matrix + rows * width + columns, columns < width, 0.0)
    else:
        block = matrix.load([row, column])
    return block


@triton.jit
def rotated(
    x_ptrs, mask, weight_ptr, table_ptrs, eps, DIM: tl.constexpr, NORM: tl.constexpr
):  # fmt: skip
    """Loads [n, DIM] from the row pointers [n, 1], normalised and rotated, in fp32."""
    dims = tl.arange(0, DIM)[None, :]
    partners = (dims + DIM // 2) % DIM
    x = tl.load(x_ptrs + dims, mask, 0.0).to(tl.float32)
    partner = tl.load(x_ptrs + partners, mask, 0.0).to(tl.float32)
    if NORM:
        scale = tl.rsqrt(tl.sum(x * x, 1) / DIM + eps)[:, None]
        x *= scale * tl.load(weight_ptr + dims).to(tl.float32)
        partner *= scale * tl.load(weight_ptr + partners).to(tl.float32)
    cos = tl.load(table_ptrs + dims % (DIM // 2))
    sin = tl.load(table_ptrs + dims % (DIM // 2) + DIM // 2)
    return x * cos + tl.where(dims < DIM // 2, -partner, partner) * sin


@triton.jit
def halves(places, DIM: tl.constexpr):
    return tl.load(places).to(tl.float32), tl.load(places + DIM // 2).to(tl.float32)


@triton.jit
def rotated_halves(places, norm, dims, cos, sin, eps, DIM: tl.constexpr):
    low, high = halves(places, DIM)
    if norm is not None:
        scale = tl.rsqrt(tl.sum(low * low + high * high, 1) / DIM + eps)[:, None]
        low_gain, high_gain = halves(norm + dims, DIM)
        low, high = low * scale * low_gain, high * scale * high_gain
    return low * cos - high * sin, high * cos + low * sin


@triton.jit
def attend_block(query, key, value, visible, peak, total, mixed, scale):
    """One block of a running softmax; `scale` includes log2(e), and `peak` starts finite."""
    scores = tl.where(visible, tl.dot(query, tl.trans(key)) * scale, float("-inf"))
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    weights = tl.exp2(scores - new_peak[:, None])
    decay = tl.exp2(peak - new_peak)
    mixed = tl.dot(weights.to(value.dtype), value, mixed * decay[:, None])
    return new_peak, total * decay + tl.sum(weights, 1), mixed
