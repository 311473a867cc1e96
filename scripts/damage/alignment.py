"""Finds where a known text's words are in a take, from Whisper's attention. It is good to about 0.1 s."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pipeline.checks.words import HAN, KANA

_FRAMES_PER_SECOND = 50
# Where a script has no spaces, as many characters as a word of it usually has.
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[{KANA}ー]{{1,3}}|[\u0e00-\u0e7f]{{1,5}}|\w[^\s{HAN}{KANA}]*")


def word_starts(
    model: Any, tokenizer: Any, encoded: torch.Tensor, text: str, language: str, seconds: float
) -> NDArray[np.float64]:
    """In seconds. `encoded` is the encoder's output for the take, and the model's attention is `eager`."""
    config = model.generation_config
    prompt = [
        config.decoder_start_token_id,
        config.lang_to_id[f"<|{language}|>"],
        config.task_to_id["transcribe"],
        config.no_timestamps_token_id,
    ]
    tokens = tokenizer(f" {text}", add_special_tokens=False, return_offsets_mapping=True)
    attention = model.model.decoder(
        torch.tensor([prompt + tokens.input_ids]), encoder_hidden_states=encoded, output_attentions=True
    ).cross_attentions
    # The position before a token is the one that listens for it.
    heads = torch.stack([attention[layer][0, head, 3:] for layer, head in config.alignment_heads]).float()
    heads = heads[..., : round(seconds * _FRAMES_PER_SECOND)]
    spread, mean = torch.std_mean(heads, 1, keepdim=True)
    starts = _first_frames(((heads - mean) / (spread + 1e-9)).mean(0).numpy())
    token_ends = [end - 1 for _, end in tokens.offset_mapping]
    firsts = np.searchsorted(token_ends, [word.start() for word in _WORD.finditer(text)], side="right")
    return np.unique(starts[firsts]) / _FRAMES_PER_SECOND


def _first_frames(match: NDArray[np.float32]) -> NDArray[np.intp]:
    """Each token's first frame, on the path through tokens and frames that collects the most."""
    tokens, frames = match.shape
    total = np.full(tokens, -np.inf)
    total[0] = 0
    entered = np.zeros((frames, tokens), bool)
    for frame in range(1, frames):
        before = np.concatenate([[-np.inf], total[:-1]])
        entered[frame] = before > total
        total = np.maximum(total, before) + match[:, frame]
    starts, token = np.zeros(tokens, np.intp), tokens - 1
    for frame in reversed(range(frames)):
        if entered[frame, token]:
            starts[token] = frame
            token -= 1
    return starts
