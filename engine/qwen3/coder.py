"""Qwen3-TTS's codec without its talker."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from engine.errors import RequestError
from engine.ops import Ops
from engine.ops.types import LONGEST_CHUNK, Lanes
from engine.qwen3.clip_encoder import clip_samples, load_mimi
from engine.qwen3.codec import Codec
from engine.qwen3.config import MAX_TOKENS, Config
from engine.qwen3.prompt import Codes
from engine.speech import with_gaps
from engine.voice import Clip, Voice


class Qwen3Coder:
    @torch.no_grad()
    def __init__(self, folder: Path, device: str) -> None:
        self._device, self._config = torch.device(device), Config(folder)
        self._codec = Codec(Ops(self._device, torch.float32), folder, self._config)
        self._mimi = load_mimi(folder, self._device, torch.float32)
        self.codebooks, self.codebook_size = self._config.codebooks, self._config.codec["codebook_size"]

    def encode(self, clip: Clip) -> Codes:
        return self._encoded(Voice(clip=clip, silence_after=0))

    def decode(self, pieces: Sequence[Codes], voice: Voice | None) -> NDArray[np.int16]:
        """The codec is causal, and a clone in context goes on from its clip."""
        before = self._encoded(voice) if voice and (voice.transcript or "").strip() else pieces[0][:0]
        start = len(before) * self._config.frame_samples
        parts = [self._decoded(np.concatenate([before, piece]))[start:] for piece in pieces]
        return with_gaps(parts, self._config.sample_rate)

    @torch.no_grad()
    def _encoded(self, voice: Voice) -> Codes:
        samples = clip_samples(voice, self._config.sample_rate, self._config.frame_samples)
        return self._mimi([samples.to(self._device)])[0].short().numpy()

    @torch.no_grad()
    def _decoded(self, codes: Codes) -> NDArray[np.int16]:
        if len(codes) > MAX_TOKENS:
            raise RequestError(f"A piece has {len(codes):,} frames, and may have {MAX_TOKENS:,}.")
        state, parts = torch.zeros(1, self._codec.state_size, device=self._device), []
        chunks = torch.tensor(codes, dtype=torch.int32, device=self._device).split(LONGEST_CHUNK)
        for number, chunk in enumerate(chunks):
            lanes = Lanes(*chunk.new_tensor([[0], [number * LONGEST_CHUNK], [len(chunk)]]))
            parts.append(self._codec(chunk[None], state, lanes)[0])
        return torch.cat(parts).cpu().numpy()
