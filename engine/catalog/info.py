"""What is known of a model before it is loaded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine.errors import ModelError, RequestError
from engine.languages import QWEN_LANGUAGES, language_code, language_name
from engine.omnivoice.attributes import spell_attributes
from engine.omnivoice.languages import LANGUAGE_IDS, STANDARD_VARIETY
from engine.request import Request
from engine.voice import VoiceKind

Family = Literal["qwen3", "omnivoice", "piper"]

_PRESETS_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """One checkpoint."""

    name: str
    """A hub name, a Piper voice's name or an absolute path; `describe` takes it back."""
    family: Family
    sample_rate: int
    licence: str
    revision: str | None = None
    """Set by `pin`: the hub's commit, or a fingerprint of local files."""
    variant: str | None = None
    """Qwen3-TTS: `custom_voice`, `base` or `voice_design`."""
    size: str | None = None
    """Qwen3-TTS: `0.6B` or `1.7B`."""
    presets: tuple[str, ...] = ()
    """In lower case. The voice `default` exists beside them in every model."""
    languages: tuple[str, ...] = ()
    """Codes; empty for OmniVoice, which has hundreds."""
    can_clone: bool = False
    can_design: bool = False
    can_instruct: bool = False
    precisions: tuple[str, ...] = ("fp32",)
    """The number formats that it can run in."""
    random_weights: bool = False
    max_text: int = 4096
    """The most characters that one request may have."""

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_absolute()

    @property
    def label(self) -> str:
        """The name without its folder or owner."""
        return Path(self.name).name.removesuffix(".onnx")

    @property
    def identity(self) -> str:
        """Names a pinned model's weights, wherever they are kept."""
        if self.revision is None:
            raise ValueError(f"{self.name} is not pinned.")
        return f"{'local' if self.is_local else self.name}@{self.revision}"

    @property
    def notice(self) -> str | None:
        """What a user must be told on choosing this model."""
        if self.random_weights:
            return f"{self.label} has random weights: its audio is noise, not speech."
        if self.family == "omnivoice":
            return (
                f"{self.label}'s weights are licensed {self.licence}: non-commercial use only. Its codec is "
                "under the Boson Higgs Audio community licence."
            )
        return None

    def speaks(self, kind: VoiceKind) -> bool:
        return {"preset": bool(self.presets), "clone": self.can_clone, "design": self.can_design}.get(
            kind, True
        )

    def check(self, request: Request) -> None:
        """Raises `RequestError`, naming a model that can, if this one cannot speak the request."""
        if len(request.text) > self.max_text:
            raise RequestError(
                f"The text has {len(request.text):,} characters, and {self.label} takes {self.max_text:,} at "
                "a time. Split it, as `pipeline plan` does."
            )
        voice = request.voice
        self.check_voice(voice.kind, preset=voice.preset, instructed=bool(request.instruct))
        self.check_language(request.language)
        if self.family == "omnivoice":
            if voice.kind == "clone" and not (voice.transcript or "").strip():
                raise RequestError(f"{self.label} needs a clip's transcript; {self._qwen('Base')} does not.")
            spell_attributes(", ".join(filter(None, (voice.description, request.instruct))))

    def check_settings(self, request: Request) -> None:
        """As `check`, and refuses a pace that this model would ignore, as it may in a manifest."""
        self.check(request)
        if self.family == "qwen3" and request.speed not in (None, 1):
            raise RequestError(f"{self.label} has no `speed` setting; omnivoice and Piper voices have one.")
        if self.family != "omnivoice" and request.duration is not None:
            raise RequestError(f"{self.label} has no `duration` setting; omnivoice has one.")

    def check_precision(self, precision: str | None) -> None:
        """Raises `ModelError` unless the model can run in it. None and `auto` leave the choice to Quire."""
        if precision not in (None, "auto", *self.precisions):
            raise ModelError(
                f"{self.label} cannot run in the precision {precision!r}. "
                f"Use auto, {', '.join(self.precisions)}."
            )

    def check_voice(self, kind: VoiceKind, *, preset: str | None = None, instructed: bool = False) -> None:
        if kind == "preset" and (preset or "").lower() not in self.presets:
            raise RequestError(self._unknown_preset(preset or ""))
        if kind == "clone" and not self.can_clone:
            raise RequestError(f"{self.label} cannot clone a voice; {self._qwen('Base')} can.")
        if kind == "design" and not self.can_design:
            raise RequestError(
                f"{self.label} cannot design a voice; {self._qwen('VoiceDesign', '1.7B')} can."
            )
        if instructed and not self.can_instruct:
            if kind == "clone":
                raise RequestError(f"{self.label} takes no `instruct` with a cloned voice; omnivoice does.")
            raise RequestError(f"{self.label} takes no `instruct`; {self._qwen('CustomVoice', '1.7B')} does.")

    def check_language(self, language: str | None) -> None:
        code = language_code(language)
        if code is not None and self.family == "omnivoice":
            if STANDARD_VARIETY.get(code, code) not in LANGUAGE_IDS:
                raise RequestError(f"{self.label} does not speak {language!r}.")
        elif code is not None and self.languages and code not in self.languages:
            spoken = ", ".join(sorted(map(language_name, self.languages)))
            other = "qwen3-1.7b" if code in QWEN_LANGUAGES else "omnivoice"
            raise RequestError(f"{self.label} does not speak {language!r}, only {spoken}. Try {other}.")

    def _unknown_preset(self, preset: str) -> str:
        from engine.catalog.published import QWEN_PRESETS

        names = ["default", *self.presets[:_PRESETS_SHOWN]] + ["…"] * (len(self.presets) > _PRESETS_SHOWN)
        message = f"{self.label} has no voice {preset!r}. Its voices: {', '.join(names)}."
        if preset.lower() in QWEN_PRESETS:
            message += f" {self._qwen('CustomVoice')} has it."
        return message

    def _qwen(self, variant: str, size: str | None = None) -> str:
        return f"Qwen/Qwen3-TTS-12Hz-{size or self.size or '1.7B'}-{variant}"
