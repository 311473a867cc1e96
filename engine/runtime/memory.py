"""One budget for all the GPU memory that an engine uses."""

from __future__ import annotations

import torch

from engine.errors import MemoryBudgetError
from engine.protocol import EngineOptions

GIB = 1 << 30
# What torch's allocator does not see: the CUDA context, loaded kernels and graphs.
OUTSIDE_TORCH = int(0.75 * GIB)
_SHARE_OF_FREE = 0.94
_CPU_WORKING_MEMORY = GIB


class MemoryBudget:
    """Make it before loading the weights. On the CPU it is a fixed allowance beside them."""

    def __init__(self, device: torch.device, options: EngineOptions) -> None:
        self._device = device
        self._promised = 0
        if device.type != "cuda":
            return
        torch.cuda.empty_cache()
        self._baseline = torch.cuda.memory_reserved(device)
        self._promised = int(options.reserved_memory * GIB)
        free = torch.cuda.mem_get_info(device)[0]
        self._total = int(free * _SHARE_OF_FREE)
        if options.gpu_memory is not None:
            self._total = min(int(options.gpu_memory * GIB) - OUTSIDE_TORCH, free - OUTSIDE_TORCH // 3)

    @property
    def left(self) -> int:
        """Bytes that are neither allocated nor promised."""
        if self._device.type != "cuda":
            return _CPU_WORKING_MEMORY - self._promised
        torch.cuda.empty_cache()
        return self._total - self._promised - (torch.cuda.memory_reserved(self._device) - self._baseline)

    def promise(self, size: int) -> None:
        """Sets aside memory that will be allocated later."""
        self._promised += size

    def require(self, size: int, purpose: str) -> None:
        if (short := size - self.left) > 0:
            raise MemoryBudgetError(
                f"The GPU memory budget is {short / GIB:.1f} GiB too small for {purpose}. "
                "Raise --gpu-memory, free the card, or choose a smaller model."
            )

    @property
    def peak(self) -> int:
        if self._device.type != "cuda":
            return 0
        return torch.cuda.max_memory_reserved(self._device) + OUTSIDE_TORCH
