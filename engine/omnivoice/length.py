"""How many frames a text takes. The model fills exactly the length that it is given."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

import regex

# The makers' speaking time of a character, in Latin letters.
_BY_CATEGORY = {"M": 0.0, "Z": 0.2, "P": 0.5, "S": 0.5, "N": 3.5}
_SCRIPTS = {
    2.2: "Hiragana Katakana",
    3.0: "Han Bopomofo Ethiopic Yi",
    2.5: "Hangul",
    1.8: """Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Tibetan Khmer
        Myanmar Limbu Tai_Le New_Tai_Lue Tai_Tham Tai_Viet Buginese Balinese Sundanese Batak Lepcha Ol_Chiki
        Syloti_Nagri Saurashtra Kayah_Li Rejang Javanese Cham Meetei_Mayek""",
    1.5: "Thai Lao Arabic Syriac Thaana Nko Hebrew",
}
_BY_SCRIPT = [
    (regex.compile("|".join(rf"\p{{Script={script}}}" for script in scripts.split())), weight)
    for weight, scripts in _SCRIPTS.items()
]
# Marks that stretch or repeat their neighbour.
_BY_CHARACTER = {"\N{ARABIC TATWEEL}": 0.0, "ー": 2.2, "々": 2.2, "〆": 2.2}

_USUAL_PACE = ("Nice to meet you.", 25)
_SHORT_FRAMES = 50


@lru_cache(maxsize=16384)
def _character_weight(character: str) -> float:
    weight = _BY_CHARACTER.get(character, _BY_CATEGORY.get(unicodedata.category(character)[0]))
    if weight is not None:
        return weight
    return next((weight for script, weight in _BY_SCRIPT if script.match(character)), 1.0)


def text_weight(text: str) -> float:
    return sum(map(_character_weight, text))


def estimate_frames(text: str, *, pace: tuple[str, int] | None = None, speed: float = 1.0) -> int:
    """`pace` is a text and the frames that the same voice took for it."""
    known_text, known_frames = pace if pace and text_weight(pace[0]) else _USUAL_PACE
    frames = text_weight(text) / (text_weight(known_text) / known_frames)
    if frames < _SHORT_FRAMES:
        # A few words take longer than their letters suggest.
        frames = _SHORT_FRAMES * (frames / _SHORT_FRAMES) ** (1 / 3)
    return max(1, int(frames / speed))
