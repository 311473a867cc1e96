"""The fused operations, with FlashInfer for attention.

Qwen3-TTS uses only the `fa2` prefill kernels, so one module is all that FlashInfer has to compile for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import flashinfer
import torch
from torch import Tensor

from engine.ops.fused import FusedOps
from engine.ops.types import FixedPacking, Heads, PackedAttention, PagedAttention, PagedRows, Rotation

# With fewer rows, splitting the step into two launches costs more than FlashInfer gains.
PAGED_ROWS = 64


class FlashInferPackedAttention:
    def __init__(self, ops: FlashInferOps, heads: Heads, causal: bool) -> None:
        self._heads, self._causal, self._dtype = heads, causal, ops.dtype
        # On Hopper `auto` is `fa3`. It is slow to compile, which only OmniVoice's long sequences repay.
        backend = "fa2" if causal else "auto"
        self._wrapper = flashinfer.BatchPrefillWithRaggedKVCacheWrapper(ops.workspace, backend=backend)
        self._planned = torch.cuda.Event(blocking=True)

    def plan(self, lengths: Sequence[int]) -> None:
        # The wrapper has one pinned buffer, and the last plan may not have left it yet.
        self._planned.synchronize()
        offsets = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32).pin_memory()
        heads = self._heads
        self._wrapper.plan(
            offsets, offsets, heads.query, heads.kv, heads.dim,
            causal=self._causal, q_data_type=self._dtype, disable_split_kv=True,
        )  # fmt: skip
        self._planned.record()

    def __call__(self, qkv: Tensor) -> Tensor:
        return self._wrapper.run(*self._heads.split(qkv)).flatten(1)


class FlashInferPagedAttention:
    """Planned once: with the keys unsplit, a plan depends on the number of rows alone.

    The kernel reads the lengths on the device, so the graph updates them and the host plans nothing.
    """

    def __init__(self, ops: FlashInferOps, heads: Heads, rows: int, cache: Tensor) -> None:
        self._ops, self._page = ops, cache.shape[3]
        self._offsets = torch.arange(rows + 1, dtype=torch.int32, device=ops.device)
        self._last_lengths = torch.ones(rows, dtype=torch.int32, device=ops.device)
        # Padding rows all name one page, so there can be more entries than pages.
        self._pages = torch.zeros(len(cache) + rows, dtype=torch.int32, device=ops.device)
        self._wrapper = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
            ops.workspace, "HND", use_tensor_cores=True, backend="fa2"
        )
        self._wrapper.plan(
            self._offsets, self._pages, self._last_lengths, heads.query, heads.kv, heads.dim, self._page,
            q_data_type=ops.dtype, disable_split_kv=True,
        )  # fmt: skip

    def plan(self, rows: PagedRows) -> None:
        self._rows = rows
        counts = rows.positions // self._page + 1
        self._offsets[1:] = counts.cumsum(0)
        self._last_lengths.copy_(rows.positions % self._page + 1)
        places = torch.arange(len(self._pages), dtype=torch.int32, device=counts.device)
        owners = torch.searchsorted(self._offsets[1:], places, right=True).clamp_(max=len(counts) - 1)
        within = (places - self._offsets[owners]).clamp_(max=rows.pages.shape[1] - 1)
        self._pages.copy_(rows.pages[owners, within.long()])

    def __call__(self, qkv: Tensor, rotation: Rotation, cache: Tensor) -> Tensor:
        self._ops.rotate(qkv, rotation, self._rows.positions, cache, self._rows.locations)
        return self._wrapper.run(rotation.heads.split(qkv)[0], cache).flatten(1)


class FlashInferOps(FusedOps):
    def __init__(self, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(device, dtype)
        # Only split keys need room here, and nothing splits them.
        self.workspace = torch.zeros(1 << 20, dtype=torch.uint8, device=device)

    def packed_attention(
        self, heads: Heads, *, causal: bool, fixed: FixedPacking | None = None
    ) -> PackedAttention:
        # Under a graph FlashInfer always splits the keys and merges them again, at a megabyte a tile.
        if fixed is not None or heads.dim < 64:
            return super().packed_attention(heads, causal=causal, fixed=fixed)
        return FlashInferPackedAttention(self, heads, causal)

    def paged_attention(self, heads: Heads, rows: int, cache: Tensor) -> PagedAttention:
        if rows < PAGED_ROWS or heads.dim < 64:
            return super().paged_attention(heads, rows, cache)
        return FlashInferPagedAttention(self, heads, rows, cache)
