"""Greedy decoding of a batch, which shrinks as its rows end."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from engine.runtime.graphs import Graphs
from pipeline.checks.asr.whisper.network import Decoder

FREE = -1
"""In a script, a token that the model chooses."""
_STEPS_AT_ONCE = 8
"""On a card, between two looks at which rows have ended."""
_LOOP_TOKENS, _LONGEST_PERIOD = 12, 4
"""Left alone, Whisper may write a laugh over and over, and never get to the words after it."""
_SPANS = (64, 128, 256)
_SIZES = (96, 64, 48, 32, 16, 8)


class Search:
    """Fill `audio`, then `run`."""

    def __init__(self, decoder: Decoder, config: Any, rows: int, tokens: int, graphs: Graphs) -> None:
        """`config` is the model's generation config, and `tokens` the most that a row can have."""
        self._decoder, self._graphs, self._end = decoder, graphs, config.eos_token_id
        self.audio, self._cache = decoder.audio(rows), decoder.cache(rows, tokens)
        self._tokens = torch.zeros(rows, tokens, dtype=torch.long, device=self.audio.device)
        self._position = self._tokens.new_zeros(1)
        self._bans = _bans(config, len(decoder.head)).to(self.audio)
        steps = partial(torch.arange, device=self.audio.device)
        self._lags = steps(_LONGEST_PERIOD + 1)[:, None] + steps(_LOOP_TOKENS)
        self._spans = [*(span for span in _SPANS if span < tokens), tokens]
        self._sizes = [rows, *(size for size in _SIZES if size < rows)]

    def warm(self) -> None:
        for rows in self._sizes:
            for span in reversed(self._spans):
                self._position.zero_()
                self._step(rows, span)
                self._graphs.capture((self, rows, span), partial(self._step, rows, span))

    def run(self, scripts: Sequence[list[int]]) -> list[list[int]]:
        """Each script with its free tokens chosen, up to the end token, which follows the script at last."""
        limit = self._tokens.shape[1]
        written = torch.full(self._tokens.shape, self._end)
        for row, script in zip(written, scripts, strict=False):
            row[: min(len(script), limit - 1)] = torch.tensor(script[: limit - 1])
        self._tokens.copy_(written)
        self._position.zero_()
        owners, found, position = list(range(len(scripts))), {}, 0
        while owners:
            rows = len(owners)
            if self._graphs.enabled:
                rows = min(size for size in self._sizes if size >= rows)
            for _ in range(min(_STEPS_AT_ONCE if self.audio.is_cuda else 1, limit - 1 - position)):
                span = next(span for span in self._spans if span > position)
                self._graphs.run((self, rows, span), partial(self._step, rows, span))
                position += 1
            written = self._tokens[: len(owners), : position + 1].cpu()
            ended = (written[:, -1] == self._end).nonzero()[:, 0].tolist()
            for row in ended:
                tokens = written[row].tolist()
                found[owners[row]] = tokens[: tokens.index(self._end)]
            self._drop(owners, ended, position)
        return [found[owner] for owner in range(len(scripts))]

    def _step(self, rows: int, span: int) -> None:
        tokens, position = self._tokens[:rows], self._position
        last = tokens[:, position]
        logits = self._decoder(last, position, self.audio[:rows], self._cache[:rows, ..., :span, :])
        logits += self._bans[position.clamp(max=len(self._bans) - 1)]
        recent = tokens[:, (position - self._lags).clamp(min=0)]
        looping = (recent[:, 1:] == recent[:, :1]).all(-1)
        # The token that would go on with a loop is the one a period back, and it is banned.
        following = tokens[:, (position - self._lags[:-1, 0]).clamp(min=0)]
        logits[:, 0].scatter_add_(1, following, torch.where(looping, -torch.inf, 0).to(logits.dtype))
        chosen = logits.argmax(-1)
        position += 1
        given = torch.where(last == self._end, last, tokens[:, position])
        tokens.index_copy_(1, position, torch.where(given == FREE, chosen, given))

    def _drop(self, owners: list[int], ended: list[int], position: int) -> None:
        """Moves the last rows into the places of those that have ended."""
        left = len(owners) - len(ended)
        holes = [row for row in ended if row < left]
        movers = [row for row in range(left, len(owners)) if row not in ended]
        for hole, mover in zip(holes, movers, strict=True):
            owners[hole] = owners[mover]
        del owners[left:]
        if holes:
            targets, sources = torch.tensor([holes, movers], device=self.audio.device)
            for state in (self._tokens, self.audio, self._cache[..., :position, :]):
                state.index_copy_(0, targets, state.index_select(0, sources))


def _bans(config: Any, vocabulary: int) -> torch.Tensor:
    """What is added to the logits at each position of the prompt, and then at every later one."""
    multilingual = getattr(config, "is_multilingual", False)
    bans = torch.zeros(5 if multilingual else 3, vocabulary)
    bans[:, config.eos_token_id + 1 :] = bans[:, config.suppress_tokens or []] = -torch.inf
    bans[-2, config.begin_suppress_tokens or []] = -torch.inf
    if multilingual:
        bans[0] = -torch.inf
        bans[0, list(config.lang_to_id.values())] = 0
    return bans
