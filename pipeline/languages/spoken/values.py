"""From a whole number in words back to its value, so that a check can compare it with figures."""

from __future__ import annotations

import contextlib
import functools
import re

from unicode_rbnf.engine import NoRuleForNumberError

from pipeline.languages.spoken import cldr

_BY_SCRIPT = {
    "[a-zß-ÿ]+": ("de", "fr", "es", "it", "pt"),
    "[а-я]+": ("ru",),
    "[〇一-龥]+": ("zh", "ja"),
    "[가-힣]+": ("ko",),
}
_MYRIADS = ("zh", "ja", "ko")
_ALSO = {
    "zh": {"零": 0, "两": 2, "兩": 2, "萬": 10**4, "億": 10**8},
    "ja": {"零": 0},
    "ko": {"영": 0},
    "fr": {"quatrevingt": 80},
    "es": {"ciento": 100},
    "pt": {"cento": 100},
    "it": {"cent": 100, "tré": 3},
}
_AND = re.compile(r"\b(?:et|y|e)\b")
_LONGEST = 200


def values_of(words: str) -> set[int]:
    """What the words may mean, in any language with rules here. Empty if they are no number in any."""
    text = _letters(words)
    values = set()
    for language in (
        code for script, codes in _BY_SCRIPT.items() if re.fullmatch(script, text) for code in codes
    ):
        if len(text) <= _LONGEST and (parts := _parts(text, _names(language))):
            values |= {_total(parts), int("".join(map(str, parts)))}  # Or said digit by digit.
    return values


def _letters(words: str) -> str:
    return re.sub(r"[\W_]", "", _AND.sub("", words.lower().replace("ё", "е")))


def _parts(text: str, names: dict[str, int]) -> list[int] | None:
    """The fewest names that make up the text. The longest may mislead: `cents|oixante`."""
    ways: dict[int, list[int]] = {0: []}
    for end in range(1, len(text) + 1):
        found = [[*way, names[text[start:end]]] for start, way in ways.items() if text[start:end] in names]
        if found:
            ways[end] = min(found, key=len)
    return ways.get(len(text))


def _total(numbers: list[int]) -> int:
    """A power of ten multiplies the smaller numbers before it."""
    parts: list[int] = []
    for number in numbers:
        smaller = sum(part for part in parts if part < number) if re.fullmatch("10+", str(number)) else 0
        parts = [*(part for part in parts if part >= number or not smaller), number * (smaller or 1)]
    return sum(parts)


@functools.cache
def _names(language: str) -> dict[str, int]:
    """The words that numbers are made of, in all their forms."""
    names = dict(_ALSO.get(language, {}))
    for form in ("numbering", *cldr.forms(language)):
        is_plain = language not in _MYRIADS or "native" in form
        for value in (*range(100), *range(100, 1000, 100)) if is_plain else range(11):
            with contextlib.suppress(NoRuleForNumberError):
                names.setdefault(_letters(cldr.spell(language, value, form)), value)
    for power in (2, 3, 4, 8) if language in _MYRIADS else (2, 3, 6, 9):
        for times in (1, 2, 5):
            name = _letters(cldr.spell(language, times * 10**power))
            counts = [word for word, value in names.items() if value == times and name.startswith(word)]
            if power > 2 or language in ("de", "fr", *_MYRIADS):
                names.setdefault(name[max(map(len, counts), default=0) :], 10**power)
    names.pop("", None)
    return names
