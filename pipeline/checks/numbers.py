"""Whether a number was read as another, without having to know every way of reading it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

_UNDER_TWENTY = """
zero o oh; one first; two second; three third; four fourth; five fifth; six sixth; seven seventh;
eight eighth; nine ninth; ten tenth; eleven eleventh; twelve twelfth; thirteen thirteenth;
fourteen fourteenth; fifteen fifteenth; sixteen sixteenth; seventeen seventeenth; eighteen eighteenth;
nineteen nineteenth
"""
_TENS = """
twenty twentieth; thirty thirtieth; forty fortieth; fifty fiftieth; sixty sixtieth; seventy seventieth;
eighty eightieth; ninety ninetieth
"""
_NAMED = {name: value for value, names in enumerate(_UNDER_TWENTY.split(";")) for name in names.split()}
_NAMED |= {name: 10 * tens for tens, names in enumerate(_TENS.split(";"), 2) for name in names.split()}
_POWERS = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_VALUES = {name: str(value) for name, value in _NAMED.items()} | dict.fromkeys(["and", "point", *_POWERS], "")
_PLAIN = re.compile(r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?")
_WHOLE = re.compile(r"([1-9][0-9]{0,2}(?:,[0-9]{3}){1,3}|[1-9][0-9]{0,11})(?:st|nd|rd|th)?")
_IN_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[.,][0-9]{3}){1,3}|[1-9][0-9]{0,11}")
_LONGEST_READING = 20
"""Words for twelve digits. More are a loop, which is slow to group and is found as added words."""


def misread(written: Sequence[str], heard: Sequence[str]) -> bool:
    """True only where both are nothing but a number, in figures or words, and their digits differ.

    `1984`, `nineteen eighty-four` and `one thousand nine hundred and eighty-four` agree. Zeros count in
    whole numbers alone, since `3.50` and `007` may be read without theirs.
    """
    if not any(word[0].isdigit() for word in (*written, *heard)):
        return False
    ours, theirs = _digits(written), _digits(heard)
    if not ours or not theirs:
        return _differs_in_another_language(written, heard) or _differs_in_another_language(heard, written)
    return ours != theirs or _differs_in_zeros(written, heard) or _differs_in_zeros(heard, written)


def is_number_word(word: str) -> bool:
    return word.lower() in _VALUES


def _differs_in_another_language(figures: Sequence[str], reading: Sequence[str]) -> bool:
    """A spoken form has words where a recogniser writes figures. Only whole numbers are compared."""
    if len(figures) != 1 or not _IN_THOUSANDS.fullmatch(figures[0]) or not reading or _digits(reading):
        return False
    from pipeline.languages.spoken.values import values_of  # English alone has no need of its data.

    values = values_of(" ".join(reading))
    return bool(values) and int(re.sub("[.,]", "", figures[0])) not in values


def _digits(words: Sequence[str]) -> str:
    figures = [word if _PLAIN.fullmatch(word) else _VALUES.get(word.lower()) for word in words]
    if None in figures:
        return ""
    # The one may be left out: "a hundred and six".
    if words and words[0].lower() in _POWERS:
        figures.insert(0, "1")
    values = (unicodedata.digit(char, 0) for figure in figures for char in figure or "")
    return "".join(str(value) for value in values if value)


def _differs_in_zeros(figures: Sequence[str], reading: Sequence[str]) -> bool:
    """Whether no grouping of the reading, such as `nineteen | oh | five`, gives that whole number."""
    words = [word.lower() for word in reading if word.lower() != "and"]
    if len(figures) != 1 or len(words) > _LONGEST_READING or (number := _whole(figures[0])) is None:
        return False
    if not all(word in _NAMED or word in _POWERS or _whole(word) for word in words):
        return False
    target = str(number)
    # For each count of words read, the starts of the number that they can spell.
    spelt = [{""}]
    for end in range(1, len(words) + 1):
        ways = {head + str(_value(words[start:end])) for start in range(end) for head in spelt[start]}
        spelt.append(set(filter(target.startswith, ways)))
    return target not in spelt[-1]


def _whole(word: str) -> int | None:
    return int(found[1].replace(",", "")) if (found := _WHOLE.fullmatch(word)) else None


def _value(words: Sequence[str]) -> int:
    parts: list[int] = []
    for word in words:
        if power := _POWERS.get(word):
            times = sum(part for part in parts if part < power) or 1
            parts = [*(part for part in parts if part >= power), times * power]
        else:
            parts.append(_whole(word) or _NAMED[word])
    return sum(parts)
