"""Everything written with digits: money, times, dates, measures, ranges and plain numbers."""

from __future__ import annotations

import re
import unicodedata

from pipeline.languages.english.numbers import (
    NUMBER,
    cardinal,
    digits,
    fraction,
    is_year,
    number,
    ordinal,
    plural,
    year,
)
from pipeline.languages.english.rules import Match, Rules, any_of, full_stop, pairs, text_after, word_before

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH_NAMES = {short: month for month in _MONTHS for short in (month, month[:3])} | {"Sept": "September"}
_MONTH_NAMES |= {short.upper(): month for short, month in _MONTH_NAMES.items()}
_MONTH = rf"(?P<month>{any_of(_MONTH_NAMES)})\b"
_DAY = r"(?P<day>3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th|d)?\b"
_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
    "¥": ("yen", "yen", "sen", "sen"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
}
_SCALES = pairs(
    "k=thousand, K=thousand, m=million, M=million, bn=billion, B=billion, tn=trillion,"
    "thousand=thousand, million=million, billion=billion, trillion=trillion"
)
# Each is written as singular/plural.
_UNITS = pairs(
    "km=kilometer, cm=centimeter, mm=millimeter, kg=kilogram, mg=milligram, g=gram, ml=milliliter,"
    "mL=milliliter, lb=pound, lbs=pound, oz=ounce, ft=foot/feet, yd=yard, yds=yard, mi=mile, gal=gallon,"
    "mph=mile per hour/miles per hour, km/h=kilometer per hour/kilometers per hour, hr=hour, hrs=hour,"
    "m/s=meter per second/meters per second, min=minute, mins=minute, sec=second, ms=millisecond,"
    "Hz=hertz/hertz, kHz=kilohertz/kilohertz, MHz=megahertz/megahertz, GHz=gigahertz/gigahertz,"
    "kB=kilobyte, KB=kilobyte, MB=megabyte, GB=gigabyte, TB=terabyte, kW=kilowatt, kWh=kilowatt hour,"
    "MW=megawatt, dB=decibel, tsp=teaspoon, tbsp=tablespoon, cwt=hundredweight/hundredweight,"
    "sq. m=square mile, sq. mi=square mile, sq. ft=square foot/square feet, sq ft=square foot/square feet,"
    "km²=square kilometer, m²=square meter, m³=cubic meter, ¢=cent, %=percent/percent,"
    "°C=degree Celsius/degrees Celsius, °F=degree Fahrenheit/degrees Fahrenheit, °=degree,"
    "° C=degree Celsius/degrees Celsius, ° F=degree Fahrenheit/degrees Fahrenheit"
)
_COMPASS = pairs("N=north, S=south, E=east, W=west")
_FRACTIONS = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉"
_CODES = pairs("USD=$, GBP=£, EUR=€, JPY=¥, INR=₹, Rs.=₹")
_BEFORE_A_YEAR = {"in", "since", "until", "till", "year", "before", "after", "during", "circa"}
_COUNTED = re.compile(
    r"\s(?:men|women|people|children|feet|[a-z]+ed\s(?:men|people)"
    r"|(?!(?:was|has|is|as|his|this|its|thus|us|does|perhaps|shows|says|marks|seems)\b)[a-z]+[^\Ws]s)\b"
)
_HAS_NUMBER = re.compile(f"[0-9{_FRACTIONS}{_RAISED}{_LOWERED}]")

_rules = Rules()


def say_quantities(text: str) -> str:
    return _rules.apply(text) if _HAS_NUMBER.search(text) else text


def _count(written: str, one: str, many: str) -> str:
    return f"{number(written)} {one if written == '1' else many}"


def _year_or_number(written: str) -> str:
    return year(int(written)) if is_year(written) else number(written)


@_rules.rule(rf"([{_RAISED}]+)[⁄/]([{_LOWERED}]+)")
def _built_up_fraction(match: Match) -> str:
    return " " + unicodedata.normalize("NFKC", f"{match[1]}/{match[2]}")


@_rules.rule(rf"(?:(?<=[0-9)])|(?<=\b[a-ln-z])|(?<=mc))(?:\^(-?[0-9]{{1,3}})|(⁻?[{_RAISED}]+))")
def _power(match: Match) -> str:
    power = unicodedata.normalize("NFKC", match[1] or match[2]).replace("−", "-")
    return {"2": " squared", "3": " cubed"}.get(power, f" to the power of {power}")


@_rules.rule(f"[{_LOWERED}]+")
def _subscript(match: Match) -> str:
    return unicodedata.normalize("NFKC", match[0])


