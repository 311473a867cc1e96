"""`unmasking.score` and `unmasking.reveal` as Triton kernels."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.omnivoice import unmasking

_BROKEN = tl.constexpr(unmasking.BROKEN)
_CELLS = 32
_RIVALS = 256


@triton.jit(do_not_specialize_on_alignment=["bonus"])
def score_kernel(logits, codes, bonus, guesses, scores, MASK: tl.constexpr, BLOCK: tl.constexpr):
    cell = tl.program_id(0)
    if tl.load(codes + cell) != MASK:
        tl.store(guesses + cell, MASK)
        tl.store(scores + cell, -float("inf"))
    else:
        row = logits + cell.to(tl.int64) * (MASK + 1)
        ids = tl.arange(0, BLOCK)
        values = tl.load(row + ids, ids < MASK, -float("inf"))
        of_mask = tl.load(row + MASK)
        best = tl.max(values, 0)
        guess = tl.min(tl.where(values == best, ids, MASK), 0)
        top = tl.maximum(best, of_mask)
        confidence = best - top - tl.log(tl.sum(tl.exp(values - top), 0) + tl.exp(of_mask - top))
        finite = tl.abs(confidence) < float("inf")
        tl.store(guesses + cell, tl.where(finite, guess, MASK))
        tl.store(scores + cell, tl.where(finite, confidence + tl.load(bonus + cell), _BROKEN))


@triton.jit(do_not_specialize_on_alignment=["starts", "counts"])
def reveal_kernel(codes, guesses, scores, starts, counts, CELLS: tl.constexpr, RIVALS: tl.constexpr):
    """Ranks a cell by counting the cells that beat it, which needs no sort and no bound on a row's length."""
    row = tl.program_id(1)
    start, end = tl.load(starts + row), tl.load(starts + row + 1)
    first = start + tl.program_id(0) * CELLS
    if first < end:
        cells = first + tl.arange(0, CELLS)
        own = tl.load(scores + cells, cells < end, -float("inf"))[:, None]
        beaten = tl.zeros((CELLS, RIVALS), tl.int32)
        for offset in range(start, end, RIVALS):
            rivals = offset + tl.arange(0, RIVALS)
            other = tl.load(scores + rivals, rivals < end, -float("inf"))[None, :]
            beaten += ((other > own) | ((other == own) & (rivals[None, :] < cells[:, None]))).to(tl.int32)
        chosen = (cells < end) & (tl.sum(beaten, 1) < tl.load(counts + row))
        tl.store(codes + cells, tl.load(guesses + cells, chosen), chosen)


def score(logits: Tensor, codes: Tensor, bonus: Tensor) -> tuple[Tensor, Tensor]:
    mask = logits.shape[-1] - 1
    guesses, scores = torch.empty_like(codes), torch.empty_like(bonus)
    score_kernel[(codes.numel(),)](
        logits, codes, bonus, guesses, scores, MASK=mask, BLOCK=triton.next_power_of_2(mask), num_warps=2
    )
    return guesses, scores


def reveal(
    codes: Tensor, guesses: Tensor, scores: Tensor, starts: Tensor, counts: Tensor, longest: int
) -> None:
    reveal_kernel[(triton.cdiv(longest, _CELLS), len(counts))](
        codes, guesses, scores, starts, counts, CELLS=_CELLS, RIVALS=_RIVALS, num_warps=4
    )
