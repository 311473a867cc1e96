"""Numbers with units."""

from __future__ import annotations

import re

from pipeline.languages.english.characters import FRACTIONS, RAISED
from pipeline.languages.english.context import counts_things, describes_a_noun
from pipeline.languages.english.money import SIGN
from pipeline.languages.english.numbers import NUMBER, count, forms, number
from pipeline.languages.english.rules import Match, Rules, any_of, full_stop, pairs, text_after, word_before

_LENGTHS = pairs(
    "km=kilometer, KM=kilometer, Km=kilometer, m=meter, cm=centimeter, mm=millimeter, µm=micrometer,"
    "nm=nanometer, ft=foot/feet, yd=yard, yds=yard, mi=mile"
)
_UNITS = _LENGTHS | pairs(
    "kg=kilogram, KG=kilogram, Kg=kilogram, kgs=kilogram, mg=milligram, µg=microgram, mcg=microgram, g=gram,"
    "ml=milliliter, mL=milliliter, cl=centiliter, dL=deciliter, lb=pound, lbs=pound, oz=ounce, gal=gallon,"
    "fl oz=fluid ounce, fl. oz=fluid ounce, qt=quart, tsp=teaspoon, tbsp=tablespoon, cc=C C/C C, ha=hectare,"
    "cwt=hundredweight/hundredweight, mph=mile per hour/miles per hour, mpg=mile per gallon/miles per gallon,"
    "kph=kilometer per hour/kilometers per hour, rpm=R P M/R P M, bpm=beat per minute/beats per minute,"
    "psi=P S I/P S I, ppm=part per million/parts per million, hp=horsepower/horsepower, kcal=kilocalorie,"
    "h=hour, hr=hour, hrs=hour, min=minute, mins=minute, sec=second, secs=second, ms=millisecond,"
    "µs=microsecond, ns=nanosecond, yr=year, yrs=year, wk=week, wks=week, mo=month, mos=month,"
    "Hz=hertz/hertz, kHz=kilohertz/kilohertz, MHz=megahertz/megahertz, GHz=gigahertz/gigahertz,"
    "kB=kilobyte, KB=kilobyte, MB=megabyte, GB=gigabyte, TB=terabyte, kW=kilowatt, MW=megawatt, GW=gigawatt,"
    "kWh=kilowatt hour, MWh=megawatt hour, mAh=milliamp hour, mA=milliamp, kV=kilovolt, mV=millivolt, Ω=ohm,"
    "kJ=kilojoule, kPa=kilopascal, hPa=hectopascal, mmHg=millimeter of mercury/millimeters of mercury,"
    "dB=decibel, ¢=cent, %=percent/percent, ‰=per thousand/per thousand, °=degree,"
    "°C=degree Celsius/degrees Celsius, °F=degree Fahrenheit/degrees Fahrenheit,"
    "° C=degree Celsius/degrees Celsius, ° F=degree Fahrenheit/degrees Fahrenheit"
)
_UNITS |= {
    f"{written}bps": f"{size}bit per second/{size}bits per second"
    for letter, size in pairs("k=kilo, m=mega, g=giga").items()
    for written in (letter, letter.upper())
}
_POWERS = {
    "square": ("{}²", "{}2", "{}^2", "sq {}", "sq. {}", "sq.{}", "square {}"),
    "cubic": ("{}³", "{}3", "{}^3", "cu {}", "cu. {}", "cubic {}"),
}
_UNITS |= {
    spelling.format(written): "/".join(f"{power} {form}" for form in forms(name))
    for power, spellings in _POWERS.items()
    for spelling in spellings
    for written, name in (_LENGTHS | {"in": "inch/inches"}).items()
}
_UNITS["sq. m"] = "square mile"  # As older books have it; the metric unit takes no stop.
_PER = _UNITS | pairs("s=second, d=day, L=liter, l=liter, s²=second squared, s2=second squared, pp=person")
_PER |= {
    word: word for word in ("second", "minute", "hour", "day", "night", "week", "month", "year", "person")
}
# These letters also number seats, flats and models, so they are units only before certain words.
_LETTERS = {
    "V": ("volt", "battery|batteries|supply|outlet|socket|AC|DC|power|motor|system"),
    "W": ("watt", "bulbs?|lamp|light|charger|motor|heater|of|amplifier|speakers?|panels?"),
    "L": ("liter", "of|bottles?|engine|tank|jug|pot"),
    "l": ("liter", "of|bottles?|engine|tank|jug|pot"),
    "in": ("inch/inches", "long|wide|high|tall|deep|thick"),
}
_SCALES = pairs("k=thousand, K=thousand, m=million, M=million, mn=million, B=billion, bn=billion")
_BY_THE_MILLION = re.compile(
    r" (?:people|men|women|children|users|viewers|readers|visitors|customers|subscribers|followers|"
    r"views|copies|votes|voters|jobs|homes|years|dollars|pounds|euros|tons|tonnes|barrels|units|shares|"
    r"downloads|residents)\b"
)
_COMPASS = pairs("N=north, S=south, E=east, W=west")
_GOES_ON = re.compile(r" [a-z]| [NSEW]\b|[,;)]")
_IMPERIAL = re.compile(r"\b(?:ft|yds?|feet|mile|acre)")
_UNIT = rf"(?:{any_of(_UNITS)})(?![\w²³]|['’]\w)"

