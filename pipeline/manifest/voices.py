"""Who speaks a row."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from engine import ClipError, RequestError, Voice
from engine.voice import VoiceKind
from pipeline.errors import Refusal
from pipeline.files import Location, is_url, locate
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.row import Row
from pipeline.manifest.voices_file import read_voices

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

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] | Location | None,
        *,
        default: str | None = None,
        decoder: TextDecoder | None = None,
    ) -> Voices:
        tables = read_voices(locate(source), decoder) if source else {}
        return cls(
            named={key: VoiceSpec(**table) for key, table in tables.items()}, default=default or DEFAULT
        )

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
