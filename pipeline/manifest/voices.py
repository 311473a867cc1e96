"""Who speaks a row."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine import ClipError, RequestError, Voice
from engine.voice import VoiceKind
from pipeline.errors import Refusal
from pipeline.files import Location, is_url, locate
from pipeline.manifest.characters import DIALOGUE, NARRATOR, name_key, owners
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.row import Row
from pipeline.manifest.voices_file import read_toml, voices_in

DEFAULT = "default"


def speaker_of(voice: str) -> str:
    """The voices `ann/calm` and `ann/angry` are one speaker."""
    return voice.partition("/")[0] or voice


@dataclass(frozen=True, kw_only=True)
class VoiceSpec:
    """A voice as it was written down: its clip is not loaded."""

    name: str = DEFAULT
    """Empty for a row's own clip that has no name."""
    preset: str | None = None
    clip: str | bytes | None = field(default=None, repr=False)
    """An absolute path, a URL, or the contents of an audio file."""
    transcript: str | None = None
    silence_after: float = Voice.silence_after
    description: str | None = None
    sample_text: str | None = None
    """What a described voice says, once, to make the clip that it is cloned from."""
    language: str | None = None
    instruct: str | None = None

    @property
    def kind(self) -> VoiceKind:
        """The kind of checkpoint that it needs, as `ModelSet.for_kind` takes it."""
        if self.clip is not None:
            return "clone"
        if self.description is not None:
            return "design"
        return "default" if self.preset in (None, DEFAULT) else "preset"

    @property
    def clip_name(self) -> str:
        """For messages."""
        return self.clip if isinstance(self.clip, str) else "the clip in ref_audio"

    def load(self) -> Voice:
        """The voice as an engine takes it, with its clip decoded; or `ClipError`."""
        if self.clip is None:
            return Voice(preset=self.preset, description=self.description)
        from engine.clips import read_clip

        clip = read_clip(self.clip_bytes(), name=self.clip_name)
        return Voice(clip=clip, transcript=self.transcript, silence_after=self.silence_after)

    def clip_bytes(self) -> bytes:
        """The clip's file, not decoded; or `ClipError`."""
        from engine.clips import MAX_BYTES, fetch_clip

        if not isinstance(self.clip, str):
            return self.clip or b""
        if not is_url(self.clip) or self.clip.lower().startswith("http"):
            return fetch_clip(self.clip, self.clip_name)
        try:
            with locate(self.clip).open() as file:
                return bytes(file.read(min(file.size(), MAX_BYTES + 1)))
        except (OSError, Refusal) as error:
            raise ClipError(f"Cannot read {self.clip_name}: {error}") from error


@dataclass(frozen=True, kw_only=True)
class Voices:
    """The named voices of a run."""

    named: Mapping[str, VoiceSpec] = field(default_factory=dict)
    """By their names in lower case."""
    default: str = DEFAULT
    """The voice of rows that name none."""
    characters: Mapping[str, str] = field(default_factory=dict)
    """The name of each character's voice, by the `name_key` of each of their names."""
    model: str | None = None
    """The one that they were chosen for."""
    casts_characters: bool = False
    """Whether the file is one that `--characters` writes, even if it found nobody."""

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] | Location | None,
        *,
        default: str | None = None,
        decoder: TextDecoder | None = None,
    ) -> Voices:
        if not source:
            return cls(default=default or DEFAULT)
        file = locate(source)
        return cls.from_document(read_toml(file, "voices file", decoder), file, default)

    @classmethod
    def from_document(cls, document: dict[str, Any], file: Location, default: str | None = None) -> Voices:
        named = {key: VoiceSpec(**table) for key, table in voices_in(document, file).items()}
        tables, model = document.get("characters", {}), document.get("model") or None
        casts = "characters" in document or bool(model and DIALOGUE in named)
        if model and (beside := locate(model, base=file.parent)).is_local and beside.exists():
            model = beside.url
        return cls(
            named=named,
            default=default or (NARRATOR if casts and NARRATOR in named else DEFAULT),
            characters={
                key: tables[own].get("voice", "").strip() or DIALOGUE for key, own in owners(tables).items()
            },
            model=model,
            casts_characters=casts,
        )

    def over(self, other: Voices) -> Voices:
        """These, and those of `other` that these lack."""
        return Voices(
            named={**other.named, **self.named},
            default=other.default if self.default == DEFAULT else self.default,
            characters={**other.characters, **self.characters},
            model=self.model or other.model,
            casts_characters=self.casts_characters or other.casts_characters,
        )

    def of_character(self, name: str) -> str | None:
        """The name of their voice: that of their table, or else a voice that is named after them."""
        return self.characters.get(name_key(name)) or (name if name.casefold() in self.named else None)

    def get(self, name: str | None) -> VoiceSpec:
        """A voice of the voices file, or else a preset. Whether a model has that preset is not checked."""
        if name is None or name.casefold() == DEFAULT:
            name = self.default
        key = name.casefold()
        return self.named.get(key) or VoiceSpec(name=key, preset=None if key == DEFAULT else key)

    def resolve(self, row: Row) -> VoiceSpec:
        """The row's voice, with the row's own `language` and `instruct` on top; or `RequestError`.

        Beside a row's own clip, `voice` is only the speaker's name.
        """
        clip = row.ref_audio if row.ref_audio_bytes is None else row.ref_audio_bytes
        if clip is None:
            if row.ref_text is not None:
                raise RequestError("ref_text needs the clip that it transcribes, in ref_audio.")
            spec = self.get(row.voice)
        else:
            spec = VoiceSpec(name=row.voice or "", clip=clip, transcript=row.ref_text)
        if row.language is None and row.instruct is None:
            return spec
        return dataclasses.replace(
            spec, language=row.language or spec.language, instruct=row.instruct or spec.instruct
        )
