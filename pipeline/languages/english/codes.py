"""Numbers that name something and count nothing: telephones, accounts, rooms, models."""

from __future__ import annotations

import re

from pipeline.languages.english.context import counts_things
from pipeline.languages.english.numbers import digits, in_pairs, is_year
from pipeline.languages.english.rules import Match, Rules, text_after, text_before

_CUE = re.compile(
    r"(?i)\b(?:call(?:ed)?(?: (?:me|us) (?:at|on))?|dial(?:l?ed)?|(?:tele)?phone|tel|fax|ext|extension|"
    r"pin|otp|isbn|zip|(?:zip|post|postal|area|pass|access|security) ?code|ending in|"
    r"(?:account|serial|card|phone|order|tracking|badge) (?:number|no))\.?(?: is| was|:)? #?$"
)
_OF_A_RANGE = re.compile(r"(?i)(?:\(|\b(?:from|between|years|pages|pp|c|ca|A\.?D|about|some)\.? ?)$")
_WHOLE_NUMBERS = [
    r"\+(?=(?:[ ().-]{0,2}[0-9]){8})[0-9]{1,15}(?:[ .-]?\([0-9]{1,4}\)[ .-]?[0-9]+|[ .-][0-9]+){0,6}",
    r"(?:1[ -]?)?\([0-9]{3}\)[ -]?[0-9]{3}[ .-][0-9]{4}",
    r"(?:1[ .])?[0-9]{3}[ .][0-9]{3}[ .-][0-9]{4}",
    r"(?:\(0[0-9]{1,4}\)|0[0-9]{1,4})(?:[ -][0-9]{3,4}[ -]?[0-9]{3,4})",
    r"[0-9]{4}(?: [0-9]{4}){3}(?<! 1[0-9]{3})(?<! 20[0-9]{2})",
]

RULES = Rules()


def _in_groups(match: Match) -> str:
    groups = ", ".join(digits(group) for group in re.findall("[0-9]+", match[0]))
    return f"plus {groups}" if match[0].startswith("+") else groups


@RULES.rule(r"(?<![\w,.-])[0-9]++(?:-[0-9]++){2,}(?![\w-])")
@RULES.rule(rf"(?<![\w,.-])(?:{'|'.join(_WHOLE_NUMBERS)})(?:-[0-9]+)*(?!\w)")
def _long_number(match: Match) -> str:
    """Not a formation, a person's measurements or a list of years: 4-4-2, 36-24-36, 1914-15-16."""
    groups = re.findall("[0-9]+", match[0])
    is_list = all(len(group) < 3 or is_year(group) for group in groups) and match[0][0] != "+"
    return match[0] if is_list else _in_groups(match)


@RULES.rule(r"\b(?:(1)-)?(8[0-9]{2}|900)-(?=[A-Z]{2}|[0-9]{1,3}-[A-Z]{2})([0-9A-Z-]*[A-Z])\b")
def _telephone_with_words(match: Match) -> str:
    if not match[1] and len(match[3].replace("-", "")) < 7:
        return match[0]
    area = in_pairs(match[2]) if match[2].endswith("00") else digits(match[2])
    words = re.sub("[0-9]+", lambda part: f" {digits(part[0])} ", match[3].replace("-", " "))
    return f"{'one, ' if match[1] else ''}{area}, {words}"


@RULES.rule(r"(?<![\w.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![\w]|\.[0-9])")
def _network_address(match: Match) -> str:
    parts = match[0].split(".")
    return " dot ".join(map(digits, parts)) if len(parts[0]) > 1 else match[0]


@RULES.rule(r"(?<![\w,.-])(?:[0-9]{3}-|555 )[0-9]{4}(?![\w-])")
def _local_telephone(match: Match) -> str:
    is_range = re.fullmatch("1?[0-9]{2}0|[0-9]{2}00", match[0][4:]) or _OF_A_RANGE.search(text_before(match))
    is_sure = match[0][4] == "0" or match[0].startswith("555") or _CUE.search(text_before(match))
    return _in_groups(match) if is_sure or not is_range else match[0]


@RULES.rule(r"(?<![\w,.$£€-])[0-9]{3,}+(?:[ -][0-9]{2,}+)*(?![\w%]|[,.:][0-9])")
def _after_a_cue(match: Match) -> str:
    cue = _CUE.search(text_before(match))
    if not cue or counts_things(match) or (is_year(match[0]) and cue[0].lower().startswith(("call", "end"))):
        return match[0]
    return _in_groups(match)


# A calibre has no spoken point.
RULES.replace(r"\b([Aa]|[Tt]he|his|her|my|Colt) \.(22|32|38|44|45)\b(?!%)", r"\1 \2")
RULES.replace(r"\b([Aa]|[Tt]he|his|her|my) \.303\b(?!%)", r"\1 three oh three")
RULES.replace(r"(?<![$£€])\b401(?: ?\([kK]\)|-?[kK](?=s?\b))", "four oh one K")


@RULES.rule(
    r"\b((?i:room|flight|suite|apartment|apt\.|highway|route|interstate)|Boeing) ([0-9]{3,4})\b(?![,.][0-9])"
)
def _room(match: Match) -> str:
    return match[0] if match[1].islower() and counts_things(match) else f"{match[1]} {in_pairs(match[2])}"


@RULES.rule(r"(?<=[A-Za-z])(?<![0-9]x)(?<!\bL)(?:[0-9]{3,}+|0[0-9])(?![,.:][0-9])")
def _model(match: Match) -> str:
    is_code = len(match[0]) == 4 and not is_year(match[0]) and not match[0].endswith("00")
    gap = " " * text_after(match)[:1].isalpha()
    return f" {digits(match[0]) if is_code else in_pairs(match[0])}{gap}"
