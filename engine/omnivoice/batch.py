"""The rows that are being unmasked together.

A row's length and schedule are known from the start, so the host never has to ask the device anything:
all that the steps need is uploaded when a row joins or leaves.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.omnivoice import unmasking
from engine.omnivoice.backbone import Backbone
from engine.omnivoice.take import BatchRow
from engine.ops.noise import STREAM_STRIDE, gumbel, noise_keys
from engine.ops.transfer import upload

_MOST_STEPS = 32
_CODEBOOK_PENALTY = 5.0
"""Makes the first codebooks unmask first."""
_SAMPLED_SHARE = 0.1
_STEPS_PER_PIECE = 1 << 16


class Batch:
    """Serves until one of its rows finishes. `begun` has the codes of the rows that already have some."""

    def __init__(
        self, backbone: Backbone, rows: Sequence[BatchRow], begun: Mapping[BatchRow, Tensor]
    ) -> None:
        self.rows, self._backbone, self._device = rows, backbone, backbone.ops.device
        self._score, self._reveal = unmasking.score, unmasking.reveal
        if backbone.ops.fused:
            from engine.omnivoice.kernels.unmasking import reveal, score

            self._score, self._reveal = score, reveal
        self._done, self._steps = 0, min(_MOST_STEPS, *(row.steps_left for row in rows))

        frames, books = np.array([row.frames for row in rows]), backbone.codebooks
        self._longest = int(frames.max()) * books
        masked = torch.full((int(frames.max()), books), backbone.mask, dtype=torch.int32, device=self._device)
        self._codes = torch.cat([begun[row] if row.step else masked[: row.frames] for row in rows])
        self.codes = dict(zip(rows, self._codes.split(frames.tolist()), strict=True))
        self._first_frames = np.concatenate(([0], frames.cumsum()))
        self._starts = self._upload(self._first_frames * books, np.int32)
        self._counts = self._upload(
            np.stack([row.counts[row.step :][: self._steps] for row in rows], 1), np.int32
        )
        self._offsets = self._upload(backbone.offsets, np.int32)
        self._guidance = self._upload(
            np.repeat([row.take.guidance for row in rows], frames)[:, None], np.float32
        )
        self._pack()
        self._draw_noise(frames)

    @property
    def is_done(self) -> bool:
        return self._done == self._steps

    def logits(self) -> Tensor:
        self._packing.parts[self._targets] = self._codes + self._offsets
        return self._backbone.logits(self._packing, self._targets, self._guidance)

    def step(self) -> None:
        logits = self.logits()
        guesses, scores = self._score(logits, self._codes, self._bonus[self._done])
        for index, row in enumerate(self.rows):
            if row.take.temperature:
                self._sample(index, logits, guesses)
            row.step += 1
        self._reveal(self._codes, guesses, scores, self._starts, self._counts[self._done], self._longest)
        self._done += 1

    def _upload(self, array: np.ndarray, dtype: type[np.generic]) -> Tensor:
        return upload(np.ascontiguousarray(array, dtype), self._device)

    def _pack(self) -> None:
        """Each row gives its prompt, reference and frames, and then, for guidance, its frames alone."""
        backbone = self._backbone
        parts, lengths, targets, end = [], [], [], 0
        for row in self.rows:
            copies = 2 if row.take.guidance else 1
            parts.append(backbone.text_parts(row.tokens))
            if row.reference is not None:
                parts.append(row.reference + backbone.offsets)
            parts.append(np.zeros((copies * row.frames, backbone.codebooks), np.int32))
            end += row.size
            lengths += [row.size - row.frames, row.frames] if row.take.guidance else [row.size]
            targets.append(
                np.arange(row.frames) + np.array([[end - copies * row.frames], [end - row.frames]])
            )
        self._packing = backbone.pack(np.concatenate(parts), lengths)
        self._targets = self._upload(np.concatenate(targets, 1), np.int64)

    def _draw_noise(self, frames: np.ndarray) -> None:
        """What is added to each cell's confidence at each step; no other row can change it."""
        rows, books = self.rows, self._backbone.codebooks
        seeds = np.array([row.take.request.seed % (1 << 64) for row in rows], np.uint64)
        steps = (
            np.array([row.index * _STEPS_PER_PIECE + row.step for row in rows])
            + np.arange(self._steps)[:, None]
        )
        keys = noise_keys(np.tile(seeds, self._steps), steps.ravel())
        self._keys = self._upload(keys.reshape(2, self._steps, len(rows)), np.int32)

        owners = np.repeat(np.arange(len(rows)), frames)
        own_frames = np.arange(len(owners)) - self._first_frames[owners]
        cells = self._upload(own_frames[:, None] * books + np.arange(books), np.int32)
        scale = self._upload(
            np.array([row.take.position_temperature for row in rows])[owners, None], np.float32
        )
        low, high = self._keys[:, :, self._upload(owners, np.int64), None]
        self._bonus = (gumbel(low, high, cells) * scale - cells % books * _CODEBOOK_PENALTY).contiguous()

    def _sample(self, index: int, logits: Tensor, guesses: Tensor) -> None:
        """Replaces one row's likeliest codes with draws from the likeliest tenth."""
        own, mask = slice(*self._first_frames[index : index + 2].tolist()), self._backbone.mask
        values, codes = logits[own, :, :mask].topk(math.ceil(_SAMPLED_SHARE * (mask + 1)))
        counters = STREAM_STRIDE + torch.arange(values.numel(), device=self._device).view_as(values)
        low, high = self._keys[:, self._done, index]
        noisy = values + gumbel(low, high, counters) * self.rows[index].take.temperature
        drawn = codes.gather(2, noisy.argmax(2, keepdim=True))[..., 0]
        guesses[own] = torch.where(guesses[own] == mask, mask, drawn)
