"""Qwen3-TTS's record. Needs no torch."""

from collections.abc import Iterable
from typing import Any

from engine.errors import ModelError
from engine.family import CodecKind, Family
from engine.info import ModelInfo
from engine.languages import language_code

_LANGUAGES = ("zh", "en", "de", "it", "pt", "es", "ja", "ko", "fr", "ru")
_PRESETS = ("serena", "vivian", "uncle_fu", "ryan", "aiden", "ono_anna", "sohee", "eric", "dylan")
_VARIANTS = {"custom_voice": "CustomVoice", "base": "Base", "voice_design": "VoiceDesign"}


def _info(name: str, variant: str, size: str, presets: Iterable[str], languages: Iterable[str]) -> ModelInfo:
    return ModelInfo(
        name=name,
        family="qwen3",
        variant=variant,
        size=size,
        sample_rate=24_000,
        licence="Apache-2.0",
        presets=tuple(presets) if variant == "custom_voice" else (),
        languages=tuple(languages),
        can_clone=variant == "base",
        can_design=variant == "voice_design",
        can_instruct=variant != "base" and size != "0.6B",
        precisions=("bf16", "fp32", "fp8"),  # In fp16 its predictor gives NaN.
    )


def _describe(name: str, config: dict[str, Any]) -> ModelInfo:
    variant, talker = config["tts_model_type"], config["talker_config"]
    if "12hz" not in config["tokenizer_type"] or variant not in _VARIANTS:
        raise ModelError(f"{name} is not one of the 12 Hz CustomVoice, Base or VoiceDesign checkpoints.")
    size = config["tts_model_size"].replace("b", ".") + "B"
    codes = (language_code(key) for key in talker["codec_language_id"] if "dialect" not in key)
    return _info(name, variant, size, map(str.lower, talker.get("spk_id") or ()), filter(None, codes))


_PUBLISHED = tuple(
    _info(f"Qwen/Qwen3-TTS-12Hz-{size}-{title}", variant, size, _PRESETS, _LANGUAGES)
    for size in ("1.7B", "0.6B")
    for variant, title in _VARIANTS.items()
    if (size, variant) != ("0.6B", "voice_design")
)
_CUSTOM, _BASE, _DESIGN, _SMALL_CUSTOM, _SMALL_BASE = (info.name for info in _PUBLISHED)

FAMILY = Family(
    name="qwen3",
    model_type="qwen3_tts",
    engine="engine.qwen3.engine:Qwen3Engine",
    describe=_describe,
    published=_PUBLISHED,
    aliases={
        **dict.fromkeys(("qwen3", "qwen3-1.7b"), (_CUSTOM, _BASE, _DESIGN)),
        **{"qwen3-1.7b-custom": (_CUSTOM,), "qwen3-1.7b-base": (_BASE,), "qwen3-1.7b-design": (_DESIGN,)},
        "qwen3-0.6b": (_SMALL_CUSTOM, _SMALL_BASE, _DESIGN),
        **{"qwen3-0.6b-custom": (_SMALL_CUSTOM,), "qwen3-0.6b-base": (_SMALL_BASE,)},
    },
    files=(
        *("*.safetensors", "speech_tokenizer/*.safetensors", "speech_tokenizer/config.json"),
        *("tokenizer_config.json", "generation_config.json", "vocab.json", "merges.txt"),
    ),
    packages=("torch", "transformers"),
    devices=("cuda", "cpu"),
    codec=CodecKind("qwen3-tts-tokenizer-12hz", 12.5, "engine.qwen3.coder:Qwen3Coder"),
    drifts=True,
    # Fed its text frame by frame, as the makers do, a clone speaks faster and faster.
    clone_defaults={"non_streaming_mode": True},
    invents_voices=lambda name: "VoiceDesign" in name,
)
