"""Numbers, units, currencies and months in words, from the Unicode Common Locale Data Repository."""

from __future__ import annotations

import functools
import re

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name
from babel.units import format_unit
from unicode_rbnf import RbnfEngine


@functools.cache
def _engine(language: str) -> RbnfEngine:
    return RbnfEngine.for_language(language)


@functools.lru_cache(maxsize=8192)
def spell(language: str, value: int, form: str = "numbering") -> str:
    """`form` names a set of CLDR's rules, such as `ordinal-feminine`."""
    return _engine(language).format_number(value, ruleset_names=[f"spellout-{form}"]).text


def forms(language: str) -> list[str]:
    """All the cardinals and ordinals that `spell` has."""
    found = (re.fullmatch("spellout-((?:card|ord)inal.*)", name) for name in _engine(language).rulesets)
    return [name[1] for name in found if name]


@functools.cache
def plural(language: str, count: float) -> str:
    """`one`, `few`, `many` or `other`."""
    return Locale(language).plural_form(count)


@functools.cache
def unit_name(language: str, unit: str, count: float) -> str:
    """With `{}` where the number goes."""
    return re.sub(r"[0-9][0-9.,]*", "{}", format_unit(count, unit, locale=language), count=1)


@functools.cache
def currency_name(language: str, code: str, count: float) -> str:
    return get_currency_name(code, count, locale=language)


def currency_codes() -> set[str]:
    """Those that are legal tender somewhere."""
    spans = (span for spans in get_global("territory_currencies").values() for span in spans)
    return {code for code, _, end, is_tender in spans if is_tender and not end}


def months(language: str, width: str = "wide") -> list[str]:
    """As they stand in a date."""
    names = Locale(language).months["format"][width]
    return [names[month] for month in range(1, 13)]
