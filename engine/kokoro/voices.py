"""Kokoro's voices by name. In `bf_emma`, `b` is the language and `f` the gender."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import combinations, product

from engine.errors import RequestError

# Within a language and a gender, in the order of their makers' grades.
_NAMES = """af_heart af_bella bf_emma af_nicole af_aoede af_kore af_sarah bf_isabella af_alloy af_nova af_sky
    bf_alice bf_lily af_jessica af_river am_michael am_fenrir am_puck bm_george bm_fable bm_lewis bm_daniel
    am_echo am_eric am_liam am_onyx am_santa am_adam ef_dora em_alex em_santa ff_siwis hf_alpha hf_beta
    hm_omega hm_psi if_sara im_nicola pf_dora pm_alex pm_santa jf_alpha jf_gongitsune jf_tebukuro jf_nezumi
    jm_kumo zf_xiaobei zf_xiaoni zf_xiaoxiao zf_xiaoyi zm_yunjian zm_yunxi zm_yunxia zm_yunyang"""
PUBLISHED = tuple(_NAMES.split())
_LANGUAGES = {"e": "es", "f": "fr", "h": "hi", "i": "it", "j": "ja", "p": "pt", "z": "zh"}
_PREFIX = re.compile(r"([abefhijpz])([fm])_")
_PART = re.compile(r"\s*(.*?)\s*(?:[:*(]\s*(\d{1,6}(?:\.\d+)?|\.\d+)\s*\)?)?\s*", re.DOTALL)


def language_of(voice: str) -> str:
    return _LANGUAGES.get(prefix[1], "en") if (prefix := _PREFIX.match(voice)) else "en"


def gender_of(voice: str) -> str | None:
    return {"f": "female", "m": "male"}[prefix[2]] if (prefix := _PREFIX.match(voice)) else None


def in_order(voices: Collection[str]) -> tuple[str, ...]:
    return (*(name for name in PUBLISHED if name in voices), *sorted(set(voices) - set(PUBLISHED)))


def natives(voices: tuple[str, ...], language: str) -> tuple[str, ...]:
    """Where a folder has none, the others speak the language with an accent."""
    return tuple(name for name in voices if language_of(name) == language) or voices


def read_blend(preset: str) -> dict[str, float]:
    """The shares, which sum to 1, of `af_heart:3+bf_emma`."""
    weights: dict[str, float] = {}
    for part in re.split("[+,]", preset.lower()):
        name, weight = _PART.fullmatch(part).groups()  # type: ignore[union-attr]
        weights[name] = weights.get(name, 0) + float(weight or 1)
    if not (total := sum(weights.values())):
        raise RequestError(f"Every weight of the blend {preset!r} is 0.")
    return {name: weight / total for name, weight in weights.items()}


def cast(voices: tuple[str, ...], language: str) -> dict[str, str | None]:
    """The language's own voices; then even blends of two of them; then of one and a foreign one."""
    own = natives(voices, language)
    pairs = [*combinations(own, 2), *product(own, (name for name in voices if name not in own))]
    blends = {f"{a}+{b}": gender_of(a) for a, b in pairs if gender_of(a) and gender_of(a) == gender_of(b)}
    return {name: gender_of(name) for name in own} | blends
