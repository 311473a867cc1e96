"""Whisper, with its spectrogram computed on the device."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from pipeline.checks.asr.recogniser import Recogniser, Transcripts

_TOKENS_PER_SECOND = 12
"""Stops a transcript that loops. English needs about 4, and Chinese, Japanese and Korean about 8."""


class Whisper(Recogniser):
    """The encoder always reads 30 s. Takes are still grouped by length, so a batch's rows end together."""

    lengths = (6, 12, 30)
    batch_seconds = 480

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        extractor = processor.feature_extractor
        self._filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32, device=self.device)
        self._window = torch.hann_window(extractor.n_fft, device=self.device)
        self._multilingual = getattr(model.generation_config, "is_multilingual", False)
        tokens = model.generation_config.lang_to_id if self._multilingual else ["<|en|>"]
        self._languages = {token.strip("<|>") for token in tokens}

    def batch_sizes(self, seconds: int) -> tuple[int, int]:
        return super().batch_sizes(self.lengths[-1])

    def knows(self, language: str | None) -> bool:
        return language is None or language in self._languages

    def spectrogram(self, audio: Tensor) -> Tensor:
        extractor = self.processor.feature_extractor
        audio = torch.nn.functional.pad(audio, (0, extractor.n_samples - audio.shape[1]))
        bins = torch.stft(
            audio, extractor.n_fft, extractor.hop_length, window=self._window, return_complex=True
        )
        levels = (self._filters @ bins[..., :-1].abs().square()).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def _recognise(self, audio: Tensor, language: str | None, longest: float) -> Transcripts:
        prompt = {"language": language, "task": "transcribe"} if self._multilingual else {}
        tokens = self.model.generate(
            self.spectrogram(audio).to(self.model.dtype),
            max_new_tokens=min(
                16 + round(longest * _TOKENS_PER_SECOND), self.model.config.max_target_positions - 8
            ),
            num_beams=1,
            force_unique_generate_call=True,
            **prompt,
        ).tolist()
        return lambda: [
            text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=True)
        ]
