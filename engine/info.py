"""What is known of a model before it is loaded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from engine.errors import ModelError, RequestError
from engine.languages import language_code, language_name
from engine.request import Request
from engine.voice import VoiceKind

PUBLISHED: dict[str, ModelInfo] = {}
"""Every family's published checkpoints, by name and by label in lower case. The registry fills it."""

OPTIONAL_COLUMNS = ("speed", "duration")
_PRESETS_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """One checkpoint. A family with rules of its own overrides `check` or `speaks_language`."""

    name: str
    """A hub name, a published voice's name or an absolute path; `describe` takes it back."""
    family: str
    sample_rate: int
    licence: str
    restriction: str = ""
    """Is appended to the notice of a non-commercial licence."""
    revision: str | None = None
    """Set by `pin`: the hub's commit, or a fingerprint of local files."""
    variant: str | None = None
    """Where each kind of voice has its own checkpoint, which this is, such as `voice_design`."""
    size: str | None = None
    presets: tuple[str, ...] = ()
    """In lower case. The voice `default` exists beside them in every model."""
    languages: tuple[str, ...] = ()
    """Codes; empty where they are too many to list."""
    can_clone: bool = False
    can_design: bool = False
    can_instruct: bool = False
    columns: tuple[str, ...] = ()
    """Those of `OPTIONAL_COLUMNS` that it obeys."""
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
        if "NC" in self.licence.split("-"):
            return f"{self.label} is licensed {self.licence}: non-commercial use only.{self.restriction}"
        return None

    def speaks(self, kind: VoiceKind) -> bool:
        return {"preset": bool(self.presets), "clone": self.can_clone, "design": self.can_design}.get(
            kind, True
        )

    def is_voice(self, preset: str | None) -> bool:
        """Whether the checkpoint is itself the voice of this name."""
        return False

    def other_voice(self, preset: str) -> str | None:
        """Where each voice is a checkpoint: the name of the one that is this voice."""
        return None

    def voice_digest(self, preset: str | None, language: str | None) -> str | None:
        """Names a preset's contents, where the revision does not cover them."""
        return None

    def cast(self, language: str) -> dict[str, str | None]:
        """The voices to propose for a book's characters, the best first, with their genders where known."""
        return dict.fromkeys(self.presets)

    def speaks_language(self, code: str) -> bool:
        return not self.languages or code in self.languages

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

    def check_settings(self, request: Request) -> None:
        """As `check`, and refuses a pace that this model would ignore, as it may in a manifest."""
        self.check(request)
        asked = {"speed": request.speed not in (None, 1), "duration": request.duration}
        if name := next((name for name in asked if asked[name] and name not in self.columns), None):
            hint = self.hint(lambda other: name in other.columns, "; {families} has one")
            raise RequestError(f"{self.label} has no `{name}` setting{hint}.")

    def check_precision(self, precision: str | None) -> None:
        """Raises `ModelError` unless the model can run in it. None and `auto` leave the choice to Quire."""
        if precision not in (None, "auto", *self.precisions):
            raise ModelError(
                f"{self.label} cannot run in the precision {precision!r}. "
                f"Use auto, {', '.join(self.precisions)}."
            )

    def check_voice(self, kind: VoiceKind, *, preset: str | None = None, instructed: bool = False) -> None:
        if kind == "preset" and (key := (preset or "").lower()) not in self.presets:
            names = ["default", *self.presets[:_PRESETS_SHOWN]] + ["…"] * (len(self.presets) > _PRESETS_SHOWN)
            hint = self.hint(lambda other: key in other.presets, " {name} has it.")
            raise RequestError(f"{self.label} has no voice {preset!r}. Its voices: {', '.join(names)}.{hint}")
        if not self.speaks(kind):
            hint = self.hint(lambda other: other.speaks(kind), "; {name} can")
            raise RequestError(f"{self.label} cannot {kind} a voice{hint}.")
        if instructed and not self.can_instruct:
            hint = self.hint(lambda other: other.can_instruct and other.speaks(kind), "; {name} does")
            cloned = " with a cloned voice" * (kind == "clone")
            raise RequestError(f"{self.label} takes no `instruct`{cloned}{hint}.")

    def check_language(self, language: str | None) -> None:
        if (code := language_code(language)) and not self.speaks_language(code):
            only = ", only " * bool(self.languages) + ", ".join(sorted(map(language_name, self.languages)))
            hint = self.hint(lambda other: other.speaks_language(code), " Try {families}.")
            raise RequestError(f"{self.label} does not speak {language!r}{only}.{hint}")

    def hint(self, can: Callable[[ModelInfo], bool], words: str) -> str:
        """`words`, with the `name` or `families` of the published models that can; empty if none can."""
        able = sorted(filter(can, PUBLISHED.values()), key=lambda other: self.size not in (None, other.size))
        families = " or ".join(dict.fromkeys(other.family for other in able))
        return words.format(name=able[0].name, families=families) if able else ""
