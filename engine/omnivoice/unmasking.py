"""One round of unmasking for a whole batch, in plain torch. A cell is one codebook of one frame."""

from __future__ import annotations

import math

import torch
from torch import Tensor

BROKEN = 1e30
"""The score of a cell whose logits are not finite. It wins a turn and stays masked, so the take shows it."""


def score(logits: Tensor, codes: Tensor, bonus: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's likeliest code, and its log-probability plus `bonus`; -inf for a cell that is unmasked.

    `logits` is frames × codebooks × codes in fp32, with the mask last.
    """
    mask = logits.shape[-1] - 1
    best, guesses = logits[..., :mask].max(-1)
    confidence = best - logits.logsumexp(-1)
    finite = confidence.isfinite()
    scores = torch.where(finite, confidence + bonus, BROKEN).masked_fill(codes != mask, -math.inf)
    return torch.where(finite, guesses, mask).to(codes.dtype), scores


def reveal(
    codes: Tensor, guesses: Tensor, scores: Tensor, starts: Tensor, counts: Tensor, longest: int
) -> None:
    """Writes the guesses of each row's `counts` best cells into `codes`; of equal cells the earlier wins.

    Row i has the cells from `starts[i]` to `starts[i + 1]`, and no row has more than `longest`.
    """
    cells = torch.arange(scores.numel(), device=scores.device, dtype=starts.dtype)
    rows = torch.bucketize(cells, starts[1:], right=True)
    order = scores.flatten().argsort(descending=True, stable=True)
    order = order[rows[order].argsort(stable=True)]
    chosen = torch.empty_like(cells, dtype=torch.bool)
    chosen[order] = cells - starts[rows] < counts[rows]
    codes.copy_(torch.where(chosen.view_as(codes), guesses, codes))
