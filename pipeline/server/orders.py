"""Reads the body of a speech request."""

from __future__ import annotations

import json
import secrets
import uuid
from dataclasses import dataclass
from typing import Any

from engine import Request, Sampling, Voice
from engine.catalog import ModelInfo
from pipeline.manifest import VoiceSpec
from pipeline.manifest.requests import request_for
from pipeline.server.audio_formats import FORMATS
from pipeline.server.refusals import ApiError
from pipeline.server.voices import VoiceStore

_SAMPLING = {
    **dict.fromkeys(("temperature", "top_p", "repetition_penalty", "guidance"), float),
    **{"top_k": int, "steps": int, "greedy": bool},
}
_LENGTHS = ("min_seconds", "max_seconds", "duration")
_SETTINGS = {"language": str, "non_streaming_mode": bool, **dict.fromkeys(_LENGTHS, float)}
_OTHERS = {
    **dict.fromkeys(("input", "model", "voice", "instructions", "description"), str),
    **dict.fromkeys(("response_format", "stream_format"), str),
    **{"speed": float, "seed": int, "chunk_size": int, "stream": bool},
}
_FIELDS: dict[str, type] = _SAMPLING | _SETTINGS | _OTHERS
_TYPE_NAMES = {str: "a string", int: "a whole number", float: "a number", bool: "true or false"}
_OPENAI_MODELS = ("tts-1", "gpt-4o-mini-tts")
_CHUNK_SIZE = 4
_MAX_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class Order:
    request: Request
    """It has a `chunk_size` if the answer is to be streamed."""
    format: str
    events: bool
    """Whether the audio goes in server-sent events."""
    stretch: float = 1
    """The `speed`, where the model has none of its own."""
    warning: str | None = None


def read_order(body: bytes, info: ModelInfo, names: set[str], store: VoiceStore) -> Order:
    """`names` are those that the model goes by, in lower case."""
    fields = _fields(body)
    check_model(fields.get("model", info.label), info, names)
    format = _choice(fields, "response_format", list(FORMATS))
    events = _choice(fields, "stream_format", ["audio", "sse"]) == "sse"
    for name in _LENGTHS:
        if fields.get(name, 0) > _MAX_SECONDS:
            raise ApiError(400, f"`{name}` must be at most {_MAX_SECONDS}.", name)
    if not 0.25 <= fields.get("speed", 1) <= 4:
        raise ApiError(400, "`speed` must be from 0.25 to 4.", "speed")
    if "description" in fields:
        spec, voice = VoiceSpec(), Voice(description=fields["description"])
    else:
        served = store.get(fields.get("voice", "default"))
        spec, voice = served.spec, served.voice
    ignored = "instructions" in fields and not info.can_instruct
    stretch = 1 if "speed" in info.columns else fields.pop("speed", 1)
    request = request_for(
        spec,
        voice,
        fields["input"],
        id=uuid.uuid4().hex,
        instruct=None if ignored else fields.get("instructions"),
        speed=fields.get("speed"),
        seed=fields.get("seed", secrets.randbelow(2**31)),
        chunk_size=fields.get("chunk_size", _CHUNK_SIZE) if fields.get("stream", True) or events else None,
        sampling=Sampling(**{name: fields[name] for name in _SAMPLING if name in fields}),
        **{name: fields.get(name) for name in _SETTINGS},
    )
    info.check_settings(request)
    warning = "This model takes no instructions, so they were ignored." if ignored else None
    return Order(request=request, format=format, events=events, stretch=stretch, warning=warning)


def _fields(body: bytes) -> dict[str, Any]:
    """The known fields, each of its type. Null and the empty string count as absent."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"The body is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise ApiError(400, 'The body must be a JSON object, such as {"input": "Hello."}.')
    fields = {name: value for name, value in document.items() if value not in (None, "")}
    if isinstance(fields.get("voice"), dict):
        fields["voice"] = fields["voice"].get("id")
    for name, value in fields.items():
        if name in ("ref_audio", "ref_text", "clip"):
            raise ApiError(400, f"`{name}` is not taken. Upload the clip to POST /v1/audio/voices.", name)
        if kind := _FIELDS.get(name):
            _check_value(name, value, kind)
    if "input" not in fields:
        raise ApiError(400, "`input`, the text to speak, is missing or empty.", "input")
    return fields


def _check_value(name: str, value: Any, kind: type) -> None:
    if type(value) not in ((int, float) if kind is float else (kind,)):
        raise ApiError(400, f"`{name}` must be {_TYPE_NAMES[kind]}.", name)
    if type(value) is int and abs(value) >= 2**63:
        raise ApiError(400, f"`{name}` is too large.", name)
    if kind is str and any("\ud800" <= character <= "\udfff" for character in value):
        raise ApiError(400, f"`{name}` holds half of a surrogate pair.", name)


def check_model(name: str, info: ModelInfo, names: set[str]) -> None:
    model = name.lower()
    if model not in names and not model.startswith(_OPENAI_MODELS):
        raise ApiError(404, f"This server has the model {info.label}, not {model[:80]!r}.", "model")


def _choice(fields: dict[str, Any], name: str, allowed: list[str]) -> str:
    value: str = fields.get(name, allowed[0])
    if value not in allowed:
        raise ApiError(400, f"`{name}` must be one of {', '.join(allowed)}.", name)
    return value
