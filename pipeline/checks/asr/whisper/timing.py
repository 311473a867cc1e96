"""When a transcript's words were said, from where the decoder attends as it reads them again.

It reads them letter by letter, and the heads with the sharpest attention are chosen for each take. That is
much nearer the truth than whole tokens and the checkpoint's `alignment_heads`, which transformers uses.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from pipeline.checks.asr.heard import Timing, without_pauses
from pipeline.checks.asr.recogniser import Clip
from pipeline.checks.asr.whisper.network import Decoder
from pipeline.languages.word_times import TimedWord, written_words

_FRAMES_PER_SECOND = 50
_SPARE_FRAMES = 10
"""Silence after the take, for the end token to attend to."""
_HEADS = 5
_LEAD_BY_WIDTH = {384: 0.0, 768: 0.06}
"""Seconds by which tiny and small attend ahead of a word. scripts/evaluate_words.py measures it."""
_UNMEASURED_LEAD = 0.03


class Spelling(NamedTuple):
    tokens: list[int]
    words: list[tuple[str, float, float]]
    """Each with the places among the tokens where it starts and ends: halfway through a space."""


class WordTimer:
    def __init__(self, decoder: Decoder, tokenizer: Any, config: Any) -> None:
        self._decoder, self._room = decoder, config.max_target_positions
        self._lead = _LEAD_BY_WIDTH.get(config.d_model, _UNMEASURED_LEAD)
        self._encode = cache(lambda letter: tokenizer.encode(letter, add_special_tokens=False).ids)

    def spell(self, text: str) -> Spelling:
        tokens: list[int] = []
        words, starts = [], []
        said = "".join(" " if unicodedata.category(c)[0] == "P" and c not in "'’&%#@§" else c for c in text)
        for stretch in said.split():
            tokens += self._encode(" ")
            for place, word in enumerate(written_words(stretch)):
                words.append(word)
                starts.append(len(tokens) - (0 if place else 0.5))
                tokens += [token for letter in word for token in self._encode(letter)]
        return Spelling(tokens, list(zip(words, starts, [*starts[1:], len(tokens)], strict=False)))

    def warm(self, audio: Tensor) -> None:
        self._match([0] * self._room, 0, audio, self._decoder.frames)

    def start(self, prompt: list[int], text: str, audio: Tensor, clip: Clip, sample_rate: int) -> Timing:
        """Does the device's part. `audio` is the clip's row of what the decoder reads."""
        spelling = self.spell(text)
        # Pieces are cut to fit, so only a transcript that ran away is too long. It gets no times.
        if not spelling.words or len(prompt) + len(spelling.tokens) > self._room:
            return list
        frames = min(len(clip) * _FRAMES_PER_SECOND // sample_rate + _SPARE_FRAMES, self._decoder.frames)
        # The position before a token is the one that listens for it.
        match = self._match(prompt + spelling.tokens, len(prompt) - 1, audio, frames)

        def words() -> list[TimedWord]:
            times = first_frames(match) / _FRAMES_PER_SECOND + self._lead
            borders = np.interp([word[1:] for word in spelling.words], np.arange(len(times)), times)
            timed: list[TimedWord] = [
                {"word": word, "start_s": start, "end_s": end}
                for (word, _, _), (start, end) in zip(spelling.words, borders.tolist(), strict=True)
            ]
            return without_pauses(timed, clip, sample_rate)

        return words

    def _match(self, tokens: Sequence[int], first: int, audio: Tensor, frames: int) -> NDArray[np.float32]:
        """Positions from `first` on, by frames: how much each attends to each."""
        best = audio.new_zeros(0, len(tokens) - first, frames, dtype=torch.float32)
        for layer in self._decoder.attention(torch.tensor(tokens, device=audio.device), audio):
            heads = torch.cat([best, layer[:, first:, :frames].float()])
            sharpness = heads.norm(dim=1).sum(1) + heads.norm(dim=2).sum(1)
            best = heads[sharpness.topk(min(_HEADS, len(heads))).indices]
        return F.normalize(best.mean(0), dim=0).cpu().numpy()


def first_frames(match: NDArray[np.float32]) -> NDArray[np.intp]:
    """Each row's first frame, on the path forward through rows and frames that collects the most.

    This is dynamic time warping a row at a time. That of transformers takes a step of Python for each cell.
    """
    sums = np.pad(match.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    best, entries = sums[0], []
    for row in sums[1:]:
        entries.append(best - row)
        best = row + np.maximum.accumulate(entries[-1])
    starts, frame = np.zeros(len(match), np.intp), match.shape[1]
    for place in range(len(entries), 0, -1):
        starts[place] = frame = int(entries[place - 1][: frame + 1].argmax())
    return starts
