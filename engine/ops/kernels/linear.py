"""Matrix products with the neighbouring step fused in."""

from __future__ import annotations

import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from engine.ops.kernels.common import await_inputs, early_launch
from engine.ops.types import Norm

WEIGHTS_PER_PROGRAM = 8192


@triton.jit
def _matvec(
    x, weight, norm, out, eps,
    N: tl.constexpr, K: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
    GATED: tl.constexpr, ADD: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0)
    outputs = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    inputs = tl.arange(0, BLOCK_K)[None, :]
    weights = tl.load(weight + outputs[:, None] * K + inputs, (outputs[:, None] < N) & (inputs < K), 0.0)
    if norm is not None:
        gains = tl.load(norm + inputs, inputs < K, 0.0)
    await_inputs(EARLY)
    vector = tl.load(x + row * K + inputs, inputs < K, 0.0).to(tl.float32)
    if ADD:
        residual = tl.load(out + row * N + outputs, outputs < N).to(tl.float32)
    if norm is not None:
        result = tl.sum(weights.to(tl.float32) * (vector * gains.to(tl.float32)), 1)
        result *= tl.rsqrt(tl.sum(vector * vector) / K + eps)
    else:
        result = tl.sum(weights.to(tl.float32) * vector, 1)
    if GATED:
        gate, up = tl.split(tl.reshape(result, (BLOCK_N // 2, 2)))
        halves = tl.program_id(1) * (BLOCK_N // 2) + tl.arange(0, BLOCK_N // 2)
        tl.store(out + row * (N // 2) + halves, gate * tl.sigmoid(gate) * up, halves < N // 2)
    else:
        if ADD:
            result += residual
        tl.store(out + row * N + outputs, result, outputs < N)


def matvec(
    x: Tensor, weight: Tensor, *, norm: Norm | None = None, gated: bool = False, add_to: Tensor | None = None
) -> Tensor:
    """For one or two rows: every program fetches its whole share of the weights at once."""
    outputs, inputs = weight.shape
    out = add_to if add_to is not None else x.new_empty(len(x), outputs // 2 if gated else outputs)
    block_k = triton.next_power_of_2(inputs)
    block_n = max(2, WEIGHTS_PER_PROGRAM // block_k)
    _matvec[len(x), triton.cdiv(outputs, block_n)](
        x.contiguous(), weight, norm.weight if norm else None, out, norm.eps if norm else 0.0,
        outputs, inputs, block_n, block_k, gated, add_to is not None, **early_launch(x),
    )  # fmt: skip
    return out


@triton.jit(do_not_specialize=["rows"])
def _gated_matmul(
    x, weight, out, rows,
    N: tl.constexpr, K: tl.constexpr,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, PROGRAMS: tl.constexpr,
):  # fmt: skip
    row_tiles, column_tiles = tl.cdiv(rows, BLOCK_M), tl.cdiv(N, BLOCK_N)
    for tile in tl.range(tl.program_id(0), row_tiles * column_tiles, PROGRAMS, flatten=True):
        # Tiles go down bands of 16 row tiles, so that both operands stay in the L2 cache.
        band, within = tile // (16 * column_tiles) * 16, tile % (16 * column_tiles)
        height = tl.minimum(row_tiles - band, 16)
        row, column = (band + within % height) * BLOCK_M, within // height * BLOCK_N
        total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
        for block in range(tl.cdiv(K, BLOCK_K)):
            total = tl.dot(x.load([row, block * BLOCK_K]), weight.load([column, block * BLOCK_K]).T, total)
        gate, up = tl.split(tl.reshape(total, (BLOCK_M, BLOCK_N // 2, 2)))
        out.store([row, column // 2], (gate * tl.sigmoid(gate) * up).to(out.dtype))


def _gated_tile(rows: int, outputs: int, programs: int) -> tuple[int, int, int, int, int]:
    """Wide tiles are a little faster, unless their last wave leaves much of the card idle."""
    wide, narrow = (
        triton.cdiv(triton.cdiv(rows, 128) * triton.cdiv(outputs, width), programs) * width
        for width in (256, 128)
    )
    return (128, 256, 64, 8, 4) if wide <= 1.07 * narrow else (128, 128, 64, 4, 5)


def gated_matmul(x: Tensor, weight: Tensor, programs: int) -> Tensor:
    """silu(gate) * up without writing either; `programs` is the card's number of multiprocessors."""
    outputs, inputs = weight.shape
    out = x.new_empty(len(x), outputs // 2)
    block_m, block_n, block_k, warps, stages = _gated_tile(len(x), outputs, programs)
    _gated_matmul[(programs,)](
        TensorDescriptor.from_tensor(x, [block_m, block_k]),
        TensorDescriptor.from_tensor(weight, [block_n, block_k]),
        TensorDescriptor.from_tensor(out, [block_m, block_n // 2]),
        len(x), outputs, inputs, block_m, block_n, block_k, programs, num_warps=warps, num_stages=stages,
    )  # fmt: skip
    return out