@_rules.rule(
    r"(?<![\w.,])(?<![0-9] )[0-9]{1,3}(?:(?:[ \u202f\u2009][0-9]{3}){2,}|[\u202f\u2009][0-9]{3}| 000)\b"
)
def _spaced_thousands(match: Match) -> str:
    return ",".join(match[0].split())


@_rules.rule(rf"\b({any_of(_CODES)}) ?(?=[0-9])")
def _currency_before(match: Match) -> str:
    return _CODES[match[1]]


@_rules.rule(rf"({NUMBER}(?: [mb]illion)?) ({any_of(_CODES)})\b")
def _currency_after(match: Match) -> str:
    return _CODES[match[2]] + match[1]


_rules.replace(r"\b((?:1[0-9]|20)[0-9]{2}) (?=[$£€]?[0-9])", r"\1, ")
_rules.replace(r"~ ?(?=[$£€]?[0-9])", "about ")
_rules.replace(r"\b([0-9]{1,3}):([0-9]{1,3})[–-]([0-9]{1,3})\b(?!:| ?[aApP]\.?[mM])", r"\1, \2 to \3")
_rules.replace(r"\b([0-9]{1,4}(?:s|st|nd|rd|th| ?[aApP]\.?[mM]\.?)) ?[–-] ?(?=[0-9])", r"\1 to ")
_rules.replace(r"(?<=[0-9])[–-](?=[0-9]{1,2} ?[aApP]\.?[mM]\b)", " to ")
_rules.replace(r"([$£€¥₹][0-9.,]+)/(?=[a-z]{2})", r"\1 per ")
_rules.replace(r"(?<!said )(?<!say )\bno\. ?(?=[0-9])", "number ")


@_rules.rule(r"(?:(?<=[Cc]all )|(?<=[Dd]ial )|(?<=called )|(?<=dialed ))(?:911|999|112)\b(?![,.-]?[0-9])")
@_rules.rule(r"(?<![\w-])(?:\+[0-9]{1,3}[ -]|1-)?(?:\([0-9]{3}\) ?|[0-9]{3}[-.])[0-9]{3}[-.][0-9]{4}\b")
@_rules.rule(r"(?<![\w-])(?:[0-9]{3}-(?!1?[0-9]{2}0\b)[0-9]{4}|97[89](?:-[0-9]+){2,4})(?![\w-])")
def _telephone(match: Match) -> str:
    groups = ", ".join(digits(group) for group in re.findall("[0-9]+", match[0]))
    return f"plus {groups}" if match[0].startswith("+") else groups


@_rules.rule(r"\b([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])\b")
def _iso_date(match: Match) -> str:
    return f"{_MONTHS[int(match[2]) - 1]} {ordinal(int(match[3]))}, {year(int(match[1]))}"


@_rules.rule(r"\b([0-9]{1,2})([/.])([0-9]{1,2})\2([0-9]{4}|(?<=/)[0-9]{2})\b")
def _numeric_date(match: Match) -> str:
    first, second, when = int(match[1]), int(match[3]), _year_or_number(match[4])
    if 1 <= first <= 12 and (12 < second <= 31 or first == second):
        return f"{_MONTHS[first - 1]} {ordinal(second)}, {when}"
    if 12 < first <= 31 and 1 <= second <= 12:
        return f"the {ordinal(first)} of {_MONTHS[second - 1]}, {when}"
    return f"{cardinal(first)}, {cardinal(second)}, {when}"  # Either could be the month.


_rules.replace(rf"\b([0-9]{{1,2}})[–-]([0-9]{{1,2}} (?:{any_of(_MONTHS)})\b)", r"\1th to \2")


@_rules.rule(rf"(?<![\w,.:–-]){_DAY} (?:of )?{_MONTH}(?:\.(?= ?[0-9]))?(?! [0-9]{{1,2}}\b)")
def _day_and_month(match: Match) -> str:
    article = "" if word_before(match).lower() == "the" else "the "
    return f"{article}{ordinal(int(match['day']))} of {_MONTH_NAMES[match['month']]}"


@_rules.rule(rf"\b{_MONTH}\.? (?P<the>the )?{_DAY}(?:[–-](?P<last>[0-9]{{1,2}})\b)?(?![,.:][0-9])")
def _month_and_day(match: Match) -> str:
    is_count = match[0][-1].isdecimal() and _COUNTED.match(text_after(match))
    if is_count and word_before(match).lower() not in ("on", "the", "of"):
        return match[0]  # "In May 5 men came."
    last = f" to {ordinal(int(match['last']))}" if match["last"] else ""
    return f"{_MONTH_NAMES[match['month']]} {match['the'] or ''}{ordinal(int(match['day']))}{last}"


