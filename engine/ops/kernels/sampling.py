"""Top-k and top-p without a sort: each finds its threshold a bit at a time."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import await_inputs, early_launch
from engine.ops.noise import MULTIPLIERS, STREAM_STRIDE
from engine.ops.types import Draw

_FIRST, _SECOND = (tl.constexpr(multiplier) for multiplier in MULTIPLIERS)


@triton.jit
def _mix32(value):
    value = (value ^ (value >> 16)) * _FIRST
    value = (value ^ (value >> 15)) * _SECOND
    return value ^ (value >> 16)


@triton.jit
def gumbel(key_low, key_high, counters):
    """The twin of `engine.ops.noise.gumbel`."""
    bits = _mix32((counters ^ key_low).to(tl.uint32))
    bits = _mix32(bits + key_high.to(tl.uint32))
    return -tl.log(-tl.log(((bits >> 9).to(tl.float32) + 0.5) / 8388608.0))


_PER_ROW = ["temperatures", "top_ks", "top_ps", "keys_low", "keys_high"]


@triton.jit(do_not_specialize=["first_counter"], do_not_specialize_on_alignment=_PER_ROW)
def _sample(
    logits, temperatures, top_ks, top_ps, keys_low, keys_high, out, first_counter,
    SIZE: tl.constexpr, BLOCK: tl.constexpr, BITS: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    await_inputs(EARLY)
    row, codes = tl.program_id(0), tl.arange(0, BLOCK)
    scores = tl.load(logits + row * SIZE + codes, codes < SIZE, float("-inf")).to(tl.float32)
    temperature, top_k, top_p = tl.load(temperatures + row), tl.load(top_ks + row), tl.load(top_ps + row)
    if temperature > 0:
        # Unsigned integers in the order of the scores.
        bits = tl.where(scores == 0, 0, scores.to(tl.int32, bitcast=True))
        ranks = (bits ^ ((bits >> 31) | -2147483648)).to(tl.uint32) >> (32 - BITS)
        scores /= temperature
        floor = tl.zeros((), tl.uint32)
        bit = tl.where(top_k > 0, 1 << (BITS - 1), 0).to(tl.uint32)
        while bit > 0:
            count = tl.sum((ranks >= (floor | bit)).to(tl.int32))
            floor = tl.where(count >= top_k, floor | bit, floor)
            bit = tl.where(count == top_k, 0, bit >> 1).to(tl.uint32)
        scores = tl.where(ranks >= floor, scores, float("-inf"))
        if top_p < 1:
            mass = tl.exp(scores - tl.max(scores))
            needed = tl.maximum(top_p * tl.sum(mass), 1e-30)
            floor = tl.zeros((), tl.uint32)
            bit = tl.full((), 1 << (BITS - 1), tl.uint32)
            while bit > 0:
                above = tl.sum(tl.where(ranks >= (floor | bit), mass, 0.0))
                floor = tl.where(above >= needed, floor | bit, floor)
                bit = bit >> 1
            scores = tl.where(ranks >= floor, scores, float("-inf"))
        scores += gumbel(tl.load(keys_low + row), tl.load(keys_high + row), first_counter + codes)
    # With NaN among the scores any index may win, and it must still be a code.
    tl.store(out + row, tl.minimum(tl.argmax(scores, 0), SIZE - 1))


def sample(logits: Tensor, draw: Draw, stream: int) -> Tensor:
    rows, size = logits.shape
    out = torch.empty(rows, dtype=torch.int32, device=logits.device)
    _sample[(rows,)](
        logits.contiguous(), draw.temperature, draw.top_k, draw.top_p, draw.key_low, draw.key_high, out,
        stream * STREAM_STRIDE, size, triton.next_power_of_2(size),
        16 if logits.dtype == torch.bfloat16 else 32, **early_launch(logits),
    )  # fmt: skip
    return out