RULES = Rules()
RATES = Rules()
"""For `$5/kg`: these run before the amount is in words."""


@RATES.rule(rf"([0-9](?:[kKM]| ?{_UNIT}| [mb]illion| ?{SIGN})?)((?: ?/ ?(?:{any_of(_PER)})(?![\w²³-]))+)")
def _per(match: Match) -> str:
    return " per ".join([match[1], *(forms(_PER[unit.strip()])[0] for unit in match[2].split("/")[1:])])


RULES.replace(r"\b([0-9]{1,2} ?h) ?([0-9]{1,2}) ?m(?:in)?\b", r"\1 \2 min")
RULES.replace(r"\b([0-9]{1,2}) ?m(?:in)? ?([0-9]{1,2}) ?s\b", r"\1 min \2 sec")
RULES.replace(rf"(?<=[{RAISED}]) m\b", " meters")
RULES.replace(r"(?<=[0-9]) st\b(?:\.(?= [0-9a-z]))?(?<![02-9]1 st)(?<!\b1 st)", " stone")
RULES.replace(r"(?<=[0-9])m(?= ago\b)", " min")
RULES.replace(r"(?<![\w.])([0-9]+\.[0-9]+) ?s\b", r"\1 sec")
RULES.replace(r"\b([0-9])[′'’] ?([0-9]{1,2})(?:[″\"”]|''|\b)", r"\1 foot \2")
RULES.replace(r"(?<=[0-9]) ?ft\.? ?([0-9]{1,2}) ?in\b", r" ft \1in")


@RULES.rule(rf"(?<![\w.,])({NUMBER})({any_of(_SCALES)}| bn)\b(?!-)")
def _scale(match: Match) -> str:
    letter, after = match[2].strip(), text_after(match)
    is_named = word_before(match).lower() in ("a", "an", "the", "my", "his", "her", "first")  # "a 5k run"
    is_sure = letter in ("bn", "mn") or _BY_THE_MILLION.match(after) or (letter == "k" and not is_named)
    is_likely = (
        letter in "KM" and counts_things(match) and not is_named and match[0] not in ("4K", "8K", "3M")
    )
    return f"{number(match[1])} {_SCALES[letter]}" if is_sure or is_likely else match[0]


@RULES.rule(rf"({NUMBER})°(?: ?({NUMBER})[′'’])?(?: ?({NUMBER})[″\"”])?(?: ?([NSEW])\b\.?|(?<!°))")
def _angle(match: Match) -> str:
    names = ("degree", "minute", "second")
    parts = [count(size, name, name + "s") for size, name in zip(match.groups(), names, strict=False) if size]
    return " ".join([*parts, _COMPASS[match[4]]] if match[4] else parts) + full_stop(match)


@RULES.rule(rf"(?<![\w/.,])((?:[0-9]+[ -]?)??)((?<![0-9])[0-9]+[/⁄][0-9]+|[{FRACTIONS}]) ?({_UNIT})")
def _of_a_fraction(match: Match) -> str:
    if match[3] == "m" and _may_be_miles(match):
        return match[0]
    one, many = forms(_UNITS[match[3]])
    return f"{match[1]}{match[2]} {many if match[1] and not describes_a_noun(match) else one}"


@RULES.rule(
    rf"(?<![\w.,/⁄])(?P<sizes>(?:{NUMBER}(?:[–-]| to | by )){{0,2}}{NUMBER}(?: (?:thousand|[mb]illion))?)"
    rf"(?P<gap>[ -]?)(?:(?P<unit>{_UNIT})(?:(?<=[a-zCF])\.)?"
    rf"|(?P<letter>{any_of(_LETTERS)})\b(?:(?<=in)\.)?|(?P<prime>[′″\"]))"
)
def _measure(match: Match) -> str:
    name, after = _name_of_unit(match), text_after(match)
    if not name:
        return match[0]
    one, many = forms(name)
    is_one = match["sizes"] == "1" or match["gap"] == "-" or describes_a_noun(match)
    sizes = re.sub(NUMBER, lambda size: number(size[0]), re.sub("[–-]", " to ", match["sizes"]))
    stop = "." if match[0].endswith(".") and re.match(" [A-Z0-9]", after) else full_stop(match)
    return f"{sizes} {one if is_one else many}{stop}"


def _name_of_unit(match: Match) -> str | None:
    after, is_dotted = text_after(match), match[0].endswith(".")
    if match["prime"]:
        is_quote = match["prime"] == '"' and word_before(match).lower() not in ("a", "an")
        return None if match["gap"] or is_quote else "foot/feet" if match["prime"] == "′" else "inch/inches"
    if match["letter"]:
        name, nouns = _LETTERS[match["letter"]]
        is_inch = match["letter"] == "in" and (
            not match["gap"] or (is_dotted and re.match(" [a-z]|[,;)]", after))
        )
        return name if is_inch or re.match(rf" (?:{nouns})\b", after) else None
    return None if match["unit"] == "m" and _may_be_miles(match) else _UNITS[match["unit"]]


def _may_be_miles(match: Match) -> bool:
    """In older books `m.` is a mile. They keep its stop inside a sentence, and measure in feet."""
    stop = match.end() - match[0].endswith(".")
    if not match.string.startswith(" m.", stop - 2):
        return False
    return bool(_GOES_ON.match(match.string, stop + 1) or _IMPERIAL.search(match.string))
