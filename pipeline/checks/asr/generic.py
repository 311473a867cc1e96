"""Any other recogniser of transformers, fed by its own processor on the CPU."""

from __future__ import annotations

from torch import Tensor

from pipeline.checks.asr.recogniser import Recogniser, Transcripts


class ProcessorFed(Recogniser):
    def _recognise(self, audio: Tensor, language: str | None, longest: float) -> Transcripts:
        extract = self.processor.feature_extractor
        inputs = extract(list(audio.cpu().numpy()), sampling_rate=self.sample_rate, return_tensors="pt")
        inputs = inputs.to(self.device, dtype=self.model.dtype)
        if self.model.config.is_encoder_decoder:
            tokens = self.model.generate(**inputs, max_new_tokens=16 + round(longest * 12)).tolist()
        else:
            tokens = self.model(**inputs).logits.argmax(-1).tolist()
        # A CTC tokenizer must see the blanks, which keep doubled letters apart.
        skip = self.model.config.is_encoder_decoder
        return lambda: [
            text.strip() for text in self.processor.batch_decode(tokens, skip_special_tokens=skip)
        ]
