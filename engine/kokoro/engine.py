"""Kokoro behind the `Engine` protocol."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.errors import ModelError, RequestError
from engine.kokoro.family import KokoroInfo, voice_files, weights_in
from engine.kokoro.graph import open_session
from engine.kokoro.phonemes import BRITISH, ESPEAK_VOICES, phonemise, sentences
from engine.protocol import EngineOptions
from engine.request import Request
from engine.runtime.sentences import SentenceEngine, cut

MAX_TOKENS = 510
_STYLE = 256
_PACE_RANGE = 0.04
"""The model draws no noise. So that a retake is another take, the seed moves the pace by up to this."""
_SILENT = 0.003
"""Of the peak."""
_MARGINS = 1200, 2400
"""The samples that are kept before the speech and after it. The model gives up to a second."""


class KokoroEngine(SentenceEngine):
    sentence_gap = 0.2
    info: KokoroInfo

    def __init__(self, folder: Path, info: KokoroInfo, options: EngineOptions) -> None:
        super().__init__(info)
        self._files, self._styles = voice_files(folder), dict[str, NDArray[np.float32]]()
        if not self._files:
            raise ModelError(
                f"{folder} has no voices/*.bin. Get them from the hub, or name a folder that has them."
            )
        try:
            self._ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
            self._session = open_session(weights_in(folder, options.precision), options.threads)
        except Exception as error:  # onnx and onnxruntime have no common base.
            raise ModelError(f"Cannot read Kokoro in {folder}: {error}") from error

    def add(self, request: Request) -> None:
        self.info.check(request)
        for voice in self.info.blend(request.voice.preset, request.language).keys() - self._styles.keys():
            self._styles[voice] = self._read_voice(voice)
        super().add(request)

    def close(self) -> None:
        super().close()
        self._session = None

    def _read_voice(self, voice: str) -> NDArray[np.float32]:
        """A style for each number of tokens."""
        if voice not in self._files:
            raise RequestError(f"voices/{voice}.bin is missing. Run `pipeline fetch {self.info.name}`.")
        file = self._files[voice]
        if file.stat().st_size not in (4 * _STYLE * rows for rows in range(MAX_TOKENS, MAX_TOKENS + 3)):
            raise RequestError(f"{file} is not a Kokoro voice: {MAX_TOKENS} × {_STYLE} float32 numbers.")
        return np.fromfile(file, "<f4").reshape(-1, 1, _STYLE)

    def _sentences(self, request: Request) -> list[list[str]]:
        first, *_ = self.info.blend(request.voice.preset, request.language)
        language = self.info.language_for(request)
        is_british = language == "en" and first.startswith(("bf_", "bm_"))
        voice = BRITISH if is_british else ESPEAK_VOICES[language]
        said = (phonemise(sentence, voice) for sentence in sentences(request.text))
        known = ([symbol for symbol in symbols if symbol in self._ids] for symbols in said)
        return [part for symbols in known for part in cut(symbols, MAX_TOKENS) if any(map(str.isalpha, part))]

    def _speak(
        self, phonemes: list[str], request: Request, noise: np.random.Generator
    ) -> NDArray[np.float32]:
        blend = self.info.blend(request.voice.preset, request.language)
        style = sum(share * self._styles[voice][len(phonemes) - 1] for voice, share in blend.items())
        pace = 1 if request.sampling.greedy else 1 + noise.uniform(-_PACE_RANGE, _PACE_RANGE)
        inputs = {
            "input_ids": np.array([[0, *map(self._ids.get, phonemes), 0]], np.int64),
            "style": style,
            "speed": np.array([pace * (request.speed or 1)], np.float32),
        }
        samples = self._session.run(None, inputs)[0].ravel()
        loud = np.flatnonzero(np.abs(samples) > _SILENT * np.abs(samples).max())
        return samples[max(0, loud[0] - _MARGINS[0]) : loud[-1] + _MARGINS[1]] if len(loud) else samples
