"""A checkpoint's settings, and the layout of the one embedding table that we make of its many."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import ModelError
from engine.runtime.weights import read_json

MAX_TOKENS = 8192
"""The longest row, prompt and frames together: about ten minutes of speech."""
BLANK = 0
"""The table's row of zeros."""


class Config:
    def __init__(self, folder: Path) -> None:
        self.model = read_json(folder / "config.json")
        self.generation = read_json(folder / "generation_config.json")
        codec = read_json(folder / "speech_tokenizer" / "config.json")
        try:
            self.talker: dict[str, Any] = self.model["talker_config"]
            self.predictor: dict[str, Any] = self.talker["code_predictor_config"]
            self.codec: dict[str, Any] = codec["decoder_config"]
            self.sample_rate: int = codec["output_sample_rate"]
            self.frame_samples: int = codec["decode_upsample_rate"]
            self.codebooks: int = self.talker["num_code_groups"]
            self.end_code: int = self.talker["codec_eos_token_id"]
            sizes = [self.talker["vocab_size"]] + [self.predictor["vocab_size"]] * (self.codebooks - 1)
        except KeyError as error:
            raise ModelError(f"The configs in {folder} lack {error}: is it Qwen3-TTS at 12 Hz?") from error
        starts = np.cumsum([BLANK + 1, *sizes], dtype=np.int32)
        self.code_rows = starts[:-1]
        """Where each codebook's embeddings start in the table."""
        self.text_rows = int(starts[-1])
        """Where the projected text embeddings start."""

    def frames(self, seconds: float) -> int:
        return round(seconds * self.sample_rate / self.frame_samples)
