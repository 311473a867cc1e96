"""The transformer over a packed batch: replayed from a graph when it is small, else launched as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.errors import ModelError
from engine.ops import Ops
from engine.ops.transfer import upload
from engine.ops.types import FixedPacking, PackedAttention, Rotation
from engine.runtime.graphs import Graphs
from engine.runtime.transformer import Transformer
from engine.runtime.weights import Weights

LARGEST_ROW = 6144
"""Tokens, both sequences together."""

# Past the last bucket the card takes longer over a step than the host takes to launch it, so a graph would
# only add padding.
BUCKETS = (*range(128, 2048, 64), *range(2048, 4096, 256), *range(4096, 8192 + 1, 512))
# Without Triton, attention under a graph masks the whole packing, at a cost that grows with its square.
_UNFUSED_BUCKETS = tuple(bucket for bucket in BUCKETS if bucket <= 2048)
_TOKENS_PER_SEQUENCE = 64


@dataclass(frozen=True)
class Packing:
    """Sequences end to end, as the backbone has placed them on the device."""

    parts: Tensor
    """int32, tokens × codebooks: the rows of the embedding table that add up to each token."""
    positions: Tensor
    attention: PackedAttention
    in_graph: bool


class Backbone:
    def __init__(self, ops: Ops, weights: Weights, config: Mapping[str, Any]) -> None:
        self.ops = ops
        self.codebooks, self.mask = config["num_audio_codebook"], config["audio_mask_id"]
        llm, ids = config["llm_config"], self.mask + 1
        self.transformer = Transformer(ops, weights, "llm", llm, positions=LARGEST_ROW)
        width = self.transformer.width

        self.offsets = np.arange(self.codebooks, dtype=np.int32) * ids
        if weights.host("codebook_layer_offsets", self.codebooks).tolist() != self.offsets.tolist():
            raise ModelError(f"The checkpoint's codebook_layer_offsets are not multiples of {ids}.")
        # One table: the codes, a row of zeros, then the text.
        self.blank = self.codebooks * ids
        audio = weights.take("audio_embeddings.weight", self.blank, width)
        text = weights.take("llm.embed_tokens.weight", llm["vocab_size"], width)
        self._table = torch.cat((audio, audio.new_zeros(1, width), text))
        self._head = weights.take("audio_heads.weight", self.blank, width)

        self._attention = ops.packed_attention(self.transformer.heads, causal=False)
        self._buckets: Sequence[int] = ()
        self._fixed: dict[int, Packing] = {}

    @property
    def bytes_per_token(self) -> int:
        logits = self.blank * 4 * (1 if self.ops.fused else 3)
        return self.transformer.activation_bytes + logits

    def use_graphs(self, most_tokens: int) -> None:
        buckets = BUCKETS if self.ops.fused else _UNFUSED_BUCKETS
        self._buckets = [bucket for bucket in buckets if bucket <= max(most_tokens, buckets[0])]
        largest, device = self._buckets[-1], self.ops.device
        scratch = largest * self.transformer.activation_bytes
        self._graphs = Graphs(device, enabled=device.type == "cuda", scratch_bytes=scratch)
        self._hidden = self._table.new_empty(largest, self.transformer.width)
        parts = torch.full((largest, self.codebooks), self.blank, dtype=torch.int32, device=device)
        positions = torch.zeros(largest, dtype=torch.int32, device=device)
        for bucket in self._buckets:
            fixed = FixedPacking(bucket, bucket // _TOKENS_PER_SEQUENCE)
            attention = self.ops.packed_attention(self.transformer.heads, causal=False, fixed=fixed)
            self._fixed[bucket] = Packing(parts[:bucket], positions[:bucket], attention, in_graph=True)

    def capture_all(self) -> None:
        for bucket, packing in self._fixed.items():
            self._graphs.capture(bucket, partial(self._run_in_place, packing))

    def text_parts(self, tokens: Sequence[int]) -> NDArray[np.int32]:
        parts = np.full((len(tokens), self.codebooks), self.blank, np.int32)
        parts[:, 0] += 1 + np.array(tokens, np.int32)
        return parts

    def pack(self, parts: NDArray[np.int32], lengths: Sequence[int]) -> Packing:
        """Replaces the last packing, which must not be used again."""
        positions = np.concatenate([np.arange(length, dtype=np.int32) for length in lengths])
        needed = max(len(parts), len(lengths) * _TOKENS_PER_SEQUENCE)
        bucket = next((bucket for bucket in self._buckets if bucket >= needed), None)
        device = self.ops.device
        if bucket is None:
            packing = Packing(
                upload(parts, device), upload(positions, device), self._attention, in_graph=False
            )
        else:
            packing, spare = self._fixed[bucket], bucket - len(parts)
            packing.parts.copy_(
                upload(np.pad(parts, ((0, spare), (0, 0)), constant_values=self.blank), device)
            )
            packing.positions.copy_(upload(np.pad(positions, (0, spare)), device))
        packing.attention.plan(lengths)
        return packing

    def logits(self, packing: Packing, targets: Tensor, guidance: Tensor) -> Tensor:
        """Guided logits in fp32, frames × codebooks × codes.

        `targets` is 2 × frames: each frame's token in its conditional and its unconditional sequence.
        """
        if packing.in_graph:
            self._graphs.run(len(packing.parts), partial(self._run_in_place, packing))
            hidden = self._hidden[targets.flatten()]
        else:
            hidden = self._run(packing, targets.flatten())
        conditional, unconditional = self.ops.rms_norm(hidden, self.transformer.norm).float().chunk(2)
        # The head is linear and softmax ignores a shift, so guiding the hidden states gives the distribution
        # that guiding the log-probabilities gives, for half the work.
        guided = torch.lerp(unconditional, conditional, 1 + guidance).to(self.ops.dtype)
        return self.ops.linear_to_fp32(guided, self._head).unflatten(1, (self.codebooks, -1))

    def _run(self, packing: Packing, keep: Tensor | None = None) -> Tensor:
        def attend(layer: int, qkv: Tensor, rotation: Rotation) -> Tensor:
            return self.ops.rotate_and_attend(packing.attention, qkv, rotation, packing.positions)

        return self.transformer(self.ops.embed(self._table, packing.parts), attend, keep)

    def _run_in_place(self, packing: Packing) -> None:
        self._hidden[: len(packing.parts)] = self._run(packing)
