"""Which language a text is in."""

from __future__ import annotations

import re

from engine.errors import RequestError
from engine.languages import language_code

USUAL = "en"
"""Assumed where nothing says otherwise."""
_ENGLISH = frozenset(
    "the and of that with you this his her she they have had were it is are from which not but would".split()  # noqa: SIM905
)
_ENGLISH_SHARE = 0.12
_SURE_MARGIN = 12.0
"""How far another language's log-probability must lead that of English."""
_ENOUGH_TO_OVERRULE = 300


def primary(language: str | None) -> str | None:
    """`en` for `en-GB`, `eng` or `English`; None where a book names no language that we know."""
    try:
        return language_code(language)
    except RequestError:
        return None


def guess(text: str) -> str:
    """English, unless the text is clearly in another language."""
    words = re.findall(r"[^\W\d]+", text.lower())
    if not words or (text.isascii() and len(words) < 3):
        return "en"
    common = [word for word in words if word in _ENGLISH]
    if len(set(common)) > 1 and len(common) >= _ENGLISH_SHARE * len(words):
        return "en"
    import py3langid  # Its model takes half a second to load.

    ranking = py3langid.rank(" ".join(words))
    best, score = ranking[0]
    is_latin = any(word.isascii() for word in words)
    return best if not is_latin or score - dict(ranking)["en"] > _SURE_MARGIN else "en"


def settle(declared: str | None, sample: str) -> str:
    """The declared language, but for English, which many tools write into every book."""
    language = primary(declared)
    if language and (language != "en" or len(sample) < _ENOUGH_TO_OVERRULE):
        return language
    return guess(sample)
