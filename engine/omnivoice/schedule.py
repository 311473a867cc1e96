"""How many cells each step unmasks: few at first, and most at the end."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

_TIME_SHIFT = 0.1


@lru_cache(maxsize=16)
def _shares(steps: int) -> NDArray[np.float64]:
    # In torch's single precision, like the makers': the counts are rounded up, so the last bit decides some.
    times = torch.linspace(0, 1, steps + 1)
    return np.diff((_TIME_SHIFT * times / (1 + (_TIME_SHIFT - 1) * times)).double().numpy())


def unmasked_by_step(cells: int, steps: int) -> NDArray[np.int32]:
    """Adds up to `cells`. Steps at the end that would unmask nothing are left out."""
    done = np.minimum(np.cumsum(np.ceil(cells * _shares(steps))), cells)
    done[-1] = cells
    return np.trim_zeros(np.diff(done, prepend=0).astype(np.int32), "b")
