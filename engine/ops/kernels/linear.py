"""Matrix products of one or two rows, with the neighbouring steps fused in."""

from __future__ import annotations

import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import await_inputs, early_launch
from engine.ops.types import Matrix, Norm, Scaled

WEIGHTS_PER_PROGRAM = 8192


@triton.jit
def _matvec(
    x, weight, scales, norm, out, eps,
    N: tl.constexpr, K: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
    GATED: tl.constexpr, ADD: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0)
    outputs = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    inputs = tl.arange(0, BLOCK_K)[None, :]
    weights = tl.load(weight + outputs[:, None] * K + inputs, (outputs[:, None] < N) & (inputs < K), 0.0)
    if norm is not None:
        gains = tl.load(norm + inputs, inputs < K, 0.0)
    if scales is not None:
        factors = tl.load(scales + outputs, outputs < N)
    await_inputs(EARLY)
    vector = tl.load(x + row * K + inputs, inputs < K, 0.0).to(tl.float32)
    if ADD:
        residual = tl.load(out + row * N + outputs, outputs < N).to(tl.float32)
    if norm is not None:
        result = tl.sum(weights.to(tl.float32) * (vector * gains.to(tl.float32)), 1)
        result *= tl.rsqrt(tl.sum(vector * vector) / K + eps)
    else:
        result = tl.sum(weights.to(tl.float32) * vector, 1)
    if scales is not None:
        result *= factors
    if GATED:
        gate, up = tl.split(tl.reshape(result, (BLOCK_N // 2, 2)))
        halves = tl.program_id(1) * (BLOCK_N // 2) + tl.arange(0, BLOCK_N // 2)
        tl.store(out + row * (N // 2) + halves, gate * tl.sigmoid(gate) * up, halves < N // 2)
    else:
        if ADD:
            result += residual
        tl.store(out + row * N + outputs, result, outputs < N)


def matvec(
    x: Tensor, weight: Matrix, *, norm: Norm | None = None, gated: bool = False, add_to: Tensor | None = None
) -> Tensor:
    """Every program fetches its whole share of the weights at once. `x` is not rounded to FP8."""
    values, scales = (weight.values, weight.scales) if isinstance(weight, Scaled) else (weight, None)
    outputs, inputs = values.shape
    out = add_to if add_to is not None else x.new_empty(len(x), outputs // 2 if gated else outputs)
    block_k = triton.next_power_of_2(inputs)
    block_n = max(2, WEIGHTS_PER_PROGRAM // block_k)
    _matvec[len(x), triton.cdiv(outputs, block_n)](
        x.contiguous(), values, scales, norm.weight if norm else None, out, norm.eps if norm else 0.0,
        outputs, inputs, block_n, block_k, gated, add_to is not None, **early_launch(x),
    )  # fmt: skip
    return out
