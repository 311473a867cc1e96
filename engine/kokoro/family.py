"""Kokoro's record. Needs no ONNX Runtime."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.errors import ModelError
from engine.family import Family
from engine.info import ModelInfo
from engine.kokoro import voices
from engine.languages import language_code
from engine.request import Request
from engine.voice import VoiceKind

WEIGHTS = {"fp32": "model.onnx", "fp16": "model_fp16.onnx"}


@dataclass(frozen=True, kw_only=True)
class KokoroInfo(ModelInfo):
    digests: tuple[str, ...] = ()
    """Of each preset's file in a folder. They are no part of its revision, so a voice can be added."""

    def blend(self, preset: str | None, language: str | None) -> dict[str, float]:
        """Each voice's share. The voice `default` is the language's first."""
        if preset is None or preset == "default":
            preset = voices.natives(self.presets, language_code(language) or "en")[0]
        return {preset.lower(): 1.0} if preset.lower() in self.presets else voices.read_blend(preset)

    def language_for(self, request: Request) -> str:
        first, *_ = self.blend(request.voice.preset, request.language)
        return language_code(request.language) or voices.language_of(first)

    def check(self, request: Request) -> None:
        super().check(request)
        self.check_language(self.language_for(request))

    def check_voice(self, kind: VoiceKind, *, preset: str | None = None, instructed: bool = False) -> None:
        for name in self.blend(preset, None) if kind == "preset" else [preset]:
            super().check_voice(kind, preset=name, instructed=instructed)

    def voice_digest(self, preset: str | None, language: str | None) -> str | None:
        digests = dict(zip(self.presets, self.digests, strict=False))
        return "".join(digests.get(name, "") for name in self.blend(preset, language)) or None

    def cast(self, language: str) -> dict[str, str | None]:
        return voices.cast(self.presets, language)


_PUBLISHED = KokoroInfo(
    name="onnx-community/Kokoro-82M-v1.0-ONNX",
    family="kokoro",
    sample_rate=24_000,
    licence="Apache-2.0",
    presets=voices.PUBLISHED,
    # Its Japanese and Chinese were trained on other phonemes than espeak's.
    languages=("en", "es", "fr", "hi", "it", "pt"),
    columns=("speed",),
)


def voice_files(folder: Path) -> dict[str, Path]:
    return {file.stem.lower(): file for file in sorted(folder.glob("voices/[!.]*.bin"))}


def weights_in(folder: Path, precision: str | None = None) -> Path:
    """Unless one is asked for, the largest file, which is the most exact."""
    if precision:
        return folder / "onnx" / WEIGHTS[precision]
    if not (files := list(folder.glob("onnx/[!.]*.onnx"))):
        raise ModelError(f"{folder} has no weights. Kokoro's are in onnx/, such as onnx/model.onnx.")
    return max(files, key=lambda file: file.stat().st_size)


def _describe(name: str, config: dict[str, Any]) -> ModelInfo:
    info, folder = replace(_PUBLISHED, name=name), Path(name)
    if not info.is_local:
        return info
    weights_in(folder)
    if not (files := voice_files(folder)):
        raise ModelError(f"{name} has no voices. Kokoro's are in voices/, such as voices/af_heart.bin.")
    presets = voices.in_order(files)
    return replace(
        info,
        presets=presets,
        digests=tuple(hashlib.sha256(files[voice].read_bytes()).hexdigest()[:16] for voice in presets),
        precisions=tuple(kind for kind in WEIGHTS if weights_in(folder, kind).is_file()),
    )


FAMILY = Family(
    name="kokoro",
    model_type="style_text_to_speech_2",
    engine="engine.kokoro.engine:KokoroEngine",
    describe=_describe,
    published=(_PUBLISHED,),
    files=("onnx/*.onnx",),
    hub_files=("onnx/model.onnx", "tokenizer.json", *(f"voices/{name}.bin" for name in voices.PUBLISHED)),
    packages=("piper", "onnx", "onnxruntime"),
    install="pip install piper-tts onnx onnxruntime",
)
