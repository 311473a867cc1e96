"""The device's side of generating codes: the cache, prefill, and one graph a frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.ops import Ops
from engine.ops.transfer import Download, upload
from engine.ops.types import Draw, PagedRows
from engine.qwen3.config import MAX_TOKENS, Config
from engine.qwen3.prefill import Prefiller
from engine.qwen3.sizing import Sizes
from engine.qwen3.talker import Talker
from engine.runtime.graphs import Graphs, Work, batch_buckets, bucket_for
from engine.runtime.scheduler import PAGE, SCRATCH_PAGE, pages_for

# The ids at the end of the talker's vocabulary are tags, not sounds.
_TAG_IDS = 1024
_NARROWEST_CONTEXT = 8
# Batches that between them launch nearly every variant of every kernel.
_ROWS_OF_EACH_KERNEL = (1, 32, 64, 512, 2048)


class Field(IntEnum):
    """The rows of the int32 array that is all the host sends for a step. From `TEMPERATURE` on, fp32 bits."""

    SLOT = 0
    POSITION = 1
    LOCATION = 2
    TEXT_ROW = 3
    END_RULE = 4
    KEY_LOW = 5
    KEY_HIGH = 6
    TOP_K = 7
    PREDICTOR_TOP_K = 8
    TEMPERATURE = 9
    TOP_P = 10
    PENALTY = 11
    PREDICTOR_TEMPERATURE = 12
    PREDICTOR_TOP_P = 13


class EndRule(IntEnum):
    ALLOWED = 0
    BARRED = 1
    FORCED = 2


@dataclass(frozen=True)
class Prefill:
    """A row that starts, or starts again."""

    slot: int
    tokens: NDArray[np.int32]
    """All but the last go into the cache; the first frame's step takes the last."""
    locations: NDArray[np.int64]
    seen: NDArray[np.int16]
    """The first codes of the frames it already has."""
    speaker: tuple[int, Tensor] | None


