"""Prompts through the talker and into its cache. A few are replayed from a graph."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from engine.ops import Ops
from engine.ops.types import FixedPacking, PackedAttention, Rotation
from engine.runtime.graphs import Graphs
from engine.runtime.scheduler import PAGE, SCRATCH_PAGE
from engine.runtime.transformer import Transformer

# Past the last bucket the card takes about as long over the prompts as the host takes to launch them.
BUCKETS = (64, 128, *range(256, 2048 + 1, 256))
_LONE_PROMPT_BUCKETS = BUCKETS[:3]
_TOKENS_PER_PROMPT = 8


class Prefiller:
    def __init__(self, ops: Ops, body: Transformer, cache: Tensor, graphs: Graphs, graph_tokens: int) -> None:
        self._ops, self._body, self._cache, self._graphs = ops, body, cache, graphs
        attention = partial(ops.packed_attention, body.heads, causal=True)
        self._attention = attention()
        self._fixed = {
            bucket: attention(fixed=FixedPacking(bucket, bucket // _TOKENS_PER_PROMPT))
            for bucket in BUCKETS
            if bucket <= graph_tokens
        }
        self._x = torch.zeros(graph_tokens, body.width, device=ops.device, dtype=ops.dtype)
        self._places = torch.zeros(2, graph_tokens, device=ops.device, dtype=torch.int32)

    def __call__(self, x: Tensor, places: Tensor, lengths: Sequence[int]) -> None:
        """Overwrites `x`. `places` is int32 [2, tokens]: their positions, and their cache locations."""
        tokens = len(x)
        needed = max(tokens, len(lengths) * _TOKENS_PER_PROMPT)
        bucket = next((bucket for bucket in self._fixed if bucket >= needed), None)
        if bucket is None:
            self._attention.plan(lengths)
            self._run(x, places, self._attention)
            return
        self._x[:tokens], self._places[:, :tokens] = x, places
        self._x[tokens:bucket], self._places[1, tokens:bucket] = 0, SCRATCH_PAGE * PAGE
        self._fixed[bucket].plan(lengths)
        self._graphs.run(bucket, partial(self._run_bucket, bucket))

    def rehearse(self) -> None:
        for bucket in self._fixed:
            if bucket.bit_count() == 1:
                self._graphs.rehearse(partial(self._run_bucket, bucket))

    def warm(self) -> None:
        """A stream's first audio should not wait for a capture. Larger buckets are captured when needed."""
        for bucket in self._fixed.keys() & _LONE_PROMPT_BUCKETS:
            self._graphs.capture(bucket, partial(self._run_bucket, bucket))

    def _run_bucket(self, bucket: int) -> None:
        self._run(self._x[:bucket], self._places[:, :bucket], self._fixed[bucket])

    def _run(self, x: Tensor, places: Tensor, attention: PackedAttention) -> None:
        positions, locations = places

        def attend(layer: int, qkv: Tensor, rotation: Rotation) -> Tensor:
            self._ops.rotate(qkv, rotation, positions, self._cache[layer], locations)
            return attention(qkv)

        self._body.attend_last(x, attend)
