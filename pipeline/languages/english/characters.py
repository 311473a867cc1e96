"""Unicode's other ways to write numbers and signs, as the plain ones that the rules know."""

from __future__ import annotations

import re
import unicodedata

from pipeline.languages.english.rules import Match, Rules, pairs

FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
RAISED, LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"

_ENCLOSED = "\u2460-\u249b\u24ea-\u24ff\u2776-\u2793\u3251-\u325f\u32b1-\u32bf"
_SIGNS = pairs("℃=°C, ℉=°F, ％=%, ＄=$, ￡=£, ￥=¥, ￦=₩, ＋=+, ∕=/, ‑=-, ‒=-, μ=µ, ⅟=1/, №=No. ")
_HAS_ONE = re.compile(rf"[^\D0-9]|[{_ENCLOSED}{''.join(_SIGNS)}º˚\u3380-\u33df\u2009\u202f]")

_rules = Rules()


def plain_characters(text: str) -> str:
    return _rules.apply(text) if not text.isascii() and _HAS_ONE.search(text) else text


@_rules.rule(f"[{''.join(_SIGNS).replace('μ', '')}]|μ(?=[gmslL]\\b)")
def _sign(match: Match) -> str:
    return _SIGNS[match[0]]


@_rules.rule(r"[^\D0-9]")
def _digit(match: Match) -> str:
    return str(int(match[0]))


@_rules.rule(f"[{_ENCLOSED}]")
def _enclosed(match: Match) -> str:
    return f"({unicodedata.numeric(match[0]):.0f})"


@_rules.rule("[\u3380-\u33df]")
def _squared_unit(match: Match) -> str:
    return unicodedata.normalize("NFKC", match[0])


_rules.replace("(?<=[0-9])[º˚]", "°")
_rules.replace(r"(?<=[0-9])[\u2009\u202f](?=[0-9]{3}\b)", ",")
_rules.replace("[\u2009\u202f]", " ")
