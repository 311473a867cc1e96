"""The fused operations, with FlashInfer for attention over whole sequences.

Decoding stays with our own kernel, which rotates and writes the cache in the same pass, and is the faster.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import flashinfer
import torch
from torch import Tensor

from engine.ops.fused import FusedOps
from engine.ops.kernels.common import is_hopper
from engine.ops.types import FixedPacking, Heads, PackedAttention

log = logging.getLogger(__name__)


class FlashInferPackedAttention:
    def __init__(self, ops: FlashInferOps, heads: Heads, causal: bool) -> None:
        self._heads, self._causal, self._dtype = heads, causal, ops.dtype
        # On Hopper `auto` is `fa3`. It is slow to compile, which only OmniVoice's long sequences repay.
        backend = "auto" if is_hopper(ops.device) and not causal else "fa2"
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


class UntilCompiled:
    """One attention, until another has compiled. FlashInfer's first start takes up to two minutes."""

    def __init__(self, first: PackedAttention, compile_other: Callable[[], PackedAttention]) -> None:
        self._best = self._planned = first
        threading.Thread(target=self._compile, args=[compile_other], name="flashinfer", daemon=True).start()

    def _compile(self, compile_other: Callable[[], PackedAttention]) -> None:
        try:
            self._best = compile_other()
        except Exception as error:
            log.warning("FlashInfer did not compile, so attention stays with Triton: %.400s", error)

    def plan(self, lengths: Sequence[int]) -> None:
        self._planned = self._best
        self._planned.plan(lengths)

    def __call__(self, qkv: Tensor) -> Tensor:
        return self._planned(qkv)


class FlashInferOps(FusedOps):
    def __init__(self, device: torch.device, dtype: torch.dtype, *, waits: bool, **choices: bool) -> None:
        super().__init__(device, dtype, **choices)
        self._waits = waits
        # Only split keys need room here, and nothing splits them.
        self.workspace = torch.zeros(1 << 20, dtype=torch.uint8, device=device)

    def packed_attention(
        self, heads: Heads, *, causal: bool, fixed: FixedPacking | None = None
    ) -> PackedAttention:
        own = super().packed_attention(heads, causal=causal, fixed=fixed)
        # Under a graph FlashInfer always splits the keys and merges them again, at a megabyte a tile.
        if fixed is not None or heads.dim < 64:
            return own
        # On Hopper ours is the faster for OmniVoice's lengths. The mode flashinfer still asks for theirs.
        if is_hopper(self.device) and not causal and not self._waits:
            return own
        compile_it = partial(self._compiled, heads, causal)
        return compile_it() if self._waits else UntilCompiled(own, compile_it)

    def _compiled(self, heads: Heads, causal: bool) -> PackedAttention:
        with torch.cuda.device(self.device):
            attention = FlashInferPackedAttention(self, heads, causal)
            attention.plan([1])
            attention(self.workspace.new_zeros(1, (heads.query + 2 * heads.kv) * heads.dim, dtype=self.dtype))
        return attention
