"""The `[cast]` table: a pool of voices, their weights, and the takes of each text."""

from __future__ import annotations

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.casting.clips import read_clips
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.problems import quote
from pipeline.manifest.voices import speaker_of
from pipeline.manifest.voices_file import read_toml
from pipeline.settings import suggestion

MAX_TAKES = 1000
_KEYS = ("voices", "clips", "descriptions", "weights", "takes", "assign")
_WAYS = ("balanced", "by-id")


@dataclass(frozen=True, kw_only=True)
class Cast:
    weights: dict[str, float]
    """Of each voice in the pool, by name. Empty where the cast only repeats rows."""
    voices: Voices
    """The run's voices, with the pool's clips and descriptions."""
    takes: int
    assign: str
    traits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The other cells of a table of clips, by voice."""


def read_cast(source: Location, voices: Voices, decoder: TextDecoder) -> Cast:
    """`source` is a TOML file with a `[cast]` table, or just the clips."""
    table: Any = {"clips": source.url}
    if source.name.lower().endswith(".toml"):
        table = read_toml(source, "cast file", decoder).get("cast")
        if not isinstance(table, dict):
            raise Refusal(f"{source} has no [cast] table.")
    try:
        return _from_table(table, source.parent, voices, decoder)
    except ValueError as error:
        raise Refusal(f"The cast in {source} cannot be used: {error}") from error


def _from_table(table: Mapping[str, Any], folder: Location, voices: Voices, decoder: TextDecoder) -> Cast:
    for key in sorted(table.keys() - set(_KEYS)):
        raise ValueError(f"{quote(key)} is not one of {', '.join(_KEYS)}.{suggestion(key, _KEYS)}")
    takes, assign = table.get("takes", 1), table.get("assign", _WAYS[0])
    if type(takes) is not int or not 1 <= takes <= MAX_TAKES:
        raise ValueError(f"takes must be a whole number from 1 to {MAX_TAKES}, not {quote(takes)}.")
    if assign not in _WAYS:
        raise ValueError(f"assign must be {' or '.join(_WAYS)}, not {quote(assign)}.")

    own = [(voice, 1.0) for voice in _described(table.get("descriptions", []))]
    traits: dict[str, dict[str, Any]] = {}
    for clips in _texts(table, "clips"):
        own += read_clips(locate(clips, base=folder), decoder, traits)
    for voice, _ in own:
        if voice.name.casefold() in voices.named:
            raise ValueError(f"{quote(voice.name)} is also the name of a voice in the voices file.")
    pool = [(name, 1.0) for name in _texts(table, "voices")] + [(voice.name, weight) for voice, weight in own]
    for name, count in Counter(name.casefold() for name, _ in pool).most_common(1):
        if count > 1:
            raise ValueError(f"it has {count} voices named {quote(name)}.")
    if not pool and "takes" not in table:
        raise ValueError("it has no voice. Give voices, clips or descriptions.")
    named = {**voices.named, **{voice.name.casefold(): voice for voice, _ in own}}
    return Cast(
        weights=_weigh(dict(pool), table.get("weights", {})),
        voices=replace(voices, named=named),
        takes=takes,
        assign=assign,
        traits=traits,
    )


def _texts(table: Mapping[str, Any], key: str) -> list[str]:
    values = table.get(key, [])
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str) and value.strip() for value in values):
        raise ValueError(f'{key} must be a list such as ["a", "b"], not {quote(table[key])}.')
    return [value.strip() for value in values]


def _described(descriptions: Any) -> Iterator[VoiceSpec]:
    if not isinstance(descriptions, dict):
        # Named by content, so that adding one renames no other.
        texts = _texts({"descriptions": descriptions}, "descriptions")
        descriptions = {f"described-{hashlib.sha256(text.encode()).hexdigest()[:8]}": text for text in texts}
    for name, text in descriptions.items():
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"the description of {quote(name)} must be text, not {quote(text)}.")
        yield VoiceSpec(name=name.strip(), description=text.strip())


def _weigh(pool: dict[str, float], given: Any) -> dict[str, float]:
    """A speaker's weight is shared among their clips."""
    if not isinstance(given, dict):
        raise ValueError("weights must be a table such as { ryan = 2 }.")
    speakers = {name: speaker_of(name).casefold() for name in pool}
    known = {*speakers.values(), *map(str.casefold, pool)}
    for name, weight in [*given.items(), *pool.items()]:
        if name.casefold() not in known:
            raise ValueError(f"weights names {quote(name)}, who is not in the pool.{suggestion(name, known)}")
        if type(weight) not in (int, float) or not 0 <= weight < math.inf:
            raise ValueError(f"the weight of {quote(name)} must be a number from 0 up, not {quote(weight)}.")
    given, clips = {name.casefold(): weight for name, weight in given.items()}, Counter(speakers.values())
    weights = {
        name: given.get(name.casefold(), given.get(speakers[name], pool[name])) / clips[speakers[name]]
        for name in sorted(pool)
    }
    if pool and not any(weights.values()):
        raise ValueError("every weight is 0.")
    return {name: weight for name, weight in weights.items() if weight}
