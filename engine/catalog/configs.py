"""Describes a model from its config file."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.catalog.info import ModelInfo
from engine.catalog.published import QWEN_VARIANTS, omnivoice_info, piper_info, qwen_info
from engine.errors import ModelError
from engine.languages import language_code

RANDOM_MARK = "RANDOM_WEIGHTS"


def read_config(name: str, path: Path) -> ModelInfo:
    """`path` is a checkpoint's `config.json`, or a Piper voice's `.onnx.json`."""
    try:
        config = json.loads(path.read_text(encoding="utf-8-sig"))
        info = _piper(name, config) if path.name.endswith(".onnx.json") else _checkpoint(name, config)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not a model's config file ({type(error).__name__}: {error}).") from error
    return replace(info, random_weights=(path.parent / RANDOM_MARK).exists())


def _checkpoint(name: str, config: dict[str, Any]) -> ModelInfo:
    if config.get("model_type") == "omnivoice":
        return omnivoice_info(name)
    if config.get("model_type") != "qwen3_tts":
        raise ModelError(
            f"{name} is a {config.get('model_type')!r} model, not Qwen3-TTS, OmniVoice or Piper."
        )
    variant, talker = config["tts_model_type"], config["talker_config"]
    if "12hz" not in config["tokenizer_type"] or variant not in QWEN_VARIANTS:
        raise ModelError(f"{name} is not one of the 12 Hz CustomVoice, Base or VoiceDesign checkpoints.")
    codes = (language_code(key) for key in talker["codec_language_id"] if "dialect" not in key)
    return qwen_info(
        name,
        variant,
        size=config["tts_model_size"].replace("b", ".") + "B",
        presets=tuple(preset.lower() for preset in talker.get("spk_id") or ()),
        languages=tuple(code for code in codes if code),
    )


def _piper(name: str, config: dict[str, Any]) -> ModelInfo:
    language = config.get("language", {}).get("code") or config["espeak"]["voice"].split("-")[0]
    presets = tuple(preset.lower() for preset in config.get("speaker_id_map") or ())
    return piper_info(name, language_code(language), config["audio"]["sample_rate"], presets)
