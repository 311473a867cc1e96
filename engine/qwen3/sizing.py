"""Divides the memory that the weights leave among the codec, the batch and the cache."""

from __future__ import annotations

import math
from dataclasses import dataclass

from engine.ops import Ops
from engine.ops.types import LONGEST_CHUNK
from engine.protocol import EngineOptions
from engine.qwen3.codec import Codec
from engine.qwen3.config import MAX_TOKENS
from engine.qwen3.prefill import BUCKETS
from engine.qwen3.talker import Talker
from engine.runtime.graphs import batch_buckets
from engine.runtime.memory import MemoryBudget
from engine.runtime.scheduler import PAGE, pages_for

CHUNK = 8
"""Frames a lane in a full codec call: on average, half of one is wasted at a take's end."""

# Past these, a larger batch is no faster.
_MOST_SLOTS, _MOST_CODEC_FRAMES, _MOST_PREFILL_TOKENS = 2048, 1024, 8192
_MOST_CPU_SLOTS, _MOST_CPU_CODEC_FRAMES = 16, 64
_MOST_LANES, _MOST_KEPT_VOICES = 640, 64
# Slots are cheap beside pages, so there are enough for a batch of rows this short.
_SHORT_ROW_TOKENS = 112
_LEAST_CACHE_TOKENS = 1024
# For the allocator's rounding, cuBLAS's workspaces and FlashInfer's plans.
_SLACK, _SLACK_PER_BUCKET = 192 << 20, 10 << 20


@dataclass(frozen=True, kw_only=True)
class Sizes:
    slots: int
    pages: int
    prefill_tokens: int
    graph_prefill_tokens: int
    """The most that are replayed from a graph."""
    frame_scratch: int
    codec_frames: int
    """Frames in one call of the codec, over all its lanes; a power of two."""
    lanes: int
    """Takes that the codec can be in the middle of, and so the most streams at once."""
    kept_voices: int


def _power_of_two(value: float, least: int, most: int) -> int:
    return 1 << int(math.log2(min(max(value, least), most)))


def choose_sizes(
    budget: MemoryBudget, options: EngineOptions, ops: Ops, talker: Talker, codec: Codec
) -> Sizes:
    body, predictor, item = talker.body, talker.predictor, talker.body.cache_dtype.itemsize
    on_gpu = ops.device.type == "cuda"
    left = budget.left
    token_bytes = len(body.layers) * 2 * body.heads.kv * body.heads.dim * item
    state_bytes = codec.state_size * ops.dtype.itemsize
    # Sampling holds several fp32 copies of the logits; in plain torch it sorts them as well.
    scratch_per_slot = body.activation_bytes + len(talker.head) * (32 if ops.fused else 96)
    slot_bytes = math.prod(predictor.cache_shape(1)) * item + scratch_per_slot + len(talker.head) + 4096

    fitting = int(0.8 * left) // (slot_bytes + _SHORT_ROW_TOKENS * token_bytes)
    slots = min(options.max_batch or (_MOST_SLOTS if on_gpu else _MOST_CPU_SLOTS), max(1, fitting))
    most_frames = min(_MOST_CODEC_FRAMES if on_gpu else _MOST_CPU_CODEC_FRAMES, slots * LONGEST_CHUNK)
    codec_frames = _power_of_two(0.1 * left / codec.activation_bytes, LONGEST_CHUNK, most_frames)
    if ops.row_by_row:
        slots = codec_frames = 1
    lanes = max(1, codec_frames // CHUNK, min(slots, _MOST_LANES, int(0.04 * left) // state_bytes))
    kept_voices = min(max(int(0.015 * left) // state_bytes, 2), _MOST_KEPT_VOICES)
    prefill_tokens = _power_of_two(0.03 * left / body.activation_bytes, 1024, _MOST_PREFILL_TOKENS)
    has_graphs = ops.fused and options.mode in ("graph", "torch-graph")
    graph_prefill_tokens = min(prefill_tokens, BUCKETS[-1]) * has_graphs
    # Plain attention gathers a slice of the cache, twice over.
    frame_scratch = max(slots * scratch_per_slot, graph_prefill_tokens * body.activation_bytes) + (
        0 if ops.fused else 3 * 16384 * 2 * body.heads.kv * body.heads.dim * ops.dtype.itemsize
    )

    fixed = (
        slots * (slot_bytes - scratch_per_slot)
        + frame_scratch
        + codec_frames * codec.activation_bytes
        + (lanes + kept_voices + 1) * state_bytes
        + max(prefill_tokens, 2048) * body.activation_bytes
        + on_gpu * (_SLACK + _SLACK_PER_BUCKET * len(batch_buckets(slots)))
    )
    most_tokens = min(options.cache_tokens or slots * MAX_TOKENS, slots * MAX_TOKENS)
    if on_gpu:
        budget.require(
            fixed + min(most_tokens, _LEAST_CACHE_TOKENS) * token_bytes, "this model and a small batch"
        )
        most_tokens = min(most_tokens, (left - fixed) // token_bytes - 2 * PAGE)
    else:
        most_tokens = min(most_tokens, 2 * MAX_TOKENS)
    return Sizes(
        slots=slots,
        pages=pages_for(most_tokens) + 1,
        prefill_tokens=prefill_tokens,
        graph_prefill_tokens=graph_prefill_tokens,
        frame_scratch=frame_scratch,
        codec_frames=codec_frames,
        lanes=lanes,
        kept_voices=kept_voices,
    )
