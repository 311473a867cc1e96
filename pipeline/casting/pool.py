"""The voices that may be proposed for a book's characters, the best first."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from engine import Request, RequestError, Voice
from engine.catalog import ModelSet
from pipeline.casting.cast import Cast
from pipeline.casting.pitch import gender_of
from pipeline.errors import Refusal
from pipeline.manifest import VoiceSpec
from pipeline.manifest.requests import checked_voice
from pipeline.manifest.voices import speaker_of

_MOST_SPEAKERS = 200
_GENDER_WORDS = {
    "female": re.compile(r"(?i)\b(?:female|woman|girl|lady|she|her)\b|女"),
    "male": re.compile(r"(?i)\b(?:male|man|boy|gentleman|he|his)\b|男"),
}
# Those whose own language is English come first, and the two that speak dialects last.
_QWEN3 = {
    **dict.fromkeys(("ryan", "aiden"), "male"),
    **dict.fromkeys(("serena", "vivian", "sohee", "ono_anna"), "female"),
    **dict.fromkeys(("uncle_fu", "dylan", "eric"), "male"),
}
_AGES = {"middle-aged": "A middle-aged", "young adult": "A young", "elderly": "An elderly"}
_PITCHES = {
    "moderate": "a clear, even voice",
    "low": "a low, warm voice, unhurried",
    "high": "a light, bright voice, quick",
    "very low": "a deep, slightly husky voice",
    "very high": "a high, soft voice",
}


class Candidate(NamedTuple):
    voice: VoiceSpec
    gender: str | None


def own_voices(models: ModelSet, language: str) -> list[Candidate]:
    """A model's presets, then voices that it can design."""
    info, designer = models.for_kind("preset"), models.for_kind("design")
    genders = dict(info.cast(language))
    if info.family == "qwen3":
        genders = {name: gender for name, gender in _QWEN3.items() if name in info.presets} | {
            name: _QWEN3.get(name) for name in info.presets
        }
    presets = [
        Candidate(VoiceSpec(name=name, preset=name.casefold()), gender) for name, gender in genders.items()
    ]
    return presets + (list(_designs(models)) if designer.can_design else [])


def _designs(models: ModelSet) -> Iterator[Candidate]:
    for pitch, age, gender in product(_PITCHES, _AGES, ("female", "male")):
        noun = "woman" if gender == "female" else "man"
        description = f"{_AGES[age]} {noun} with {_PITCHES[pitch]}."
        try:
            models.pick(Request(id="", text="text", voice=Voice(description=description)))
        except RequestError:  # It takes a list of attributes, and no prose.
            description = f"{gender}, {age}, {pitch} pitch"
        name = f"{age.split()[0]}-{noun}-{pitch.replace(' ', '-')}"
        yield Candidate(VoiceSpec(name=name, description=description), gender)


def given_voices(cast: Cast, models: ModelSet, own: list[Candidate]) -> list[Candidate]:
    """One voice for each speaker of the user's pool."""
    genders, found = {one.voice.name.casefold(): one.gender for one in own}, []
    speakers = {speaker_of(name): name for name in reversed(cast.weights)}
    for name in islice(reversed(speakers.values()), _MOST_SPEAKERS):
        spec = cast.voices.get(name)
        if isinstance(spec.clip, bytes):
            raise Refusal(f"The clip of {name!r} is inside a table. A voices file can name only files.")
        try:
            clip = checked_voice(spec, models.for_voice(spec.kind, spec.preset)).clip
        except RequestError as error:
            raise Refusal(f"The cast's voice {name!r} cannot be used: {error}") from error
        told = [gender for gender, words in _GENDER_WORDS.items() if words.search(spec.description or "")]
        gender = gender_of(clip) if clip else told[0] if len(told) == 1 else genders.get(spec.preset or "")
        found.append(Candidate(spec, gender))
    return found
