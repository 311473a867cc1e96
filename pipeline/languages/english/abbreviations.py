"""Abbreviations and signs."""

from __future__ import annotations

import re

from pipeline.languages.english import money
from pipeline.languages.english.numbers import forms
from pipeline.languages.english.rules import (
    STAND_INS,
    Match,
    Rules,
    any_of,
    full_stop,
    pairs,
    text_after,
    word_before,
)

_TITLES = pairs(
    "Mr=Mister, Mrs=Missus, Ms=Miz, Messrs=Messieurs, Mme=Madame, Mlle=Mademoiselle, Prof=Professor,"
    "Capt=Captain, Lt=Lieutenant, Lieut=Lieutenant, Sgt=Sergeant, Cpl=Corporal, Cmdr=Commander, Mt=Mount"
)
# Without a full stop, these are words or names.
_DOTTED_TITLES = pairs(
    "Rev=Reverend, Hon=Honorable, Gen=General, Col=Colonel, Maj=Major, Adm=Admiral, Gov=Governor,"
    "Sen=Senator, Rep=Representative, Pres=President, Fr=Father, Ft=Fort, Supt=Superintendent,"
    "Insp=Inspector, Wm=William, Chas=Charles, Thos=Thomas, Geo=George"
)
_ANYWHERE = pairs(
    "Jr=Junior, Sr=Senior, Esq=Esquire, Ave=Avenue, Blvd=Boulevard, Rd=Road, Co=Company, Corp=Corporation,"
    "Inc=Incorporated, Ltd=Limited, Bros=Brothers, Dept=Department, dept=department, Univ=University,"
    "Mts=Mountains, etc=et cetera, Etc=Et cetera, &c=et cetera, vs=versus, viz=namely, cf=compare,"
    "Cf=Compare, approx=approximately, e.g=for example, E.g=For example, i.e=that is, I.e=That is,"
    "et al=and others, inst=instant, govt=government, Ph.D=P H D, a.m=A M, p.m=P M, cent=cent"
)
_BEFORE_A_NUMBER = pairs(
    "No=Number, Nos=Numbers, nos=numbers, p=page, pp=pages, Vol=Volume, vol=volume, vols=volumes,"
    "Ch=Chapter, ch=chapter, Chap=Chapter, chap=chapter, CHAP=Chapter, Fig=Figure, fig=figure, Sec=Section,"
    "Art=Article, Op=Opus, c=circa, ca=circa, Apt=Apartment, Eq=Equation"
)
# Numbers are words by the time that these rules run.
_A_NUMBER = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|"
    r"(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b"
)
_NAME_FOLLOWS = re.compile(
    r" (?!(?:The|He|She|It|We|They|I|You|But|And|Then|There|This|In|On|At|A)\b(?!\.))"
    rf"[A-ZÀ-Þ{STAND_INS}]"
)
_NOT_A_STREET = {"in", "at", "to", "from", "of", "on", "the", "near", "and", "but", "when", "then", "dear"}

_COMPASS = pairs("N=north, S=south, E=east, W=west")
_SIGNS = pairs(
    "±=plus or minus, ≈=about, ≤=at most, ≥=at least, →=to, ¶=paragraph,"
    "≠=does not equal, √=the square root of, ∞=infinity, ÷=divided by"
)

# Most sentences have no abbreviation, and looking their words up is quicker than trying each rule.
_STEMS = {
    written.partition(".")[0].lower().encode()
    for written in (*_TITLES, *_DOTTED_TITLES, *_ANYWHERE, *_BEFORE_A_NUMBER, "Dr", "St", "v")
} - {b"a", b"i", b"no"}
_ONLY_LETTERS = bytes(code if chr(code).islower() else ord(" ") for code in range(256))
_INNER_DOT = re.compile(r"\.(?=[\w,]| [a-z])")
_SIGN = re.compile(rf"[&§©®™%/@+#{''.join([*_SIGNS, *money.SIGNS])}]")

_rules = Rules()


def say_abbreviations(text: str) -> str:
    stems = text.lower().encode("ascii", "replace").translate(_ONLY_LETTERS).split()
    if _STEMS.isdisjoint(stems) and not _INNER_DOT.search(text) and not _SIGN.search(text):
        return text
    return _rules.apply(text)


def _with_capitals(table: dict[str, str]) -> dict[str, str]:
    return table | {written.upper(): spoken for written, spoken in table.items()}


@_rules.rule(rf"\b({any_of(_with_capitals(_TITLES | _DOTTED_TITLES))})\b(\.?)")
def _title(match: Match) -> str:
    written, after = match[1].capitalize(), text_after(match)
    if written in ("Mr", "Mrs") and (match[2] or match[1].istitle() or re.match(" [A-Z]{2}", after)):
        return _TITLES[written] + ("" if after[:1] == " " else full_stop(match) or " " * after[:1].isalpha())
    is_title = match[2] or (written in _TITLES and match[1].istitle())
    if is_title and _NAME_FOLLOWS.match(after) and match[0] != "MS.":
        return (_TITLES | _DOTTED_TITLES)[written]
    return match[0]


