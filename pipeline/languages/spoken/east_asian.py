"""What Chinese, Japanese and Korean share: a decimal point, counting in ten thousands, and no endings."""

from __future__ import annotations

import re
import unicodedata
from typing import ClassVar

from pipeline.languages.roman import ROMAN, roman_value
from pipeline.languages.spoken import cldr
from pipeline.languages.spoken.reader import (
    DATE_END,
    DAY,
    MONTH,
    MOST_DIGITS,
    VULGAR,
    Match,
    Place,
    Reader,
    Rule,
    as_written,
)

NUMBER = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,8}(?![0-9])|[0-9]++)(?:\.[0-9]++)?+"
_WIDE = re.compile(
    rf"[０-９]++(?:[．：／][０-９]++|，[０-９]{{3}}(?![０-９]))*+|(?<=[0-9０-９])％|[{VULGAR}Ⅰ-Ⅻ]"
)

_ROOT = re.compile(r"(?P<sign>(?<![0-9])[-−])?√(?P<top>[0-9]++)(?:/(?P<bottom>[0-9]++))?")

_MIXED = re.compile(r"(?<![0-9A-Za-z/.-])([0-9]{1,2}) (?=[1-7]/[2-8](?![0-9/]))")
_NAMED = re.compile(rf"(?<![A-Za-z])(?=[IVX]){ROMAN}(?=[世세])")
_SAME_COUNTER = re.compile(r"(?<=[0-9])([^\W0-9A-Za-z]{1,4})[-–](?=[0-9][0-9,.]{0,20}\1)")
_BEFORE_A_MINUS = re.compile("[是为為至到约約达達在了于於はがでにをもらの]")


