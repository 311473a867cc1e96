"""How long a text can plausibly take to say."""

from __future__ import annotations

import re

from pipeline.checks.tags import sound_tags

_SYLLABIC = re.compile(r"[\u1200-\u137f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_LETTERS = re.compile(r"[^\W\d_]+")
_NUMERALS = re.compile(r"[\d$€£¥%&+=@/°§#]+")
_CAPITALS = re.compile(r"[A-ZА-Я]{2,}")

# Seconds for one of each: hurried past what a listener can follow, and slower than dictation.
_LETTER = (0.033, 0.17)
_SYLLABLE = (0.065, 0.60)
_NUMERAL = (0.02, 1.0)
_SPELT_CAPITAL = 0.4
_OTHER = 0.12
"""Spaces, punctuation, and the vowel signs of scripts that write them as marks."""
_BREATH = 2.5
_TAG = 3.0
"""A laugh or a sigh, at its longest."""


def plausible_seconds(text: str) -> tuple[float, float]:
    """The shortest and the longest. Wide, because voices, styles and languages differ by half or more."""
    text, tags = sound_tags().subn("", text)
    syllables = 0 if text.isascii() else _count(_SYLLABIC, text)
    letters = max(_count(_LETTERS, text) - syllables, 0)
    numerals = _count(_NUMERALS, text)
    shortest, longest = (
        letters * letter + syllables * syllable + numerals * numeral
        for letter, syllable, numeral in zip(_LETTER, _SYLLABLE, _NUMERAL, strict=True)
    )
    others = len(text) - letters - syllables - numerals
    # A whole sentence in capitals is read, not spelt.
    spelt = 0 if text.isupper() and text.count(" ") > 3 else _count(_CAPITALS, text)
    return shortest, longest + others * _OTHER + spelt * _SPELT_CAPITAL + tags * _TAG + _BREATH


def _count(runs: re.Pattern[str], text: str) -> int:
    return sum(map(len, runs.findall(text)))
