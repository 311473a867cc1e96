"""Everything written with digits. Each kind of number takes its own, and the plain ones are left."""

from __future__ import annotations

import re

from pipeline.languages.english import arithmetic, codes, dates, measures, money, postal, times
from pipeline.languages.english.characters import FRACTIONS, LOWERED, RAISED
from pipeline.languages.english.context import counts_things
from pipeline.languages.english.numbers import (
    NUMBER,
    digits,
    is_year,
    number,
    ordinal,
    plural,
    short_year,
    year,
    year_or_number,
)
from pipeline.languages.english.rules import Match, Rules, text_after, word_before

_BEFORE_A_YEAR = {"in", "since", "until", "till", "year", "before", "after", "during", "circa"}
_HAS_NUMBER = re.compile(f"[0-9{FRACTIONS}{RAISED}{LOWERED}=]")
# In a novel, most texts with a digit are these, and trying each rule on them is slow.
_CHAPTER_HEADING = re.compile(r"((?i:chapter) )([1-9][0-9]{0,2})((?:\. [A-Z][A-Za-z ,;'’—.-]*|\.)?)")

_grouping, _plain = Rules(), Rules()
_IN_ORDER = (
    arithmetic.SUMS,
    postal.RULES,
    dates.RULES,
    codes.RULES,
    _grouping,
    times.RULES,
    arithmetic.SIGNS,
    measures.RATES,
    money.RULES,
    measures.RULES,
    arithmetic.RULES,
    _plain,
)


def say_quantities(text: str) -> str:
    if heading := _CHAPTER_HEADING.fullmatch(text):
        return heading[1] + number(heading[2]) + heading[3]
    for rules in _IN_ORDER:
        if not _HAS_NUMBER.search(text):
            break
        text = rules.apply(text)
    return text


@_grouping.rule(r"(?<![\w.,])(?<![0-9] )[0-9]{1,3}(?:(?: [0-9]{3}){2,}| 000)\b")
def _spaced_thousands(match: Match) -> str:
    return ",".join(match[0].split())


_grouping.replace(rf"\b((?:1[0-9]|20)[0-9]{{2}}) (?={money.SIGN}?[0-9])", r"\1, ")
_grouping.replace(r"\b((?:1[0-9]|20)[0-9]0) s(?![\w.'’/])", r"\1s")
_grouping.replace(r"\b([0-9]{1,4}(?:s|st|nd|rd|th|%|°[CF]?|k)) ?[–-] ?(?=[0-9])", r"\1 to ")
_grouping.replace(r"(?<!said )(?<!say )\bno\. ?(?=[0-9])|#(?=[0-9])", "number ")


@_plain.rule(
    rf"(?<![\w.,–-])({NUMBER})(?:–|-| – )({NUMBER})(?![0-9]|[–-][0-9A-Z]|-[a-z-]+[0-9]|(?:st|nd|rd|th)\b)"
)
def _range(match: Match) -> str:
    if is_year(match[1]) and (is_year(match[2]) or len(match[2]) <= 2):
        return f"{year(int(match[1]))} to {short_year(match[2])}"
    if match[0] in ("24-7", "50-50", "20-20") or (len(match[1]) > 2 and match[2][0] == "0" == match[2][-1]):
        return f"{match[1]} {match[2]}"
    return f"{match[1]} to {match[2]}"


@_plain.rule(r"(?<![\w,])([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12})(?:(?i:st|nd|rd|th)|(?<=[23])d)(ly|s)?\b")
def _ordinal(match: Match) -> str:
    return ordinal(int(match[1].replace(",", ""))) + (match[2] or "")


@_plain.rule(r"(?:(?<!\w)['’])?\b([0-9]{1,3}0|(?<=[A-Z]-)[0-9]{2,3})['’]?s\b")
def _decade(match: Match) -> str:
    if match[1] in ("100", "1000") and text_after(match).startswith(" of"):
        return plural(number(match[1]).removeprefix("one "))
    return "two thousands" if match[1] == "00" else plural(year_or_number(match[1]))


@_plain.rule(r"(?<![0-9])[0-9]++(?:\.[0-9]++){2,}")
def _version(match: Match) -> str:
    gap = " " if match.string[: match.start()][-1:].isalpha() else ""
    return gap + " point ".join(map(number, match[0].split(".")))


_plain.replace(r"(?<=[0-9])(?=[^\W0-9_])|(?<=[^\W0-9_])(?=[0-9])", " ")


@_plain.rule(NUMBER)
def _number(match: Match) -> str:
    counts = counts_things(match) and word_before(match).lower() not in _BEFORE_A_YEAR
    if len(match[0]) > 9 and match[0].isdecimal() and not match[0].endswith("000"):
        return digits(match[0])
    return number(match[0]) if counts else year_or_number(match[0])
