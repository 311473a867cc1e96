"""Any other recogniser of transformers, fed by its own processor on the CPU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from pipeline.checks.asr.recogniser import Clip, Languages, Recogniser, Transcripts

_MOST_TOKENS_PER_SECOND = 12


class ProcessorFed(Recogniser):
    def start(
        self, clips: Sequence[Clip], *, sample_rate: int, seconds: int, language: Languages
    ) -> Transcripts:
        with torch.no_grad(), self.on_stream():
            return self._recognise(self.upload(clips, sample_rate, seconds))

    def _recognise(self, audio: Tensor) -> Transcripts:
        extract = self.processor.feature_extractor
        inputs = extract(list(audio.cpu().numpy()), sampling_rate=self.sample_rate, return_tensors="pt")
        inputs = inputs.to(self.device, dtype=self.model.dtype)
        if self.model.config.is_encoder_decoder:
            most = 16 + _MOST_TOKENS_PER_SECOND * audio.shape[1] // self.sample_rate
            tokens = self.model.generate(**inputs, max_new_tokens=most).tolist()
        else:
            tokens = self.model(**inputs).logits.argmax(-1).tolist()
        # A CTC tokenizer must see the blanks, which keep doubled letters apart.
        skip = self.model.config.is_encoder_decoder
        return lambda: [
            text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=skip)
        ]
