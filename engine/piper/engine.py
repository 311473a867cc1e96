"""Piper behind the `Engine` protocol."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice, SynthesisConfig

from engine.errors import ModelError
from engine.info import ModelInfo
from engine.piper.noise import SeededSession
from engine.protocol import EngineOptions
from engine.request import Request
from engine.runtime.sentences import SentenceEngine, cut, for_espeak

# Time and memory grow with the square of a sentence's length.
_MAX_PHONEMES = 500


class PiperEngine(SentenceEngine):
    sentence_gap = 0.15

    def __init__(self, model: Path, info: ModelInfo, options: EngineOptions) -> None:
        super().__init__(info)
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_text(encoding="utf-8-sig")))
            self._session = SeededSession(model, options.threads)
        except Exception as error:  # onnx and onnxruntime have no common base.
            raise ModelError(f"Cannot read the Piper voice {model}: {error}") from error
        session: Any = self._session
        self._voice = PiperVoice(session=session, config=config)
        self._speakers = {name.lower(): number for name, number in config.speaker_id_map.items()}

    def close(self) -> None:
        super().close()
        self._session.close()

    def _sentences(self, request: Request) -> list[list[str]]:
        text = for_espeak(request.text)
        spoken = (phonemes for phonemes in self._voice.phonemize(text) if any(map(str.isalpha, phonemes)))
        return [part for phonemes in spoken for part in cut(phonemes, _MAX_PHONEMES)]

    def _speak(
        self, phonemes: list[str], request: Request, noise: np.random.Generator
    ) -> NDArray[np.float32]:
        settings = SynthesisConfig(
            speaker_id=self._speakers.get((request.voice.preset or "").lower()),
            length_scale=self._voice.config.length_scale / (request.speed or 1),
            noise_scale=0 if request.sampling.greedy else None,
            noise_w_scale=0 if request.sampling.greedy else None,
        )
        self._session.noise = noise
        return np.array(self._voice.phoneme_ids_to_audio(self._voice.phonemes_to_ids(phonemes), settings))
