"""Numbers with a colon: times of day, durations, verses and ratios."""

from __future__ import annotations

import re

from pipeline.languages.english.numbers import cardinal, count, ordinal, short_year
from pipeline.languages.english.rules import Match, Rules, full_stop, text_after, text_before, word_before

_SCRIPTURE = (
    "Gen(?:esis)?|Ex(?:od(?:us)?)?|Lev(?:iticus)?|Num(?:bers)?|Deut(?:eronomy)?|Joshua|Judges|Ruth|Sam(?:uel)?|"
    "Kings|Chron(?:icles)?|Ezra|Nehemiah|Esther|Job|Ps(?:alms?)?|Prov(?:erbs)?|Eccl(?:esiastes)?|Solomon|Songs|"
    "Isa(?:iah)?|Jer(?:emiah)?|Lamentations|Ezek(?:iel)?|Daniel|Hosea|Joel|Amos|Jonah|Micah|Nahum|Habakkuk|"
    "Zephaniah|Haggai|Zechariah|Malachi|Matt(?:hew)?|Mark|Luke|John|Acts|Rom(?:ans)?|Cor(?:inthians)?|"
    "Gal(?:atians)?|Eph(?:esians)?|Phil(?:ippians)?|Col(?:ossians)?|Thess(?:alonians)?|Tim(?:othy)?|Titus|"
    "Heb(?:rews)?|James|Peter|Jude|Rev(?:elation)?|Surah?|Qur['’]?an|Koran|Gita"
)
_HALF = r"[aApP](?:\. ?[mM]\b\.?|[mM]\b)"
_ZONES = "[ECMP][SD]?T|GMT|UTC|BST|CES?T|IST|JST|AE[SD]T"
_SMALL_ZONE = r" ?[ecmp]\.?[sd]\.?t\b"
_OF_A_RATIO = re.compile(r"(?i)\b(?:ratio|scale|odds|diluted?|margin)\b")

RULES = Rules()
RULES.replace(r"\b([0-9]{1,2})h([0-5][0-9])\b", r"\1:\2")
RULES.replace(rf"(?<=[0-9])(?=(?:{_ZONES})\b)", " ")


@RULES.rule(rf"\b([123]) (?=(?:{_SCRIPTURE})\.? [0-9]{{1,3}}:[0-9])")
def _numbered_book(match: Match) -> str:
    return f"{ordinal(int(match[1])).capitalize()} "


@RULES.rule(rf"\b((?:{_SCRIPTURE})\.? [0-9]{{1,3}}):(?!0)([0-9]{{1,3}})\b(?! ?{_HALF})")
def _verse(match: Match) -> str:
    return f"{match[1]}, {match[2]}"


RULES.replace(rf"\b([0-9]{{1,3}}):([0-9]{{1,3}})[–-]([0-9]{{1,3}})\b(?!:| ?{_HALF})", r"\1, \2 to \3")
RULES.replace(rf"\b([0-9]{{1,2}} ?{_HALF}) ?[–-] ?(?=[0-9])", r"\1 to ")
RULES.replace(
    rf"(?<=[0-9])(?:[–-]| [–-] )(?=[0-9]{{1,2}}(?::[0-9]{{2}}\b|(?:\.[0-9]{{2}})? ?{_HALF}))", " to "
)


@RULES.rule(r"(?<![\w:])([0-9]{1,3}):([0-9]{2})\b(?![:,.][0-9])")
def _ratio_like_a_time(match: Match) -> str:
    is_ratio = _OF_A_RATIO.search(text_before(match)[-18:]) or _OF_A_RATIO.match(text_after(match)[1:])
    return f"{match[1]} to {match[2]}" if is_ratio and word_before(match) != "at" else match[0]


@RULES.rule(rf"\b(1[0-2]|0?[1-9])(?:[:.]([0-5][0-9])(?::([0-5][0-9]))?)? ?({_HALF})({_SMALL_ZONE})?")
def _time_of_half_day(match: Match) -> str:
    zone = f" {match[5].replace('.', '').strip().upper()}" if match[5] else ""
    time = cardinal(int(match[1])) + _minutes(match[2]) + _seconds(match[3])
    return f"{time} {match[4][0].upper()} M{zone}{full_stop(match)}"


@RULES.rule(r"(?<![\w:])([0-9]{1,3}):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)\b")
def _duration(match: Match) -> str:
    if int(match[1]) < 24 and word_before(match).lower() in ("at", "until", "till", "since", "by"):
        return match[0]
    sizes = (re.sub("^0+(?=[0-9])", "", size) for size in match.groups())
    names = ("hour", "minute", "second")
    parts = [count(size, name, name + "s") for size, name in zip(sizes, names, strict=True) if size != "0"]
    return " and ".join(filter(None, [" ".join(parts[:-1]), *parts[-1:]])) or "zero hours"


@RULES.rule(r"(?<![\w:])([01]?[0-9]|2[0-4]):([0-5][0-9])(?::([0-5][0-9]))?(?:h\b|(?![0-9]|,[0-9]{3}))")
def _time(match: Match) -> str:
    hour, after = int(match[1]), text_after(match)
    on_the_hour = " hundred" if not 0 < hour <= 12 else "" if "clock" in after[:9] else " o'clock"
    return (
        cardinal(hour) + (_minutes(match[2]) or on_the_hour) + _seconds(match[3]) + " " * after[:1].isalpha()
    )


@RULES.rule(r"(?:\b(?=0)|(?<=\b[Aa]t )|(?<=\b[Bb]y ))([01][0-9]|2[0-3])([0-5][0-9]) ?(?:hours|hrs|h)\b")
def _military_time(match: Match) -> str:
    return f"{short_year(match[1])}{_minutes(match[2]) or ' hundred'} hours"


@RULES.rule(r"(?<![\w:])([0-9]{2}):([0-9]{2})\b(?![:,][0-9])")
def _pair(match: Match) -> str:
    """Minutes and seconds, or shares: both are said without "to"."""
    return f"{cardinal(int(match[1]))} {short_year(match[2])}"


RULES.replace(r"(?<=[0-9]):(?=[0-9])", " to ")


def _minutes(written: str | None) -> str:
    return f" {short_year(written)}" if written and int(written) else ""


def _seconds(written: str | None) -> str:
    return f" and {count(written.lstrip('0'), 'second', 'seconds')}" if written and int(written) else ""
