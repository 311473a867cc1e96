"""Whether a number was read as another, without having to know every way of reading it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

_NAMES = """
one first; two second twenty twentieth; three third thirty thirtieth; four fourth forty fortieth;
five fifth fifty fiftieth; six sixth sixty sixtieth; seven seventh seventy seventieth;
eight eighth eighty eightieth; nine ninth ninety ninetieth; ten tenth; eleven eleventh; twelve twelfth;
thirteen thirteenth; fourteen fourteenth; fifteen fifteenth; sixteen sixteenth; seventeen seventeenth;
eighteen eighteenth; nineteen nineteenth
"""
_VALUES = {name: str(value) for value, names in enumerate(_NAMES.split(";"), 1) for name in names.split()}
_POWERS = ("hundred", "thousand", "million", "billion")
_VALUES |= dict.fromkeys(["zero", "o", "oh", "and", "point", *_POWERS], "")
_PLAIN = re.compile(r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?")


def misread(written: Sequence[str], heard: Sequence[str]) -> bool:
    """True only where both are nothing but a number, in figures or English words, and their digits differ.

    Zeros aside, `1984`, `nineteen eighty-four` and `one thousand nine hundred and eighty-four` agree.
    """
    if not any(word[0].isdigit() for word in (*written, *heard)):
        return False
    ours, theirs = _digits(written), _digits(heard)
    return bool(ours and theirs) and ours != theirs


def is_number_word(word: str) -> bool:
    return word.lower() in _VALUES


def _digits(words: Sequence[str]) -> str:
    figures = [word if _PLAIN.fullmatch(word) else _VALUES.get(word.lower()) for word in words]
    if None in figures:
        return ""
    # The one may be left out: "a hundred and six".
    if words and words[0].lower() in _POWERS:
        figures.insert(0, "1")
    values = (unicodedata.digit(char, 0) for figure in figures for char in figure or "")
    return "".join(str(value) for value in values if value)