@_rules.rule(rf"\b{_MONTH}\.?(?P<gap>,? )(?P<year>[12][0-9]{{3}})\b(?![–-][0-9])")
def _month_and_year(match: Match) -> str:
    return f"{_MONTH_NAMES[match['month']]}{match['gap']}{year(int(match['year']))}"


_rules.replace(r"(?<=[0-9])[–-](?=[$£€]?[0-9]{1,2}:[0-9]{2}\b|[$£€][0-9])", " to ")


@_rules.rule(r"\b(1[0-2]|0?[1-9])(?:[:.]([0-5][0-9]))? ?([aApP])(?:\. ?[mM]\b\.?|[mM]\b)")
def _time_of_half_day(match: Match) -> str:
    return f"{cardinal(int(match[1]))}{_minutes(match[2])} {match[3].upper()} M{full_stop(match)}"


@_rules.rule(r"(?<![\w:])([01]?[0-9]|2[0-4]):([0-5][0-9])(?::([0-5][0-9]))?\b")
def _time(match: Match) -> str:
    hour = int(match[1])
    on_the_hour = " hundred" if hour > 12 else "" if "clock" in text_after(match)[:9] else " o'clock"
    seconds = f" and {_count(str(int(match[3])), 'second', 'seconds')}" if match[3] else ""
    return cardinal(hour) + (_minutes(match[2]) or on_the_hour) + seconds


def _minutes(written: str | None) -> str:
    value = int(written or 0)
    return f" {'oh ' if value < 10 else ''}{cardinal(value)}" if value else ""


_rules.replace(r"(?<![^\s(\[])[-−](?=[$£€]?\.?[0-9])", "minus ")
_rules.replace(r"(?<![^\s($£€])\.(?=[0-9])", "0.")
_rules.replace(rf"({NUMBER}) ?([€£])(?! ?[0-9])", r"\2\1")
_rules.replace(r"\b([0-9]{1,2})s\.,? ([0-9]{1,2})d\b(?:\.(?= [a-z]|,))?", r"\1 shillings and \2 pence")
_rules.replace(r"\b([2-9]|1[1-9])s\.(?= [a-z]|,)", r"\1 shillings")
_rules.replace(r"\b([2-9]|1[01])d\.(?= (?:a|an|per|each|for)\b)", r"\1 pence")


@_rules.rule(
    rf"(?:\bUS)?([$£€¥₹]) ?({NUMBER})(?:(?:[–-]| to \1)({NUMBER}))?(?: ?({any_of(_SCALES)})\b)?"
    r"(?: (?:dollars|pounds|euros)\b)?"
)
def _money(match: Match) -> str:
    one, many, one_part, many_parts = _CURRENCIES[match[1]]
    amounts = [amount for amount in (match[2], match[3]) if amount]
    if word_before(match).lower() in ("a", "an") and re.match(r" (?!per\b|an?\b)[a-z]", text_after(match)):
        many = one  # "a five dollar bill"
    if match[4] or not any(re.search(r"\.[0-9]{2}$", amount) for amount in amounts):
        scale = f" {_SCALES[match[4]]}" if match[4] else ""
        return f"{' to '.join(map(number, amounts))}{scale} {one if amounts == ['1'] and not scale else many}"
    said = []
    for amount in amounts:
        whole, _, cents = amount.partition(".")
        parts = [_count(whole, one, many)] if whole.strip("0") or not cents.strip("0") else []
        if cents.strip("0"):
            parts.append(_count(cents[:2].ljust(2, "0").lstrip("0") or "0", one_part, many_parts))
        said.append(" and ".join(parts))
    return " to ".join(said)


@_rules.rule(rf"((?:\b[0-9]+[ -]?)??)(\b[0-9]+[/⁄][0-9]+|[{_FRACTIONS}]) ?({any_of(_UNITS)})(?!\w)")
def _unit_of_a_fraction(match: Match) -> str:
    one, _, many = _UNITS[match[3]].partition("/")
    return f"{match[1]}{match[2]} {(many or one + 's') if match[1] else one}"


@_rules.rule(r"(?<![\w/.,])(?:([0-9]{1,6})[ -])?([0-9]{1,3})[/⁄]([0-9]{1,4})(?:ths?)?(?![\w/])")
@_rules.rule(rf"(?:\b([0-9]{{1,6}}) ?)?([{_FRACTIONS}])()")
def _fraction(match: Match) -> str:
    parts = (match[2], match[3]) if match[3] else unicodedata.normalize("NFKC", match[2]).split("⁄")
    top, bottom = map(int, parts)
    whole = f"{number(match[1])} " if match[1] else ""
    if not 0 < top < bottom or (top, bottom) == (9, 11):
        return f"{whole}{cardinal(top)} {cardinal(bottom)}"
    if top > 99 or bottom > 100:
        return f"{whole}{cardinal(top)} over {cardinal(bottom)}"
    words = fraction(top, bottom)
    return f"{whole}and {re.sub('^one (?!e)', 'a ', words)}" if whole else words


