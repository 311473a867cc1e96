"""One round of unmasking for a whole batch, in plain torch. A cell is one codebook of one frame."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

_TIME_SHIFT = 0.1
BROKEN = 1e30
"""The score of a cell whose logits are not finite. It is chosen but stays masked, which fails the take."""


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


@lru_cache(maxsize=16)
def _shares(steps: int) -> NDArray[np.float64]:
    # In torch's single precision, like the makers': the counts are rounded up, so the last bit decides some.
    times = torch.linspace(0, 1, steps + 1)
    return np.diff((_TIME_SHIFT * times / (1 + (_TIME_SHIFT - 1) * times)).double().numpy())


def unmasked_by_step(cells: int, steps: int) -> NDArray[np.int32]:
    """Few at first and most at the end, `cells` in all. Steps that would unmask nothing are left out."""
    done = np.minimum(np.cumsum(np.ceil(cells * _shares(steps))), cells)
    done[-1] = cells
    return np.trim_zeros(np.diff(done, prepend=0).astype(np.int32), "b")
