"""Dates, and ranges of months and days."""

from __future__ import annotations

import re

from pipeline.languages.english.context import counts_things
from pipeline.languages.english.numbers import cardinal, ordinal, short_year, year
from pipeline.languages.english.rules import (
    Match,
    Rules,
    any_of,
    full_stop,
    text_after,
    text_before,
    word_before,
)

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MONTH_NAMES = {short: month for month in _MONTHS for short in (month, month[:3])} | {"Sept": "September"}
_DAY_NAMES = {day[:length]: day for day in _DAYS for length in (3, 9)}
_DAY_NAMES |= {"Tues": "Tuesday", "Weds": "Wednesday", "Thur": "Thursday", "Thurs": "Thursday"}
_ANY_MONTH = any_of(case(name) for name in _MONTH_NAMES for case in (str.title, str.upper, str.lower))
_MONTH = rf"(?P<month>{_ANY_MONTH})\b"
_DAY = r"(?P<day>3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th|d)?\b"
_YEAR_FOLLOWS = re.compile(r",? ?(?:1[0-9]|20)[0-9]{2}\b")
_BEFORE_A_DATE = re.compile(rf"(?:\b(?:[Oo]n|[Dd]ue|until|since|dated|{any_of(_DAY_NAMES)}|Tu|Th)[.,]? \(?)$")
_NAMES = _MONTH_NAMES | _DAY_NAMES
_RANGE = re.compile(rf"[–-](?=[A-Z])(?<=[a-z.].)({any_of(_NAMES)})\b")

RULES = Rules()
_ranges = Rules()


def say_ranges_of_names(text: str) -> str:
    """These need no digit: `Mon-Fri`."""
    return _ranges.apply(text) if ("-" in text or "–" in text) and _RANGE.search(text) else text


@_ranges.rule(rf"\b({any_of(_DAY_NAMES)})\.?([–-])({any_of(_DAY_NAMES)})\b(?:(?<!day)\.)?")
@_ranges.rule(rf"\b({any_of(_MONTH_NAMES)})\.?([–-])({any_of(_MONTH_NAMES)})\b(?:(?<=\b\w{{3}})\.)?")
def _range_of_names(match: Match) -> str:
    if match[0] == "May-December" and re.match(" [a-z]", text_after(match)):
        return match[0]  # A romance.
    return f"{_NAMES[match[1]]} to {_NAMES[match[3]]}{full_stop(match)}"


def _month(match: Match) -> str | None:
    """None for a verb: "the 2nd may stay", "20 march past"."""
    is_verb = match["month"] in ("may", "march", "mar", "august") and not _YEAR_FOLLOWS.match(
        text_after(match)
    )
    return None if is_verb else _MONTH_NAMES[match["month"].title()]


@RULES.rule(rf"\b({any_of(_DAY_NAMES)})\b\.?(?=,? (?:[0-9]{{1,2}}(?:st|nd|rd|th)? )?(?:{_ANY_MONTH})\b)")
def _weekday(match: Match) -> str:
    return match[0] if match[1] in _DAYS else _DAY_NAMES[match[1]]


@RULES.rule(
    r"(?<![\w/.-])([12][0-9]{3})([-/.])(0?[1-9]|1[0-2])\2(0?[1-9]|[12][0-9]|3[01])(?:(T)(?=[0-9])|\b(?!\2[0-9]))"
)
def _year_first(match: Match) -> str:
    date = f"{_MONTHS[int(match[3]) - 1]} {ordinal(int(match[4]))}, {year(int(match[1]))}"
    return f"{date}, " if match[5] else date


@RULES.rule(r"(?<![\w/.])(?<![0-9]-)([0-3]?[0-9])([/.-])([0-3]?[0-9])\2([12][0-9]{3}|[0-9]{2})\b(?!\2[0-9])")
def _year_last(match: Match) -> str:
    is_padded = any(part[0] == "0" and len(part) == 2 for part in (match[1], match[3], match[4]))
    if (
        len(match[4]) == 2
        and match[2] != "/"
        and not (is_padded or _BEFORE_A_DATE.search(text_before(match)))
    ):
        return match[0]  # A version, or scores.
    first, second = int(match[1]), int(match[3])
    # Either could be the month.
    return f"{_sure_date(first, second) or f'{cardinal(first)}, {cardinal(second)}'}, {short_year(match[4])}"


