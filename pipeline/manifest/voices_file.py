"""Reads a voices file: TOML, with one `[voices.NAME]` table a voice."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.characters import character_faults
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.normalise import resolve_clip_path
from pipeline.manifest.problems import quote
from pipeline.manifest.schema import header_key
from pipeline.settings import suggestion

VERSION = 1
_KINDS = ("preset", "clip", "description")
_NEEDS = {"transcript": "clip", "silence_after": "clip", "sample_text": "description"}
_KEYS = (*_KINDS, *_NEEDS, "language", "instruct")
_ALIASES = {"ref_audio": "clip", "ref_text": "transcript"}


def read_voices(file: Location, decoder: TextDecoder | None = None) -> dict[str, dict[str, Any]]:
    return voices_in(read_toml(file, "voices file", decoder), file)


def voices_in(document: dict[str, Any], file: Location) -> dict[str, dict[str, Any]]:
    """The fields of each `VoiceSpec`, by its name in lower case, or a refusal that lists every fault."""
    if document.get("version", VERSION) != VERSION:
        raise Refusal(f"{file} has version {document['version']!r}, and this Quire reads version {VERSION}.")
    faults = [
        f"[{key}] is not a setting. A voice starts with [voices.{key}]."
        for key in document
        if key not in ("version", "voices", "cast", "model", "characters")
    ]
    faults += character_faults(document.get("characters", {}))
    if not isinstance(document.get("model", ""), str):
        faults.append(f"model must be text in quotes, not {quote(document['model'])}.")
    tables = document.get("voices", {})
    if not isinstance(tables, dict) or not (tables or faults or "characters" in document):
        raise Refusal(f"{file} names no voice. Each starts with a line such as [voices.narrator].")
    voices: dict[str, dict[str, Any]] = {}
    for name, table in tables.items():
        key = name.strip().casefold()
        try:
            if key in voices:
                raise ValueError(f"has the name of {voices[key]['name']!r}; case does not tell voices apart.")
            voices[key] = voice_fields(name.strip(), table, file.parent)
        except ValueError as error:
            faults.append(f"The voice {quote(name)} {error}")
    if faults:
        raise Refusal("\n  ".join([f"The voices file {file} cannot be used:", *faults]))
    return voices


def voice_fields(name: str, table: Any, folder: Location) -> dict[str, Any]:
    """Raises `ValueError` with the rest of a sentence about the voice."""
    if not isinstance(table, dict):
        raise ValueError(f"must be a table with one of {', '.join(_KINDS)}.")
    fields: dict[str, Any] = {
        _ALIASES.get(header_key(key), header_key(key)): value.strip() if isinstance(value, str) else value
        for key, value in table.items()
    }
    fields = {key: value for key, value in fields.items() if value != ""}
    if faults := list(_faults(fields)):
        raise ValueError(" It ".join(faults))
    if "clip" in fields:
        fields["clip"] = resolve_clip_path(fields["clip"], folder)
    if "preset" in fields:
        fields["preset"] = fields["preset"].casefold()
    return {"name": name, **fields}


def _faults(fields: dict[str, Any]) -> Iterator[str]:
    for key, value in fields.items():
        if key not in _KEYS:
            yield f"has the unknown key {quote(key)}.{suggestion(key, _KEYS)}"
        elif key in _NEEDS and _NEEDS[key] not in fields:
            yield f"has {key} but no {_NEEDS[key]}."
        elif key == "silence_after":
            if type(value) not in (int, float) or not 0 <= value <= 10:
                yield f"needs 0 to 10 seconds as silence_after, not {quote(value)}."
        elif not isinstance(value, str):
            yield f"needs text in quotes as {key}, not {quote(value)}."
    if sum(kind in fields for kind in _KINDS) != 1:
        yield f"needs exactly one of {', '.join(_KINDS)}."


def read_toml(file: Location, kind: str, decoder: TextDecoder | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads((decoder or TextDecoder()).text(file.read_bytes(), file.name))
    except FileNotFoundError:
        raise Refusal(f"There is no {kind} at {file}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal(f"Cannot read the {kind} {file}: {error}") from error
