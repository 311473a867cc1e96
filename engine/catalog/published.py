"""The published models, so that describing them takes no network."""

from __future__ import annotations

import re

from engine.catalog.info import ModelInfo
from engine.languages import QWEN_LANGUAGES

QWEN_PRESETS = ("serena", "vivian", "uncle_fu", "ryan", "aiden", "ono_anna", "sohee", "eric", "dylan")
QWEN_VARIANTS = {"custom_voice": "CustomVoice", "base": "Base", "voice_design": "VoiceDesign"}

PIPER_REPO = "rhasspy/piper-voices"
PIPER_NAME = re.compile(
    r"(?P<locale>(?P<code>[a-z]{2,3})_[A-Z]{2})-(?P<voice>\w+)-(?P<quality>x_low|low|medium|high)"
)
# One voice for each language that piper-tts speaks without further packages.
_PIPER_DEFAULTS = """
ar_JO-kareem bg_BG-dimitar ca_ES-upc_ona cs_CZ-jirka cy_GB-gwryw_gogleddol da_DK-talesyntese de_DE-thorsten
el_GR-rapunzelina en_US-ljspeech es_ES-davefx fa_IR-amir fi_FI-harri fr_FR-siwis hi_IN-pratham hu_HU-anna
id_ID-news_tts is_IS-bui it_IT-paola ka_GE-natia lb_LU-marylux lv_LV-aivars ml_IN-meera ne_NP-chitwan
nl_BE-nathalie no_NO-talesyntese pl_PL-gosia pt_BR-faber ro_RO-mihai ru_RU-denis sk_SK-lili sl_SI-artur
sv_SE-nst sw_CD-lanfrica te_IN-maya tr_TR-dfki vi_VN-vais1000 zh_CN-huayan
"""
PIPER_BY_LANGUAGE = {voice[:2]: f"{voice}-medium" for voice in _PIPER_DEFAULTS.split()}


def qwen_info(
    name: str,
    variant: str,
    size: str,
    presets: tuple[str, ...] = QWEN_PRESETS,
    languages: tuple[str, ...] = QWEN_LANGUAGES,
) -> ModelInfo:
    return ModelInfo(
        name=name,
        family="qwen3",
        variant=variant,
        size=size,
        sample_rate=24_000,
        licence="Apache-2.0",
        presets=presets if variant == "custom_voice" else (),
        languages=languages,
        can_clone=variant == "base",
        can_design=variant == "voice_design",
        can_instruct=variant != "base" and size != "0.6B",
        precisions=("bf16", "fp32"),  # In fp16 its predictor gives NaN.
    )


def omnivoice_info(name: str) -> ModelInfo:
    return ModelInfo(
        name=name,
        family="omnivoice",
        sample_rate=24_000,
        licence="CC-BY-NC",
        can_clone=True,
        can_design=True,
        can_instruct=True,
        precisions=("bf16", "fp16", "fp32"),
    )


def piper_info(name: str, language: str | None, sample_rate: int, presets: tuple[str, ...] = ()) -> ModelInfo:
    return ModelInfo(
        name=name,
        family="piper",
        sample_rate=sample_rate,
        licence="see the voice's model card",
        presets=presets,
        languages=(language,) if language else (),
    )


def _qwen_name(size: str, variant: str) -> str:
    return f"Qwen/Qwen3-TTS-12Hz-{size}-{QWEN_VARIANTS[variant]}"


_MODELS = [
    *(qwen_info(_qwen_name("1.7B", variant), variant, "1.7B") for variant in QWEN_VARIANTS),
    *(qwen_info(_qwen_name("0.6B", variant), variant, "0.6B") for variant in ("custom_voice", "base")),
    omnivoice_info("k2-fsa/OmniVoice"),
    *(
        piper_info(name, "en", 22_050)
        for name in ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
    ),
]
PUBLISHED = {spelling.lower(): info for info in _MODELS for spelling in (info.name, info.label)}

_LARGE = tuple(_qwen_name("1.7B", variant) for variant in QWEN_VARIANTS)
ALIASES: dict[str, tuple[str, ...]] = {
    "qwen3": _LARGE,
    "qwen3-1.7b": _LARGE,
    "qwen3-1.7b-custom": _LARGE[:1],
    "qwen3-1.7b-base": _LARGE[1:2],
    "qwen3-1.7b-design": _LARGE[2:],
    # VoiceDesign is published in one size only.
    "qwen3-0.6b": (_qwen_name("0.6B", "custom_voice"), _qwen_name("0.6B", "base"), _LARGE[2]),
    "qwen3-0.6b-custom": (_qwen_name("0.6B", "custom_voice"),),
    "qwen3-0.6b-base": (_qwen_name("0.6B", "base"),),
    "omnivoice": ("k2-fsa/OmniVoice",),
    "piper": (PIPER_BY_LANGUAGE["en"],),
}
