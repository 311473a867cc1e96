"""Rules for languages that write a decimal comma, and whose numbers agree with their nouns.

Wherever a reading may be None, the ending cannot be told, and the digits stay.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import ClassVar

from pipeline.languages import rules_of
from pipeline.languages.roman import ROMAN, roman_value
from pipeline.languages.spoken import cldr
from pipeline.languages.spoken.abbreviations import Abbreviations
from pipeline.languages.spoken.amounts import FRACTION, NUMBER, Amount
from pipeline.languages.spoken.reader import DATE_END, DAY, MONTH, Match, Place, Reader, Rule, as_written
from pipeline.languages.spoken.symbols import one_of

HOUR = "(?P<hour>[01]?[0-9]|2[0-4])"
MINUTE = "(?P<minute>[0-5][0-9])"
_MANY = 5
_MONTH_FIRST = "(?P<month>0?[1-9]|1[0-2])/(?P<day>1[3-9]|2[0-9]|3[01])/(?P<year>[0-9]{4})"
_NUMERAL = re.compile(
    rf"(?<![\w'’.&/-])(?![CDLM]\b)(?P<numeral>{ROMAN})(?P<ending>[a-zèᵉʳ]{{1,4}})?(?![\w'’])"
)


class European(Reader):
    abbreviations: ClassVar[dict[str, str]]
    """These may end a sentence. A space in one is optional."""
    titles: ClassVar[dict[str, str]]
    """Abbreviations before a name."""
    labels: ClassVar[dict[str, str]]
    """Abbreviations before a number."""
    numbered: ClassVar[str]
    """Nouns that a number names and does not count, besides the words for chapters and parts."""
    scales: ClassVar[dict[str, str]]
    """`Mio.=Million,Millionen`."""
    scale_words: ClassVar[str]
    cents: ClassVar[dict[str, str]]
    """A currency's hundredth part. `*` is for all others."""
    words: ClassVar[dict[str, str]]
    """For `to`, `and`, `per` and `of`, and for the `comma` and the `point` in a number."""
    between: ClassVar[str]
    """After this word, a range's dash is `and`."""
    has_cases: ClassVar[bool] = False
    """Whether a year is declined."""
    opens_a_sentence: ClassVar[str] = "[A-ZÀ-ÝА-Я](?![A-ZА-Я])"

    # What each language says in its own way.

    def numeral(self, value: int, place: Place) -> str | None:
        raise NotImplementedError

    def fraction(self, amount: Amount, place: Place) -> str | None:
        raise NotImplementedError

    def date(self, day: int, month: str, year: str, place: Place) -> str | None:
        raise NotImplementedError

    def clock(self, hour: int, minute: int, place: Place) -> str | None:
        raise NotImplementedError

    def roman(self, value: int, match: Match) -> str | None:
        raise NotImplementedError

    def decimal(self, amount: Amount, place: Place) -> str | None:
        mark = self.words["comma" if amount.mark == "," else "point"]
        return f"{self.plain(amount.whole)} {mark} {self.decimals(amount.decimals)}"

    def decimals(self, written: str) -> str:
        return self.digits(written)

    def count(self, amount: Amount, place: Place) -> float:
        """A number that takes the form of a noun which is wanted here."""
        return amount.sample

    def of(self, noun: str) -> str:
        """The noun after `million`."""
        return f"{self.words['of']} {noun}".strip()

    # Words: abbreviations and Roman numerals.

    def prepare(self, text: str, heading: bool) -> str:
        text = self._abbreviations.expand(text)
        if heading and (number := re.match(rf"(?![CDM]\b|L\.)({ROMAN})(?=$|[.:](?: |$)| [-–—])", text)):
            text = self.spell(roman_value(number[1])) + text[number.end() :]
        return _NUMERAL.sub(lambda match: self.roman(roman_value(match["numeral"]), match) or match[0], text)

    def is_label(self, word: str) -> bool:
        return self._label.fullmatch(word) is not None

    def stop(self, match: Match) -> str:
        """The full stop to keep, where an abbreviation's own also ends the sentence."""
        return "." if match[0].endswith(".") and self._sentence_end.match(match.string, match.end()) else ""

    # Numbers.

    def rules(self) -> list[Rule]:
        ends = rf"(?!{self.letter}|['’0-9²³])"
        scale = rf"(?: ?(?P<scale>(?i:{self.scale_words})|{one_of(self.scales)}){ends})?"
        unit = rf"(?: ?(?P<unit>{self.unit}|{self.currency}){ends})?(?: ?/(?P<per>{self.unit}){ends})?"
        amount = rf"(?:(?P<low>{NUMBER})(?:[-–—]| [-–] )(?=[0-9]))?(?P<amount>{FRACTION}|{NUMBER})"
        return [
            (rf"{DAY}(?P<mark>[./-]){MONTH}(?P=mark)(?P<year>[12][0-9]{{3}}){DATE_END}", self.numeric_date),
            (
                rf"(?=..[./-]..[./-]|.?./){DAY}([./-]){MONTH}\2(?P<year>[0-9]{{2}}){DATE_END}",
                self.numeric_date,
            ),
            (rf"(?P<year>[12][0-9]{{3}})([./-]){MONTH}\2{DAY}{DATE_END}", self.numeric_date),
            (_MONTH_FIRST + DATE_END, self.numeric_date),
            (rf"{DAY}-(?P<name>[^\W\d]{{3,10}})-(?P<year>[12][0-9]{{3}}){DATE_END}", self._hyphenated_date),
            (rf"{HOUR} ?h ?{MINUTE} ?m(?:in)? ?(?P<second>[0-5][0-9]) ?s(?:e[cgk])?\b", self.time),
            *super().rules(),
            (rf"{HOUR}:{MINUTE}(?::(?P<second>[0-5][0-9]))?(?![0-9]|:[0-9])(?: ?h\b)?", self.time),
            # Versions, verses, sections and lists.
            (r"[0-9]++(?:(?::[0-9]++)++|(?:[/-][0-9]++){2,}+)", as_written),
            (rf"(?P<first>1[0-9]{{3}}|20[0-9]{{2}})/(?P<last>[0-9]{{2}}|[0-9]{{4}}){DATE_END}", self._season),
            (rf"(?!{FRACTION}){NUMBER}/{NUMBER}", as_written),
            (rf"(?!{NUMBER}(?![.,]?[0-9]))[0-9]++(?:[.,][0-9]++){{2,}}+", self._list),
            (rf"{self.sign}(?:(?P<currency>{self.currency}) ?)?{amount}{scale}{unit}", self._quantity),
        ]

    def plain(self, written: str) -> str:
        """A number that counts nothing."""
        is_code = Amount(written).is_code or written[0] == "0"
        return self.digits(written) if is_code else self.spell(int(written))

    def amount(self, amount: Amount, place: Place) -> str | None:
        if amount.top:
            is_two_numbers = amount.top > 9 and amount.top + 1 >= amount.bottom  # 1989/90, 17/18
            return None if is_two_numbers or amount.top >= amount.bottom else self.fraction(amount, place)
        if amount.decimals:
            return self.decimal(amount, place)
        if amount.is_code or (amount.whole[0] == "0" and amount.value and not place.following):
            return self.digits(amount.whole)
        return self.numeral(amount.value, place)

    def counted(self, value: int, unit: str, place: Place) -> str | None:
        return self.with_noun(Amount(str(value)), place, functools.partial(self._unit_name, unit))

    def inflect(self, forms: str, count: float) -> str:
        """`forms` are for one, for others, and in Russian for many."""
        one, *others = forms.split(",")
        kind = cldr.plural(self.code, count)
        return one if kind == "one" or not others else others[-1 if kind == "many" else 0]

    def numeric_date(self, match: Match) -> str:
        month = self.months[int(match["month"]) - 1]
        return self.date(int(match["day"]), month, match["year"], Place.of(match)) or match[0]

    def _hyphenated_date(self, match: Match) -> str | None:
        name = match["name"].lower()
        month = self.month_names.get(name) or self.month_names.get(f"{name}.")
        return month and self.date(int(match["day"]), month, match["year"], Place.of(match))

    def time(self, match: Match) -> str:
        place, second = Place.of(match), int(match.groupdict().get("second") or 0)
        if place.follows_a_name:
            return match[0]  # Chapter and verse.
        hour, minute = int(match["hour"]), int(match["minute"] or 0)
        if not second:
            return self.clock(hour, minute, place) or match[0]
        parts = [
            self.counted(value, f"duration-{unit}", place._replace(after=""))
            for value, unit in ((hour, "hour"), (minute, "minute"), (second, "second"))
        ]
        return "{}, {} {and} {}".format(*parts, **self.words) if all(parts) else match[0]

    def _season(self, match: Match) -> str | None:
        """`1914/15`."""
        first, last, place = int(match["first"]), int(match["last"]), Place.of(match)._replace(after="")
        if not str(first + 1).endswith(match["last"]) or self.has_cases:
            return None
        return f"{self.numeral(first, place)}, {self.numeral(last, place)}"

    def _list(self, match: Match) -> str:
        marks = {".": f" {self.words['point']} ", ",": ", "}
        return "".join(marks.get(part) or self.plain(part) for part in re.split("([.,])", match[0]))

    def _quantity(self, match: Match) -> str:
        amount, place = Amount.parse(match["amount"]), Place.of(match)
        symbol = match["currency"] or match["unit"]
        if (match["currency"] and match["unit"]) or self.is_doubtful(amount, match):
            return match[0]
        if symbol in self.currencies and not match["scale"] and 0 < len(amount.decimals) <= 2:
            said = self._price(amount, self.currencies[symbol], place)
        else:
            said = self.with_noun(amount, place, functools.partial(self._noun, amount, match))
        if said and match["low"]:
            said = self._range(Amount.parse(match["low"]), amount, said, match)
        if said and match["per"]:
            per = self.per(self._unit_name(self.units[match["per"]], 1))
            said = per and f"{said} {per}"
        return self.signed(match, said) + self.stop(match) if said else match[0]

    def is_doubtful(self, amount: Amount, match: Match) -> bool:
        """`$1,500` may be written as in English, and `3rd` has an ending of another language."""
        after, is_too_long = Place.of(match).after, amount.is_code and not match["amount"].isdecimal()
        if is_too_long or (amount.may_be_thousands and match["currency"] and not match["scale"]):
            return True
        if after.startswith("-"):
            return bool(match["low"]) or not amount.is_whole
        return re.match(r"[a-zа-я]{2}|\.?[ºªᵉ]", after) is not None

    def per(self, unit: str) -> str | None:
        return f"{self.words['per']} {unit}"

    def _noun(self, amount: Amount, match: Match, count: float) -> str:
        """The scale and the unit, in words."""
        symbol, scale = match["currency"] or match["unit"], match["scale"] or ""
        if scale in self.scales:
            scale = self.inflect(self.scales[scale], count)
        if not symbol:
            return scale
        is_millions = amount.is_whole and amount.value > 0 and amount.value % 10**6 == 0
        count = _MANY if scale else count
        if symbol in self.currencies:
            name = self._money_name(self.currencies[symbol], count)
        else:
            name = self._unit_name(self.units[symbol], count)
        is_part = amount.top and not amount.value and amount.bottom > 2
        if is_part or is_millions or scale.lower() not in ("", "mil", "mila", "mille"):
            name = self.of(name)
        return f"{scale} {name}".strip()

    def with_noun(self, amount: Amount, place: Place, noun_for: Callable[[float], str]) -> str | None:
        noun = noun_for(self.count(amount, place))
        said = self.amount(amount, place.counting(noun))
        return said and f"{said} {noun}".strip().replace("' ", "'")

    def _range(self, low: Amount, high: Amount, said: str, match: Match) -> str | None:
        place = Place.of(match)
        is_years = len(low.whole) == 4 and len(high.whole) == 2 and low.value % 100 < high.value
        is_long = len(high.whole) == 4 and (len(low.whole) == 3 or low.value > 2100)
        is_telephone = is_long and high.value % 50 and "-" in match[0]
        if is_telephone or (not is_years and (low.value, low.decimals) >= (high.value, high.decimals)):
            return None
        first = self.amount(low, place.counting(self._noun(high, match, self.count(low, place))))
        return first and f"{first} {self.words['and' if place.previous == self.between else 'to']} {said}"

    def _price(self, amount: Amount, code: str, place: Place) -> str | None:
        cents, name = int(amount.decimals.ljust(2, "0")), self.cents.get(code, self.cents["*"])
        parts = []
        if amount.value or not cents:
            parts.append(
                self.with_noun(Amount(amount.whole), place, functools.partial(self._money_name, code))
            )
        if cents:
            parts.append(self.with_noun(Amount(str(cents)), place, functools.partial(self.inflect, name)))
        return f" {self.words.get('with', '')} ".join(filter(None, parts)) if all(parts) else None

    def _unit_name(self, unit: str, count: float) -> str:
        return " ".join(cldr.unit_name(self.code, unit, count).format("").split())

    def _money_name(self, code: str, count: float) -> str:
        if code in self.money:
            return self.inflect(self.money[code], count)
        return cldr.currency_name(self.code, code, count)

    @functools.cached_property
    def months(self) -> list[str]:
        return cldr.months(self.code)

    @functools.cached_property
    def month_names(self) -> dict[str, str]:
        """Each month by its name and its abbreviations, in small letters."""
        short = (name.rstrip(".") for name in cldr.months(self.code, "abbreviated"))
        names = {f"{name}.": month for name, month in zip(short, self.months, strict=True)}
        names |= {f"{month[:3]}.": month for month in self.months if month[:3] != "jui"}
        names = {name: month for name, month in names.items() if name != f"{month}."}
        return {name.lower(): month for name, month in (names | {m: m for m in self.months}).items()}

    @functools.cached_property
    def month(self) -> str:
        return rf"(?i:{one_of(self.month_names)})(?!{self.letter})"

    @functools.cached_property
    def _label(self) -> re.Pattern[str]:
        language = rules_of(self.code)
        return re.compile(f"{language.chapter_words}|{language.part_words}|{self.numbered}")

    @functools.cached_property
    def _sentence_end(self) -> re.Pattern[str]:
        return re.compile(rf"[\"'”“’»«)]{{0,3}}(?:$|\.| [\"„“«»¿¡]?(?:{self.opens_a_sentence}))")

    @functools.cached_property
    def _abbreviations(self) -> Abbreviations:
        return Abbreviations(self.abbreviations, self.titles, self.labels, stop=self.stop)
