"""From a voice as it was written down to a request, for the commands that speak without Ray."""

from __future__ import annotations

from typing import Any

from engine import Request, Voice
from engine.catalog import ModelInfo
from engine.clips import check_clip
from pipeline.manifest.voices import VoiceSpec


def request_for(spec: VoiceSpec, voice: Voice, text: str, *, id: str = "", **settings: Any) -> Request:
    """Settings that are None leave the voice's own, or the default."""
    given = {name: value for name, value in settings.items() if value is not None}
    own: dict[str, Any] = {"language": spec.language, "instruct": spec.instruct}
    return Request(id=id, text=text, voice=voice, **own | given)


def checked_voice(spec: VoiceSpec, info: ModelInfo) -> Voice:
    """The voice with its clip read; `RequestError` if the clip is unfit or the model cannot speak it."""
    voice = spec.load()
    if voice.clip:
        check_clip(voice.clip, spec.transcript, name=spec.clip_name)
    info.check(request_for(spec, voice, "text"))
    return voice
