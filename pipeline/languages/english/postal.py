"""Postal addresses: houses, streets, states and postcodes."""

from __future__ import annotations

import re

from pipeline.languages.english.context import counts_things
from pipeline.languages.english.numbers import digits, in_pairs
from pipeline.languages.english.rules import Match, Rules, any_of, full_stop, pairs

_STATES = pairs(
    "AL=Alabama, AK=Alaska, AZ=Arizona, AR=Arkansas, CA=California, CO=Colorado, CT=Connecticut, DE=Delaware,"
    "DC=D C, FL=Florida, GA=Georgia, HI=Hawaii, ID=Idaho, IL=Illinois, IN=Indiana, IA=Iowa, KS=Kansas,"
    "KY=Kentucky, LA=Louisiana, ME=Maine, MD=Maryland, MA=Massachusetts, MI=Michigan, MN=Minnesota,"
    "MS=Mississippi, MO=Missouri, MT=Montana, NE=Nebraska, NV=Nevada, NH=New Hampshire, NJ=New Jersey,"
    "NM=New Mexico, NY=New York, NC=North Carolina, ND=North Dakota, OH=Ohio, OK=Oklahoma, OR=Oregon,"
    "PA=Pennsylvania, RI=Rhode Island, SC=South Carolina, SD=South Dakota, TN=Tennessee, TX=Texas, UT=Utah,"
    "VT=Vermont, VA=Virginia, WA=Washington, WV=West Virginia, WI=Wisconsin, WY=Wyoming, PR=Puerto Rico"
)
# The others are also words, degrees or other places, and are states only before a ZIP code.
_SURE_STATES = "AK|AZ|CA|FL|IA|IL|KS|KY|MN|NC|NH|NJ|NM|NV|NY|TN|TX|VT|WI|WV|WY"
_STREETS = pairs(
    "St=Street, Ave=Avenue, Av=Avenue, Rd=Road, Blvd=Boulevard, Dr=Drive, Ln=Lane, Ct=Court, Pl=Place,"
    "Sq=Square, Hwy=Highway, Pkwy=Parkway, Expy=Expressway, Fwy=Freeway, Ter=Terrace, Cir=Circle,"
    "Cres=Crescent"
)
_QUARTERS = pairs("N=North, S=South, E=East, W=West, NE=Northeast, NW=Northwest, SE=Southeast, SW=Southwest")

RULES = Rules()


@RULES.rule(
    rf"(?<![\w,.:$£€–-])(?P<house>[0-9]{{1,5}})(?P<flat>[A-Za-z]?) (?:(?P<quarter>{any_of(_QUARTERS)})\.? )?"
    r"(?P<name>(?:(?:[A-Z][a-z'’]+|[0-9]{1,3}(?:st|nd|rd|th)) ){1,3})"
    rf"(?:(?P<short>(?i:{any_of(_STREETS)}))\b(?!\.? [A-Z][a-z]+\b(?<! It)(?<! He)(?<! She)(?<! The))\.?"
    rf"|(?P<long>{any_of({*_STREETS.values(), 'Way'})})\b)"
)
def _street(match: Match) -> str:
    if counts_things(match):
        return match[0]  # "250 Wall Street bankers"
    street = match["long"] or _STREETS[match["short"].title()] + full_stop(match)
    parts = [in_pairs(match["house"]), match["flat"], _QUARTERS.get(match["quarter"]), match["name"] + street]
    return " ".join(filter(None, parts))


@RULES.rule(
    rf"\b({any_of([*_STATES, *_STATES.values()])}|D\.C\.)(,? )([0-9]{{5}})(?:-([0-9]{{4}}))?\b(?![,.][0-9])"
)
def _zip_code(match: Match) -> str:
    after_a_town = re.search(r"(?:[a-z],?|[A-Z],) $", match.string[: match.start()][-3:])
    if counts_things(match) or not (after_a_town or match[1] not in ("IN", "OR", "ID", "ME", "OK")):
        return match[0]
    code = ", ".join(digits(part) for part in (match[3], match[4]) if part)
    return f"{_STATES.get(match[1], match[1])}{match[2]}{code}"


@RULES.rule(r"\b([A-Z]{1,2})([0-9]{1,2})([A-Z]?) ([0-9])([A-Z]{2}|[A-Z][0-9])\b(?<![AP]M)")
def _british_or_canadian_code(match: Match) -> str:
    return f"{' '.join([*match[1], match[2], *match[3]])}, {' '.join([match[4], *match[5]])}"


_AFTER_A_TOWN = re.compile(rf", (?<=[a-z], )({_SURE_STATES})\b(?![-&]|,? (?:and |or )?[A-Z]{{2}}\b)")


def say_states(text: str) -> str:
    return _AFTER_A_TOWN.sub(lambda match: f", {_STATES[match[1]]}", text)