@_rules.rule(rf"(?<![\w.,–-])({NUMBER})(?:–|-| – )({NUMBER})(?![0-9]|[–-][0-9]|st\b|nd\b|rd\b|th\b)")
def _range(match: Match) -> str:
    if is_year(match[1]) and (is_year(match[2]) or len(match[2]) <= 2):
        return f"{year(int(match[1]))} to {_year_or_number(match[2])}"
    return f"{match[1]} to {match[2]}"


@_rules.rule(
    rf"({NUMBER})°(?: ?({NUMBER})[′'’])?(?: ?({NUMBER})[″\"”])?(?: ?([NSEW])\b\.?|(?<!°))",
)
def _angle(match: Match) -> str:
    names = ("degree", "minute", "second")
    parts = [
        _count(size, name, name + "s") for size, name in zip(match.groups(), names, strict=False) if size
    ]
    return " ".join([*parts, _COMPASS[match[4]]] if match[4] else parts) + full_stop(match)


_rules.replace(r"\b([0-9])[′'’] ?([0-9]{1,2})[″\"”]", r"\1 foot \2")
_rules.replace(r"(?<=[0-9]) in\.(?= [a-z]|[,;)])", " inches")
_rules.replace(r"(\bft\.? [0-9]{1,2}) in\b", r"\1 inches")
_rules.replace(r"(?<=[0-9]) ?m\b(?= (?:long|wide|high|tall|deep|away|above|below|apart)\b)", " meters")


@_rules.rule(rf"(?<![^\W0-9])({NUMBER})([ -]?)({any_of(_UNITS)})(?!\w)(?:(?<=[a-zCF])\.)?")
def _measure(match: Match) -> str:
    one, _, many = _UNITS[match[3]].partition("/")
    stop = "." if match[0].endswith(".") and re.match(" [A-Z0-9]", text_after(match)) else full_stop(match)
    return _count(match[1], one, one if match[2] == "-" else many or one + "s") + stop


@_rules.rule(r"(?<![\w,])([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12})(?:(?i:st|nd|rd|th)|(?<=[23])d)(ly)?\b")
def _ordinal(match: Match) -> str:
    return ordinal(int(match[1].replace(",", ""))) + (match[2] or "")


@_rules.rule(r"(?:(?<!\w)['’])?\b([0-9]{1,3}0)['’]?s\b")
def _decade(match: Match) -> str:
    return plural(_year_or_number(match[1]))


@_rules.rule(r"(?<![0-9])[0-9]++(?:\.[0-9]++){2,}")
def _version(match: Match) -> str:
    gap = " " if match.string[: match.start()][-1:].isalpha() else ""
    return gap + " point ".join(map(number, match[0].split(".")))


_rules.replace(r"#(?=[0-9])", "number ")
_rules.replace(r"(?<=[0-9]) ?(?:×|x(?= ?[0-9])) ?", " times ")
_rules.replace(r"(?<=[0-9])x\b", " times")
_rules.replace(r"(?<=[0-9]) < (?=[0-9])", " is less than ")
_rules.replace(r"(?<=[0-9]) > (?=[0-9])", " is more than ")
_rules.replace(r"(?<=[0-9]) ?÷ ?", " divided by ")
_rules.replace(r"(?<=[0-9]) ?\+ ?(?=[0-9])", " plus ")
_rules.replace(r"(?<=[0-9])\+", " plus")
_rules.replace(r"(?<=[0-9]) ?−\s?(?=[0-9])", " minus ")
_rules.replace(r"(?<=[0-9]) ?= ?|(?<=\w) = ", " equals ")
_rules.replace(r"(?<=[0-9]):(?=[0-9])", " to ")
_rules.replace(r"(?<=[0-9])/(?=[0-9])", " ")
_rules.replace(r"(?<=[0-9])(?=[^\W0-9_])|(?<=[^\W0-9_])(?=[0-9])", " ")


@_rules.rule(NUMBER)
def _plain(match: Match) -> str:
    counts = _COUNTED.match(text_after(match)) and word_before(match).lower() not in _BEFORE_A_YEAR
    if len(match[0]) > 9 and match[0].isdecimal() and not match[0].endswith("000"):
        return digits(match[0])
    return number(match[0]) if counts else _year_or_number(match[0])