class EastAsian(Reader):
    gap, letter = "", "[A-Za-z]"
    words: ClassVar[dict[str, str]]
    """`point`, `to`, `and` and `root`; with `{}`, `fraction`, `per`, `date` and the parts of a time."""
    unit_names: ClassVar[dict[str, str]]
    """Where CLDR has a symbol, or no everyday word."""
    scales: ClassVar[str]
    after_a_quantity: ClassVar[str] = ""
    space: ClassVar[str] = ""
    """Between the words of a unit's name."""

    def numeral(self, value: int, place: Place) -> str | None:
        """None where the reading cannot be told."""
        return self.spell(value)

    def prepare(self, text: str, heading: bool) -> str:
        text = _NAMED.sub(lambda match: str(roman_value(match[0])), _WIDE.sub(self._narrow, text))
        text = _SAME_COUNTER.sub(rf"\1{self.words['to']}", text)
        text = _MIXED.sub(rf"\1{self.words['and']}", text)
        return _ROOT.sub(self._root, text)

    def rules(self) -> list[Rule]:
        ends = "(?![A-Za-z0-9²³])"
        unit = rf"(?: ?(?P<unit>{self.unit}|{self.currency}){ends})?(?:/(?P<per>{self.unit}){ends})?"
        fraction = (
            rf"(?P<top>[0-9]{{1,6}})/(?P<root>{self.words['root']})?(?P<bottom>[1-9][0-9]{{0,5}})(?![0-9/])"
        )
        amount = rf"(?:(?P<low>{NUMBER})(?P<dash> ?[-–—~〜～] ?))?(?:{fraction}|(?P<amount>{NUMBER}))"
        currency, scale = rf"(?:(?P<currency>{self.currency}) ?)?", rf"(?P<scale>[{self.scales}]{{0,3}})"
        return [
            (rf"(?P<year>[12][0-9]{{3}})([./·-]) ?{MONTH}\2 ?{DAY}{DATE_END}", self._date),
            (rf"(?=.?./(?:1[3-9]|[23].)){MONTH}/{DAY}/(?P<year>[12][0-9]{{3}}){DATE_END}", self._date),
            (rf"(?=1[3-9]|[23][0-9]){DAY}/{MONTH}/(?P<year>[12][0-9]{{3}}){DATE_END}", self._date),
            *super().rules(),
            (r"([01]?[0-9]|2[0-9])[:：]([0-5][0-9])(?:[:：]([0-5][0-9]))?(?![0-9:])", self._time),
            (r"[0-9]++(?:(?::[0-9]++)++|(?:[/-][0-9]++){2,}+)|[0-9]{1,3}，[0-9]{3}(?![0-9])", as_written),
            (r"[0-9]++(?:\.[0-9]++){2,}+", self._version),
            (rf"{self.sign}{currency}{amount}{scale}{unit}{self.after_a_quantity}", self.quantity),
        ]

    def score(self, between: str) -> Rule:
        """`2:1`, which no time looks like."""
        return (
            r"([0-9]{1,3}):([0-9])(?![0-9:])",
            lambda match: between.join(self.spell(int(side)) for side in match.groups()),
        )

    def number(self, written: str, place: Place) -> str | None:
        whole, _, decimals = written.replace(",", "").partition(".")
        if "," in written and len(whole) > MOST_DIGITS:
            return None
        if decimals:
            return self._plain(whole) + self.words["point"] + self.digits(decimals)
        is_padded = len(whole) == 2 and place.after[:1].isalpha()
        if len(whole) > MOST_DIGITS or (whole[0] == "0" and len(whole) > 1 and not is_padded):
            return self.serial(whole)
        return self.numeral(int(whole), place)

    def quantity(self, match: Match) -> str:
        name = self._name(match["currency"] or match["unit"])
        prefix, _, suffix = name.partition("{}")
        place = Place.of(match)
        counted = place._replace(after=match["scale"] + suffix.strip() + place.after)
        if match["top"]:
            said = self._fraction(match)
        else:
            said = self.number(match["amount"], counted._replace(before=place.before + prefix))
        if said and match["low"]:
            said = self._range(match, said, counted._replace(before=place.before + prefix))
        if not said or (match["currency"] and match["unit"]) or not self._is_minus(match, counted):
            return match[0]
        if suffix and match["currency"] and place.after.startswith(suffix[-1]):
            suffix = suffix[:-1]  # As in ¥500円.
        if prefix and re.search(f"[0-9]{self.words['and']}$", place.before):
            return match[0]  # The unit's name would cut a mixed number in two.
        if prefix and prefix.strip()[-1] in place.before[-4:]:
            prefix = ""  # As in 時速60km/h.
        said = self.signed(match, prefix + said + match["scale"] + suffix)
        return (
            self.words["per"].format(said, self._name(match["per"]).format("").strip())
            if match["per"]
            else said
        )

    def _is_minus(self, match: Match, counted: Place) -> bool:
        """Or there is no hyphen. After a name it is part of that: 歼-20."""
        if match["sign"] != "-" or not counted.before[-1:].isalpha():
            return True
        return bool(_BEFORE_A_MINUS.match(counted.before[-1]) or re.match("摄氏度|度", counted.after))

    def _name(self, symbol: str | None) -> str:
        """With `{}` where the number goes."""
        if not symbol:
            return "{}"
        if code := self.currencies.get(symbol):
            return "{}" + (self.money.get(code) or cldr.currency_name(self.code, code, 2))
        unit = self.units[symbol]
        return self.unit_names.get(unit) or cldr.unit_name(self.code, unit, 2).replace(" ", self.space)

    def _plain(self, written: str) -> str:
        is_code = len(written) > MOST_DIGITS or written[0] == "0"
        return self.digits(written) if is_code else self.spell(int(written))

    def _version(self, match: Match) -> str:
        return self.words["point"].join(map(self._plain, match[0].split(".")))

    def _fraction(self, match: Match) -> str | None:
        top, bottom = int(match["top"]), int(match["bottom"])
        if top > 9 and top + 1 >= bottom:
            return None  # 1989/90, 24/7
        return self.words["fraction"].format((match["root"] or "") + self.spell(bottom), self.spell(top))

    def _range(self, match: Match, said: str, place: Place) -> str | None:
        low, high = (
            float(match[name].replace(",", "")[:20]) if match[name] else 0 for name in ("low", "amount")
        )
        if match["dash"] == "-" and (
            low >= high or not (place.after[:1].isalpha() or 1000 < low < high < 2100)
        ):
            return None  # A score, an address or a part's number.
        first = self.number(match["low"], place)
        return first and first + self.words["to"] + said

    def _date(self, match: Match) -> str:
        return self.say(self.words["date"].format(*(int(match[part]) for part in ("year", "month", "day"))))

    def _time(self, match: Match) -> str:
        hour, minute, second = (int(part or 0) for part in match.groups())
        parts = [
            ("hour", hour),
            *[("minute", minute)] * bool(minute or second),
            *[("second", second)] * bool(second),
        ]
        return self.say("".join(self.words[name].format(value) for name, value in parts))

    def _root(self, match: Match) -> str:
        said = self.words["root"] + match["top"]
        said = self.words["fraction"].format(match["bottom"], said) if match["bottom"] else said
        return self.signed(match, said)

    def _narrow(self, match: Match) -> str:
        if "Ⅰ" <= match[0] <= "Ⅻ":
            return self.spell(ord(match[0]) - ord("Ⅰ") + 1)
        is_mixed = match[0] in VULGAR and match.string[match.start() - 1 : match.start()].isdecimal()
        return self.words["and"] * is_mixed + unicodedata.normalize("NFKC", match[0]).replace("⁄", "/")
