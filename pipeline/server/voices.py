"""The voices that requests may name."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import re
from dataclasses import dataclass
from typing import Any

from engine import RequestError, Voice
from engine.catalog import ModelInfo
from engine.clips import check_clip, read_clip
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.requests import checked_voice, request_for
from pipeline.server.refusals import ApiError

log = logging.getLogger(__name__)

# Many clients can send nothing but these.
_OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()  # noqa: SIM905
_NAME = re.compile(r"\w[\w -]{0,63}")


@dataclass(frozen=True)
class ServedVoice:
    spec: VoiceSpec
    voice: Voice
    source: str
    """`model`, `file` or `upload`."""

    def describe(self) -> dict[str, Any]:
        """For the voice list. It tells no path."""
        keys = ("name", "kind", "preset", "transcript", "description", "language", "instruct")
        fields = {key: getattr(self.spec, key) for key in keys}
        return {"id": self.spec.name, "object": "audio.voice", "source": self.source, **fields}


class VoiceStore:
    """Clips are read at start-up or uploaded, so a request never makes the server open a path or a URL."""

    def __init__(self, info: ModelInfo, voices: Voices, *, max_uploads: int) -> None:
        self._info, self._max_uploads = info, max_uploads
        default = dataclasses.replace(voices.get(None), name="default")
        source = "file" if voices.default.casefold() in voices.named else "model"
        self._voices = {"default": ServedVoice(default, checked_voice(default, info), source)}
        for preset in info.presets:
            self._voices[preset] = ServedVoice(
                VoiceSpec(name=preset, preset=preset), Voice(preset=preset), "model"
            )
        self._unfit: dict[str, str] = {}
        for key, spec in voices.named.items():
            if key == "default":
                continue
            try:
                info.check_voice(spec.kind, preset=spec.preset, instructed=bool(spec.instruct))
                info.check_language(spec.language)
            except RequestError as error:
                log.warning("Leaving out the voice %r: %s", spec.name, error)
                self._unfit[key] = str(error)
                self._voices.pop(key, None)
            else:
                self._voices[key] = ServedVoice(spec, checked_voice(spec, info), "file")

    def all(self) -> list[ServedVoice]:
        return list(self._voices.values())

    def get(self, name: str) -> ServedVoice:
        key = name.strip().casefold()
        if key in self._voices:
            return self._voices[key]
        if key in self._unfit:
            raise ApiError(400, f"The voice {name!r} is not loaded: {self._unfit[key]}", "voice")
        if key in _OPENAI_VOICES:
            return self._voices["default"]
        with contextlib.suppress(RequestError):  # A model may have more than it lists, such as blends.
            self._info.check_voice("preset", preset=key)
            return ServedVoice(VoiceSpec(name=key, preset=key), Voice(preset=key), "model")
        raise ApiError(400, f"There is no voice {name[:80]!r}. GET /v1/audio/voices lists them.", "voice")

    def read_upload(self, name: str, data: bytes, transcript: str | None) -> ServedVoice:
        """Slow, and safe on any thread."""
        self._info.check_voice("clone")
        if not _NAME.fullmatch(name):
            raise ApiError(400, "A voice's name is 1 to 64 letters, digits, spaces, - and _.", "name")
        clip = read_clip(data, name="the upload")
        check_clip(clip, transcript, name="the upload")
        spec = VoiceSpec(name=name, clip=b"", transcript=transcript)
        voice = Voice(clip=clip, transcript=transcript)
        self._info.check(request_for(spec, voice, "text"))
        return ServedVoice(spec, voice, "upload")

    def add(self, upload: ServedVoice) -> None:
        """An upload of the same name is replaced."""
        key = upload.spec.name.casefold()
        uploads = [name for name, voice in self._voices.items() if voice.source == "upload"]
        if key not in uploads:
            if key in self._voices or key in self._unfit:
                raise ApiError(
                    409, f"The name {upload.spec.name!r} belongs to the model or the voices file.", "name"
                )
            if len(uploads) >= self._max_uploads:
                raise ApiError(
                    409, f"The server keeps {self._max_uploads} uploaded voices. Delete one first."
                )
        self._voices[key] = upload

    def remove(self, name: str) -> None:
        key = name.casefold()
        if key not in self._voices or self._voices[key].source != "upload":
            raise ApiError(404, f"There is no uploaded voice {name[:80]!r}.")
        del self._voices[key]


Shelf = VoiceStore