class FrameRunner:
    def __init__(self, ops: Ops, talker: Talker, config: Config, sizes: Sizes, *, graphs: bool) -> None:
        self._ops, self._talker = ops, talker
        self.buckets = batch_buckets(sizes.slots)
        heads, vocabulary = talker.body.heads, len(talker.head)
        floats = partial(torch.zeros, device=ops.device, dtype=ops.dtype)
        integers = partial(torch.zeros, device=ops.device, dtype=torch.int32)
        cache = partial(floats, dtype=talker.body.cache_dtype)
        self._cache = cache(len(talker.body.layers), sizes.pages, 2, heads.kv, PAGE, heads.dim)
        self._predictor_cache = cache(talker.predictor.cache_shape(sizes.slots))
        # One more slot than the scheduler has takes the writes of the rows that pad a batch.
        self._pages = integers(sizes.slots + 1, pages_for(MAX_TOKENS))
        self._last_rows = integers(sizes.slots + 1, config.codebooks)
        self._seen = integers(sizes.slots + 1, vocabulary, dtype=torch.bool)
        self._control = integers(len(Field) * sizes.slots)
        self._output = integers(sizes.slots, config.codebooks + 1, dtype=torch.int16)
        self._code_rows = upload(config.code_rows, ops.device)

        self._bias = floats(len(EndRule), vocabulary, dtype=torch.float32)
        self._bias[:, -_TAG_IDS:] = self._bias[EndRule.FORCED] = -torch.inf
        self._bias[[EndRule.ALLOWED, EndRule.FORCED], config.end_code] = 0

        self._padding = np.zeros(len(Field), np.int32)
        self._padding[[Field.SLOT, Field.LOCATION]] = sizes.slots, SCRATCH_PAGE * PAGE
        self._padding.view(np.float32)[Field.PENALTY] = 1
        self._graphs = Graphs(ops.device, enabled=graphs, scratch_bytes=sizes.frame_scratch)
        self._prefiller = Prefiller(ops, talker.body, self._cache, self._graphs, sizes.graph_prefill_tokens)

    def prefill(self, rows: Sequence[Prefill]) -> None:
        ops = self._ops
        send = partial(upload, device=ops.device)
        lengths = [len(row.tokens) - 1 for row in rows]
        slots = np.array([row.slot for row in rows])
        places = [
            np.repeat(slots, lengths),
            np.concatenate([np.arange(length) for length in lengths]),
            np.concatenate([row.locations for row in rows]),
        ]
        sent = send(np.array(places, np.int32))
        owners, positions, locations = sent
        self._pages[owners, positions // PAGE] = locations // PAGE
        self._start_slots(rows, send(slots))

        x = ops.embed(self._talker.table, send(np.concatenate([row.tokens[:-1] for row in rows])))
        starts = np.cumsum([0, *lengths])
        if speakers := {
            at + row.speaker[0]: row.speaker[1] for at, row in zip(starts, rows, strict=False) if row.speaker
        }:
            x[send(np.array(list(speakers)))] += torch.stack(list(speakers.values())).to(x.dtype)
        self._prefiller(x, sent[1:], lengths)

    def _start_slots(self, rows: Sequence[Prefill], slots: Tensor) -> None:
        seen = np.zeros((len(rows), self._seen.shape[1]), np.bool_)
        for index, row in enumerate(rows):
            seen[index, row.seen] = True
        self._seen[slots] = upload(seen, slots.device)
        self._last_rows[slots] = upload(np.array([row.tokens[-1, :-1] for row in rows]), slots.device)

    def launch(self, control: NDArray[np.int32]) -> Download:
        """Queues a frame for [fields, rows]. Gives each row's codes, then whether its logits were finite."""
        rows = control.shape[1]
        size = bucket_for(rows, self.buckets)
        padded = np.empty((len(Field), size), np.int32)
        padded[:, :rows], padded[:, rows:] = control, self._padding[:, None]
        self._control[: padded.size].copy_(upload(padded.ravel(), self._ops.device))
        self._graphs.run(*self._work(size, int(control[Field.POSITION].max()) + 1))
        return Download(self._output[:rows])

    def rehearse(self) -> None:
        self._prefiller.rehearse()
        for size in {bucket_for(rows, self.buckets) for rows in _ROWS_OF_EACH_KERNEL}:
            self._graphs.rehearse(self._work(size, MAX_TOKENS)[1])

    def warm(self, rows: int) -> None:
        if self._ops.fused:
            self._prefiller.warm()
            for size in self.buckets[: self.buckets.index(bucket_for(rows, self.buckets)) + 1]:
                self._graphs.capture(*self._work(size, MAX_TOKENS))

    def _work(self, size: int, context: int) -> tuple[tuple[int, int], Work]:
        # Plain attention pays for the whole width of the page table; the fused kind for what a row has.
        width = self._pages.shape[1]
        if not self._ops.fused:
            width = min(width, max(_NARROWEST_CONTEXT, 1 << (pages_for(context) - 1).bit_length()))
        return (size, width), partial(self._frame, size, width)

    def _frame(self, size: int, width: int) -> None:
        ops, talker = self._ops, self._talker
        whole = self._control[: len(Field) * size].view(len(Field), size)
        real = whole.view(torch.float32)
        slots, positions, locations = whole[Field.SLOT].long(), whole[Field.POSITION], whole[Field.LOCATION]
        self._pages[slots, positions // PAGE] = locations // PAGE
        rows = PagedRows(self._pages[slots, :width], positions, locations)

        x = ops.embed(talker.table, torch.cat((self._last_rows[slots], whole[Field.TEXT_ROW, :, None]), 1))
        if size == 1 and talker.whole_pass:
            x = talker.whole_pass(x, self._cache, rows.pages, positions)
        else:
            x = talker.body(
                x, lambda layer, qkv, rotation: ops.paged_attention(qkv, rotation, self._cache[layer], rows)
            )
        logits = ops.norm_linear(x, talker.body.norm, talker.head).float()

        penalty, seen = real[Field.PENALTY, :, None], self._seen[slots]
        scores = torch.where(seen, torch.where(logits < 0, logits * penalty, logits / penalty), logits)
        keys = whole[Field.KEY_LOW], whole[Field.KEY_HIGH]
        draw = Draw(real[Field.TEMPERATURE], whole[Field.TOP_K], real[Field.TOP_P], *keys)
        first = ops.sample(scores + self._bias[whole[Field.END_RULE]], draw, 0)
        self._seen[slots] = seen.scatter_(1, first[:, None].long(), True)

        draw = Draw(
            real[Field.PREDICTOR_TEMPERATURE],
            whole[Field.PREDICTOR_TOP_K],
            real[Field.PREDICTOR_TOP_P],
            *keys,
        )
        state = ops.rms_norm(x, talker.body.norm)
        codes, last_logits = talker.predictor(state, first, draw, self._predictor_cache[:, :size])
        self._last_rows[slots] = codes + self._code_rows
        self._output[:size, :-1] = codes
        self._output[:size, -1] = (logits[:, 0] + last_logits[:, 0]).isfinite()