@_rules.rule(r"\b(?:(Dr|St)\b\.?|(DR|ST)\.)")
def _title_or_street(match: Match) -> str:
    title, street = ("Doctor", "Drive") if match[0][0] == "D" else ("Saint", "Street")
    before = word_before(match)
    after_a_name = before.endswith(("th", "first", "second", "third")) and before != "with"
    after_a_name |= before.isalpha() and before[0].isupper() and before.lower() not in _NOT_A_STREET
    after_a_name |= before.endswith(("'s", "’s")) and before[0].isupper()
    if _NAME_FOLLOWS.match(text_after(match)):
        return title
    if text_after(match)[:1].isalpha():
        return title + " "
    # `Dr.` means Drive only after a name, and not in: "Dr. No", "Ask Dr. Who".
    opens = not match.string[: match.start()].rstrip().removesuffix(before).rstrip(" “\"‘'")[-1:].strip(".!?")
    if re.match(" [A-Z]", text_after(match)) and (opens or not after_a_name):
        return title
    return (street if after_a_name else title) + full_stop(match)


@_rules.rule(rf"(?<![\w.])({any_of(_ANYWHERE)})(?:\.|(?<=etc)\b|(?<= vs)\b|(?<=[JS]r)\b|(?<=Ltd)\b)")
def _anywhere(match: Match) -> str:
    leads_on = match[1].lower() in ("vs", "viz", "cf", "e.g", "i.e")
    return _ANYWHERE[match[1]] + ("" if leads_on else full_stop(match))


@_rules.rule(rf"(?<![\w.'’])({any_of(_BEFORE_A_NUMBER)})\. ?(?={_A_NUMBER})")
def _before_a_number(match: Match) -> str:
    return _BEFORE_A_NUMBER[match[1]] + " "


@_rules.rule(r"(?<![\w.])(?:([NSEW])\.)?([NS])\.([EW])\.(?!\w| [A-Z][a-z]+,)")
def _compass_point(match: Match) -> str:
    if _NAME_FOLLOWS.match(text_after(match)) and word_before(match).lower() not in ("the", "in", "of"):
        return match[0]  # "S.E. Hinton"
    first = f"{_COMPASS[match[1]]}-" if match[1] else ""
    return first + _COMPASS[match[2]] + _COMPASS[match[3]] + full_stop(match)


@_rules.rule(r"(?<=[a-z,] )([NSEW])\.(?= (?:by|of)\b)")
def _direction(match: Match) -> str:
    return (
        match[0]
        if word_before(match).istitle() and match.string[match.start() - 2] != ","
        else _COMPASS[match[1]]
    )


@_rules.rule(r"(?<![\w.])(?:[A-Z]\.)+[A-Z](?:\.(?!\w)|(?![\w.'’]))")
def _initials(match: Match) -> str:
    return " ".join(match[0].replace(".", "")) + full_stop(match)


_rules.replace(r"(?<=[A-Z][a-z]{2}) v\. (?=[A-Z])|(?<=[a-z]{3}) v\. (?=[A-Z])", " versus ")


@_rules.rule(r"\b([A-Z]{1,3})&([A-Z]{1,2})\b")
def _letters_and_letters(match: Match) -> str:
    return f"{' '.join(match[1])} and {' '.join(match[2])}"


@_rules.rule(f"[{''.join(_SIGNS)}]")
def _sign(match: Match) -> str:
    return f" {_SIGNS[match[0]]} "


@_rules.rule(rf"(?<![^\s(]){money.SIGN}(?=[\s.,;)]|$)")
def _currency(match: Match) -> str:
    return forms(money.SIGNS[match[0]])[0]


_rules.replace(r"\bw/o\b", "without")
_rules.replace(r"\bw/(?= )", "with")
_rules.replace(r"\band/or\b", "and or")
_rules.replace(r"\bc/o\b", "care of")
_rules.replace(r"\b((?i:s?he|hi[ms]|her|yes))/(s?he|hi[ms]|hers?|no)\b", r"\1 or \2")
_rules.replace(r"(?<=[a-z]{2})/(?=[a-z]{2})", " slash ")
_rules.replace(r"(?<![^\w\s(])@ ?(?=\w)", " at ")
_rules.replace(r"(?<=\b[A-G])#(?![\w#])", " sharp")
_rules.replace(r"(?<![^\s(])#(?=[A-Za-z]{2}\w*+(?!#))", "hashtag ")
_rules.replace(r"(?<=\w)\+\+(?!\+)", " plus plus")
_rules.replace(r"(?<=\w) \+ (?=\w)|(?<=\w)\+(?=\w)", " plus ")
_rules.replace(r"(?<=\w)\+(?![\w+-])", " plus")
_rules.replace(r" ?& ?", " and ")
_rules.replace(r"§§ ?", "sections ")
_rules.replace(r"§ ?", "section ")
_rules.replace(r"(?:(?<=[Cc]opyright) ©|(?<=\w)[®™])", "")
_rules.replace(r"© ?", "copyright ")
_rules.replace(r"(?<=\w) ?%", " percent")
