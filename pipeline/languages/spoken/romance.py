"""What French, Spanish, Italian and Portuguese share: two genders, and no cases."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar

from pipeline.languages.spoken.amounts import Amount
from pipeline.languages.spoken.european import HOUR, MINUTE, European
from pipeline.languages.spoken.reader import DAY, Match, Place, Rule

_ORDINAL = r"(?<![0-9][ .])(?P<number>[1-9][ .]?[0-9]{3}|[1-9][0-9]{0,2})"
_LAST_ORDINAL_NAME = 10
_THOUSAND = re.compile(r" mil\b")
_ALTERNATIVE = re.compile(r"(?:, [0-9]{1,3})* (?:ou?|[óuaàye]|et) [0-9]{1,3}(?= )")
_EARLIER_NUMERAL = re.compile(r"(?:[IVX]{1,5}(?:, | [yea] | al | et |[-–]))+$")
_OPENS_AN_ITEM = re.compile(r"(?:^|[;:.(—] ?)$")


class Romance(European):
    """A field that is text is a pattern for a whole word in small letters, but for `in_a_date`."""

    feminine: ClassVar[str]
    masculine: ClassVar[str]
    """Nouns whose gender is sure. The feminine ones are tried first."""
    feminine_articles: ClassVar[str]
    masculine_articles: ClassVar[str]
    not_nouns: ClassVar[str]
    """Words that may follow a number that counts nothing."""
    before_a_year: ClassVar[str]
    kings: ClassVar[str]
    queens: ClassVar[str]
    before_an_hour: ClassVar[str]
    halves: ClassVar[tuple[str, str]]
    parts: ClassVar[dict[str, str]]
    """Fractions that are not named by their ordinal."""
    in_a_date: ClassVar[str] = " "

    def rules(self) -> list[Rule]:
        year = r"(?:,? (?:de )?(?P<year>[0-9]{4})(?![0-9]))?"
        seconds = " ?m(?:in)? ?[0-5][0-9] ?s"
        return [
            (rf"{DAY}(?:\.?[º°]|er)? (?:de )?(?P<name>{self.month}){year}", self._named_date),
            (
                rf"{HOUR}(?:h| h |\.(?=.. ?h\b)){MINUTE}(?![0-9]|{seconds})(?: ?(?:h|min)\b)?",
                self.time,
            ),
            (rf"{HOUR}\.{MINUTE}(?![0-9]| ?%)", self._time_with_a_stop),
            (
                rf"{_ORDINAL}\.?(?P<ending>[ºª°]|ᵉʳ|er|(?:e?r|[dtmvn])?[oa]s?|[ᵒᵃ]ˢ?)(?!\w| ?[CF]\b)",
                self._marked_ordinal,
            ),
            *super().rules(),
        ]

    def ordinal(self, value: int, feminine: bool = False) -> str:
        return self.spell(value, "ordinal-feminine" if feminine else "ordinal-masculine")

    def ordinal_before(self, value: int, feminine: bool, place: Place) -> str:
        """An ordinal that may have its noun after it."""
        return self.ordinal(value, feminine)

    def in_a_list(self, value: int) -> str:
        return self.ordinal(value)

    def is_feminine(self, place: Place) -> bool | None:
        if re.fullmatch(self.feminine, place.following):
            return True
        if re.fullmatch(self.masculine, place.following):
            return False
        return self._by_article(place)

    def has_noun(self, place: Place) -> bool:
        return bool(place.following) and not re.fullmatch(self.not_nouns, place.following)

    def numeral(self, value: int, place: Place) -> str | None:
        is_year = 1000 < value < 2100 and (
            re.fullmatch(self.before_a_year, place.previous) or place.previous in self.month_names
        )
        if (is_year and value % 100) or (self.is_label(place.previous) and not self._knows_the_noun(place)):
            return self.spell(value)
        if later := self.shared_noun(place):
            return self.agreeing(value, later)
        if _THOUSAND.match(place.after) and value < 1000:
            said = self.numeral(value * 1000, place._replace(after=place.after[4:]))
            return said and said.removesuffix("mil").strip()
        if not self.has_noun(place) or (value > 1 and not self.is_plural(place.following)):
            return self.spell(value, "cardinal-feminine" if self._by_article(place) else "numbering")
        masculine, feminine = self.spell(value, "cardinal-masculine"), self.spell(value, "cardinal-feminine")
        if value and value % 10**6 == 0:
            return f"{masculine} {self.of(place.following).removesuffix(place.following)}".strip()
        gender = masculine != feminine and self.is_feminine(place)
        return None if gender is None else feminine if gender else masculine

    def shared_noun(self, place: Place) -> Place | None:
        """The place of a further number whose noun is this one's too: `2 ou 3 vezes`."""
        other = _ALTERNATIVE.match(place.after)
        later = other and place._replace(after=place.after[other.end() :])
        return later if later and self.has_noun(later) and self.is_plural(later.following) else None

    def agreeing(self, value: int, place: Place) -> str | None:
        """Apart from its noun, a number has its gender but no short form: `uno o dos días`."""
        plain, feminine = self.spell(value), self.spell(value, "cardinal-feminine")
        gender = plain != feminine and self.is_feminine(place)
        return None if gender is None else feminine if gender else plain

    def is_plural(self, word: str) -> bool:
        return word.endswith(("s", "x")) or word in ("mil", "mille") or not word.isalpha()

    def decimals(self, written: str) -> str:
        return self.plain(written) if len(written) <= 3 else self.digits(written)

    def fraction(self, amount: Amount, place: Place) -> str | None:
        rest = self._rest(amount, place)
        if not amount.value:
            return rest
        whole = self.spell(amount.value, "cardinal-feminine" if self.is_feminine(place) else "numbering")
        return rest and f"{whole} {self.words['and']} {rest}"

    def with_noun(self, amount: Amount, place: Place, noun_for: Callable[[float], str]) -> str | None:
        """A unit comes between a number and its fraction: `un metro y medio`."""
        noun = noun_for(1)
        if not (amount.top and amount.value and noun.isalpha() and amount.top < amount.bottom):
            return super().with_noun(amount, place, noun_for)
        whole = super().with_noun(Amount(amount.whole), place, noun_for)
        rest = self._rest(amount, place.counting(noun))
        return whole and rest and f"{whole} {self.words['and']} {rest}"

    def part(self, bottom: int, several: bool) -> str:
        name = self.parts.get(str(bottom)) or self.ordinal(bottom)
        return name + "s" * (several and not name.endswith("s"))

    def date(self, day: int, month: str, year: str, place: Place) -> str:
        parts = [self.ordinal(1) if day == 1 else self.spell(day), month, year and self.plain(year)]
        return self.in_a_date.join(filter(None, parts))

    def roman(self, value: int, match: Match) -> str | None:
        place, written = Place.of(match), match["numeral"]
        if match["ending"] or (written == "I" and self.has_noun(place) and place.after[1:2].isupper()):
            return None
        listed = place._replace(before=_EARLIER_NUMERAL.sub("", place.before))
        place = listed if self.is_label(listed.previous) else place
        if self.is_label(place.previous) and (value < 100 or len(written) > 2):
            return self.named(value, place)
        if value >= 40 or (len(written) == 1 and re.match(r"\. ?[A-ZÀ-Ý]\w*\b(?! [a-zà-ÿ])", place.after)):
            return None  # Or an initial.
        if place.name[:1].isupper():
            is_queen = bool(re.fullmatch(self.queens, place.previous))
            if is_queen or re.fullmatch(self.kings, place.previous):
                return self.regnal(value, is_queen)
        if len(written) > 1 and self.has_noun(place) and (gender := self._by_article(place)) is not None:
            return self.ordinal_before(value, gender, place)
        return None

    def named(self, value: int, place: Place) -> str | None:
        """A Roman numeral after `chapter` or `century`."""
        return self.spell(value)

    def regnal(self, value: int, feminine: bool) -> str:
        return self.ordinal(value, feminine) if value <= _LAST_ORDINAL_NAME else self.spell(value)

    def _rest(self, amount: Amount, place: Place) -> str | None:
        """What is less than a whole."""
        if amount.is_half and (amount.value or self.has_noun(place)):
            gender = self.has_noun(place) and self.is_feminine(place)
            return None if gender is None else self.halves[gender]
        return f"{self.spell(amount.top, 'cardinal-masculine')} {self.part(amount.bottom, amount.top > 1)}"

    def _knows_the_noun(self, place: Place) -> bool:
        """`parte` and `libro` are ordinary words too."""
        return self.has_noun(place) and self.is_plural(place.following)

    def _by_article(self, place: Place) -> bool | None:
        if re.fullmatch(self.feminine_articles, place.previous):
            return True
        return False if re.fullmatch(self.masculine_articles, place.previous) else None

    def _named_date(self, match: Match) -> str:
        month, year = self.month_names[match["name"].lower()], match["year"] or ""
        return self.date(int(match["day"]), month, year, Place.of(match)) + self.stop(match)

    def _opens_an_item(self, place: Place) -> bool:
        """`1° partir; 2° revenir`, but not `2° de plus` or `2° N`."""
        is_word = re.match(
            r" (?!(?:de|di|au-|en dess|sous|sotto|bajo|abaixo|acima|sobre|sopra))[a-zà-ÿ]", place.after
        )
        return bool(is_word and _OPENS_AN_ITEM.search(place.before))

    def _time_with_a_stop(self, match: Match) -> str | None:
        return self.time(match) if re.fullmatch(self.before_an_hour, Place.of(match).previous) else None

    def _marked_ordinal(self, match: Match) -> str | None:
        value, ending, place = Amount.parse(match["number"]).value, match["ending"], Place.of(match)
        if ending == "°" and value < 10 and self._opens_an_item(place):
            return self.in_a_list(value)
        if ending == "°" and not (self.has_noun(place) and self._by_article(place) is False):
            return None  # Degrees.
        feminine = ending.rstrip("sˢ")[-1] in "ªaᵃ"
        if ending in ("er", "ᵉʳ"):
            return self.ordinal(value).removesuffix("o")
        if ending[-1] in "sˢ":
            return " ".join(f"{word}s" for word in self.ordinal(value, feminine).split())
        return self.ordinal_before(value, feminine, place)
