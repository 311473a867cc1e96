"""Copies between host and device that do not make the host wait."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor


def upload(array: np.ndarray, device: torch.device) -> Tensor:
    if device.type != "cuda":
        return torch.from_numpy(array.copy())
    staged = torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), pin_memory=True)
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=True)


class Download:
    """A copy of a tensor as it is at this point of the current stream."""

    def __init__(self, tensor: Tensor) -> None:
        self._host = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda)
        self._host.copy_(tensor, non_blocking=True)
        self._event = None
        if tensor.is_cuda:
            # A blocking event sleeps instead of spinning, which leaves the core to the writers.
            self._event = torch.cuda.Event(blocking=True)
            self._event.record()

    @property
    def ready(self) -> bool:
        return self._event is None or self._event.query()

    def wait(self) -> np.ndarray:
        if self._event is not None:
            self._event.synchronize()
        return self._host.numpy()