@RULES.rule(r"(?<![\w/.])([0-3]?[0-9])/([0-3]?[0-9])\b(?![/.][0-9]| of\b)")
def _without_a_year(match: Match) -> str:
    if match[0] in ("9/11", "24/7") or not _BEFORE_A_DATE.search(text_before(match)):
        return match[0]
    return _sure_date(int(match[1]), int(match[2])) or match[0]


def _sure_date(first: int, second: int) -> str | None:
    if 1 <= first <= 12 and (12 < second <= 31 or first == second):
        return f"{_MONTHS[first - 1]} {ordinal(second)}"
    if 12 < first <= 31 and 1 <= second <= 12:
        return f"the {ordinal(first)} of {_MONTHS[second - 1]}"
    return None


@RULES.rule(rf"\b{_MONTH}([-/]){_DAY}(?:\2(?P<year>[0-9]{{4}}|[0-9]{{2}})\b)?")
@RULES.rule(rf"\b{_DAY}([-/]){_MONTH}\2(?P<year>[0-9]{{4}}|[0-9]{{2}})\b")
def _joined(match: Match) -> str:
    month, day = _MONTH_NAMES[match["month"].title()], ordinal(int(match["day"]))
    date = f"the {day} of {month}" if match[0][0].isdecimal() else f"{month} {day}"
    return f"{date}, {short_year(match['year'])}" if match["year"] else date


RULES.replace(rf"\b([0-9]{{1,2}})[–-]([0-9]{{1,2}} (?:{any_of(_MONTHS)})\b)", r"\1th to \2")
RULES.replace(
    rf"(?<=[0-9])[–-](?=(?:{any_of(_MONTH_NAMES)})\.? [0-9])|(?<=[a-z])–(?=[0-9]{{1,2}} {_MONTH})",
    " to ",
)


@RULES.rule(rf"(?<![\w,.:–-]){_DAY} (?:of )?{_MONTH}(?:\.(?= ?[0-9]))?(?! [0-9]{{1,2}}\b)")
def _day_and_month(match: Match) -> str:
    article, month = "" if word_before(match).lower() == "the" else "the ", _month(match)
    return f"{article}{ordinal(int(match['day']))} of {month}" if month else match[0]


@RULES.rule(rf"\b{_MONTH}\.? (?P<the>the )?{_DAY}(?:[–-](?P<last>[0-9]{{1,2}})\b)?(?![,.:][0-9]|%)")
def _month_and_day(match: Match) -> str:
    is_count, month = match[0][-1].isdecimal() and counts_things(match), _month(match)
    if not month or (is_count and word_before(match).lower() not in ("on", "the", "of")):
        return match[0]  # "In May 5 men came."
    last = f" to {ordinal(int(match['last']))}" if match["last"] else ""
    return f"{month} {match['the'] or ''}{ordinal(int(match['day']))}{last}"


@RULES.rule(rf"\b{_MONTH}\.?(?P<gap>,? )(?P<year>[12][0-9]{{3}}|['’][0-9]{{2}})\b(?![–-][0-9])")
def _month_and_year(match: Match) -> str:
    if match["month"] in ("may", "march", "mar") and counts_things(match):
        return match[0]
    when = match["year"].lstrip("'’")
    return f"{_MONTH_NAMES[match['month'].title()]}{match['gap']}{short_year(when)}"


@RULES.rule(r"(?<![\w'’])(?:’([0-9]{2})|['‘](0[0-9]|[0-9]{2}(?![^'‘’]*[.,!?]?['’](?!\w))))\b(?![,.][0-9])")
def _short_year(match: Match) -> str:
    return short_year(match[1] or match[2])


@RULES.rule(r"\b([1-4])Q ?([0-9]{4}|[0-9]{2})\b(?<!1Q84)")
def _quarter(match: Match) -> str:
    article = "" if word_before(match).lower() == "the" else "the "
    return f"{article}{ordinal(int(match[1]))} quarter of {short_year(match[2])}"
