"""Sums, powers and fractions."""

from __future__ import annotations

import re
import unicodedata

from pipeline.languages.english.characters import FRACTIONS, LOWERED, RAISED
from pipeline.languages.english.money import SIGN
from pipeline.languages.english.numbers import NUMBER, cardinal, fraction, is_year, number, short_year
from pipeline.languages.english.rules import Match, Rules, text_after, text_before

_OPERATORS = {
    "-": "minus",
    "−": "minus",
    "–": "minus",
    "+": "plus",
    "×": "times",
    "·": "times",
    "÷": "divided by",
    "=": "equals",
}
_TERM = rf"\(?(?:{SIGN}?{NUMBER}(?:/[0-9]+|%|[a-z]{{1,2}}\b)?|[A-Za-z]\b|mc)(?:\^[0-9]+|[{RAISED}]+)?\)?"
_OPERATOR = r"(?: ?[-−–+×·÷=] ?| [x/] |(?<=[0-9])x(?=[0-9]))"
_SAID_AS_A_PAIR = {(24, 7), (9, 11), (20, 20), (50, 50), (60, 40), (70, 30), (80, 20)}
_OF_A_SCORE = re.compile(r"(?i)\b(?:scor(?:e[sd]?|ing)|rat(?:e[sd]?|ing)|marks?|graded?)\b[^0-9]{0,12}$")

SUMS = Rules()
"""These run before a hyphen is taken for a range or a telephone number."""
SIGNS = Rules()
RULES = Rules()


@SUMS.rule(rf"([{RAISED}]+)[⁄/]([{LOWERED}]+)")
def _built_up_fraction(match: Match) -> str:
    return " " + unicodedata.normalize("NFKC", f"{match[1]}/{match[2]}")


# Type that lost its sizes: 2 and a raised 2, over 3.
SUMS.replace(r"\b([0-9]{1,3})([1-7]⁄[2-8])\b", r"\1 \2")


@SUMS.rule(f"[{LOWERED}]+")
def _subscript(match: Match) -> str:
    return unicodedata.normalize("NFKC", match[0])


@SUMS.rule(rf"(?<![\w'’.,])(?:{_TERM}{_OPERATOR}[-−]?){{1,12}}{_TERM}")
def _sum(match: Match) -> str:
    if not re.search("[=÷]", match[0]) and not re.match(r" (?:equals|makes)\b", text_after(match)):
        return match[0]
    signs = {"x": "times", "/": "divided by"} | _OPERATORS
    return re.sub(_OPERATOR, lambda sign: f" {signs[sign[0].strip()]} ", match[0])


SUMS.replace(r"(?<![\w.])([0-9](?:\.[0-9]+)?)[eE]\+?(-?[0-9]{1,2})\b", r"\1 times 10^\2")
SUMS.replace(r"(?<=[0-9]) ?[x×] ?(?=10[\^⁻⁰¹²³⁴-⁹]|[0-9]+ is\b)", " times ")

SIGNS.replace(rf"(?<![^\s(\[=?])[-−](?={SIGN}?\.?[0-9])", "minus ")
SIGNS.replace(rf"(?<![^\s(])\+(?={SIGN}?\.?[0-9])", "plus ")
SIGNS.replace(rf"~ ?(?={SIGN}?[0-9])", "about ")
SIGNS.replace(rf"(?<![^\s(])(?<![0-9] )(?<!\b[a-z] )< ?(?={SIGN}?[0-9])", "less than ")
SIGNS.replace(rf"(?<=[\s(])(?<![0-9] )(?<!\b[a-z] )>(?={SIGN}?[0-9])", "more than ")
SIGNS.replace(r"(?<![^\s(])\.(?=[0-9])", "0.")
SIGNS.replace(r"(?<=[0-9′″\"]) ?x ?(?=[0-9])(?<!\b0x)|(?<=[0-9][cm]m) ?[x×] ?(?=[0-9])", " by ")
SIGNS.replace(r"(?<=[0-9]) ?× ?(?=[0-9.]+ ?(?:[cmk]?m|ft|in|inch|inches|feet|pixels)\b)", " by ")


@RULES.rule(
    rf"(?<=\w|\))\^\(?(-?[0-9]{{1,3}}|[a-z]\b)\)?|(?:(?<=[0-9)])|(?<=\b[a-zπ])|(?<=mc)|(?<=[0-9π][a-z]))(⁻?[{RAISED}ⁿ]+)"
)
def _power(match: Match) -> str:
    power = unicodedata.normalize("NFKC", match[1] or match[2]).replace("−", "-").replace("-", "minus ")
    return {"2": " squared", "3": " cubed"}.get(power, f" to the power of {power}")


@RULES.rule(r"(?<![\w/])([12][0-9]{3}) ?/ ?([0-9]{4}|[0-9]{1,2})(?![\w/])")
def _season(match: Match) -> str:
    is_next = is_year(match[1]) and str(int(match[1]) + 1).endswith(match[2])
    return f"{short_year(match[1])} to {short_year(match[2])}" if is_next else match[0]


@RULES.rule(
    r"(?<![\w/.,])(?<![A-Z]-)(?:([0-9]{1,6})[ -])?([0-9]{1,6})[/⁄]([0-9]{1,7})"
    r"(?i:(?:st|nd|rd|th)s?)?(?![\w/]|[.,][0-9])"
)
@RULES.rule(rf"(?:\b([0-9]{{1,6}}) ?)?([{FRACTIONS}])()")
def _fraction(match: Match) -> str:
    parts = (match[2], match[3]) if match[3] else unicodedata.normalize("NFKC", match[2]).split("⁄")
    top, bottom = map(int, parts)
    after = text_after(match)
    if (top, bottom) in _SAID_AS_A_PAIR or (match[3] and re.match(r" (?:time|vision)\b", after)):
        words, link = f"{cardinal(top)} {cardinal(bottom)}", " "
    elif top <= bottom and (top == bottom or _OF_A_SCORE.search(text_before(match))) and bottom % 5 == 0:
        words, link = f"{cardinal(top)} out of {cardinal(bottom)}", " "
    elif 0 < top < min(bottom, 100) and (bottom <= 100 or bottom in (1000, 10**6)):
        words, link = fraction(top, bottom), " and "
    else:
        words, link = f"{cardinal(top)} over {cardinal(bottom)}", " and "
    if match[1]:
        words = number(match[1]) + link + re.sub("^one (?!e|o)", "a ", words)
    elif words == "one half" and re.match(r" an?\b", after):
        words = "half"
    return words + " " * after[:1].isalpha()


RULES.replace(r"(?<=[0-9]) ?× ?", " times ")
RULES.replace(r"(?<=[0-9])x\b", " times")
RULES.replace(r"(?<=[0-9]) ?< ?(?=[0-9])|(?<=\b[a-z]) ?< ?(?=[0-9])", " is less than ")
RULES.replace(r"(?<=[0-9]) > (?=[0-9])|(?<=\b[a-z]) ?> ?(?=[0-9])", " is more than ")
RULES.replace(r"(?<=[0-9]) ?\+ ?(?=[0-9])", " plus ")
RULES.replace(r"(?<=[0-9]) ?−\s?(?=[0-9])", " minus ")
RULES.replace(r"(?<=[0-9]) ?= ?|(?<=\w) ?= ?(?=[0-9])|(?<=\w) = ", " equals ")
RULES.replace(r"(?<=[0-9]) ?/ ?(?=[0-9])", ", ")
