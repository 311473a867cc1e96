"""Piper's record. Needs no piper-tts."""

import re
from pathlib import Path
from typing import Any

from engine.family import Family
from engine.info import ModelInfo
from engine.languages import language_code
from engine.voice import VoiceKind

_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
_UNKNOWN = "unknown (see the voice's model card)"
# One voice for each language that piper-tts speaks without further packages, by the licence that its
# MODEL_CARD gives for the recordings.
_DEFAULTS = {
    "public domain": "en_US-ljspeech",
    "CC0-1.0": """bg_BG-dimitar cs_CZ-jirka da_DK-talesyntese de_DE-thorsten el_GR-rapunzelina es_ES-davefx
        fa_IR-amir fi_FI-harri hu_HU-anna lv_LV-aivars ne_NP-chitwan nl_BE-nathalie no_NO-talesyntese
        pl_PL-gosia pt_BR-faber ro_RO-mihai ru_RU-denis sk_SK-lili sv_SE-nst""",
    "CC-BY-4.0": "fr_FR-siwis sl_SI-artur vi_VN-vais1000",
    "CC-BY-SA-3.0-ES": "ca_ES-upc_ona",
    "CC-BY-NC-SA-4.0": "hi_IN-pratham lb_LU-marylux tr_TR-dfki",
    _UNKNOWN: """ar_JO-kareem cy_GB-gwryw_gogleddol id_ID-news_tts is_IS-bui it_IT-paola ka_GE-natia
        ml_IN-meera sw_CD-lanfrica te_IN-maya zh_CN-huayan""",
}
_LICENCES = {f"{voice}-medium": licence for licence, voices in _DEFAULTS.items() for voice in voices.split()}
BY_LANGUAGE = {voice[:2]: voice for voice in _LICENCES}
_LICENCES["en_GB-cori-high"] = "public domain"


_GENDERS = {"en_US-ljspeech-medium": "female", "en_US-john-medium": "male", "en_GB-cori-high": "female"}
"""The voices that are proposed for characters."""


class PiperInfo(ModelInfo):
    """A row may name another voice: one of the hub's, or a file in the same folder as this one."""

    def is_voice(self, preset: str | None) -> bool:
        return (preset or "").lower() == self.label.lower()

    def other_voice(self, preset: str) -> str | None:
        if file := next((file for file in self._neighbours() if file.stem.lower() == preset.lower()), None):
            return str(file)
        # A voice's name comes in lower case, and the hub's have a country in capitals.
        name = re.sub(r"(?<=_)[a-z]{2}(?=-)", lambda country: country[0].upper(), preset.lower(), count=1)
        return name if _NAME.fullmatch(name) else None

    def _neighbours(self) -> list[Path]:
        return sorted(Path(self.name).parent.glob("*.onnx")) if self.is_local else []

    def check_voice(self, kind: VoiceKind, *, preset: str | None = None, instructed: bool = False) -> None:
        super().check_voice(
            "default" if self.is_voice(preset) else kind, preset=preset, instructed=instructed
        )

    def cast(self, language: str) -> dict[str, str | None]:
        others = [file.stem for file in self._neighbours()] if self.is_local else _GENDERS
        names = [self.label, *(name for name in others if name.startswith(f"{language}_"))]
        return {name: _GENDERS.get(name) for name in names} | dict.fromkeys(self.presets)


def _info(name: str, language: str | None, sample_rate: int, presets: tuple[str, ...] = ()) -> ModelInfo:
    return PiperInfo(
        name=name,
        family="piper",
        sample_rate=sample_rate,
        licence=_LICENCES.get(Path(name).name.removesuffix(".onnx"), _UNKNOWN),
        presets=presets,
        languages=(language,) if language else (),
        columns=("speed",),
    )


def _describe(name: str, config: dict[str, Any]) -> ModelInfo:
    language = config.get("language", {}).get("code") or config["espeak"]["voice"].split("-")[0]
    presets = tuple(preset.lower() for preset in config.get("speaker_id_map") or ())
    return _info(name, language_code(language), config["audio"]["sample_rate"], presets)


def _locate(name: str) -> tuple[str, str] | None:
    voice = _NAME.fullmatch(name)  # Its folders are the language, the locale, the voice and the quality.
    return ("rhasspy/piper-voices", voice.expand(r"\2/\1/\3/\4/\g<0>.onnx.json")) if voice else None


FAMILY = Family(
    name="piper",
    engine="engine.piper.engine:PiperEngine",
    describe=_describe,
    published=tuple(_info(name, "en", 22_050) for name in _GENDERS),
    suffix=".onnx",
    locate=_locate,
    packages=("piper", "onnx"),
    install="pip install piper-tts onnx",
    small=True,
)
