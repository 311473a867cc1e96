"""Goes through a text once, and has the first rule that fits read each number."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import ClassVar, NamedTuple, TypeAlias

from pipeline.languages.spoken import cldr
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, one_of

Match: TypeAlias = re.Match[str]
Rule: TypeAlias = tuple[str, Callable[[Match], str | None]]
"""A pattern and its reading. None asks the next rule; the match itself leaves the text as it is."""

MOST_DIGITS = 15
"""A longer run is a code, and goes digit by digit."""
VULGAR = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
DAY = "(?P<day>0?[1-9]|[12][0-9]|3[01])"
MONTH = "(?P<month>0?[1-9]|1[0-2])"
DATE_END = r"(?![0-9]|[./-][0-9])"
_CONTEXT = 48
_LAST_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]++)['’]? ?$")
_NAME = re.compile(r"[\w,] [A-ZÀ-ÝА-Я]\w* $|\b\w\.[ -]?$")
# A private character stands for a word that has a reading of its own.
_NEXT_WORD = re.compile(r" ([^\W\d_]+|[\U000f0000-\U0010fffd])")
_ADDRESS = (
    r"(?<![A-Za-z0-9_.@/&-])(?:(?:https?://|www\.)[!#-&*-;=?-Z_a-z|~]{1,200}"
    r"|[A-Za-z0-9_.+&-]{1,64}+@[A-Za-z0-9_-]{1,63}+\.[A-Za-z0-9.-]{2,100}|"
    r"(?<![À-ӿ])@[A-Za-z][A-Za-z0-9_.]{1,30}"
    r"|(?:[A-Za-z0-9-]{1,63}+\.){1,4}(?:com|org|net|edu|gov|%s)(?![A-Za-zÀ-ÿ'’-])(?:\.[a-z]{2}\b)?"
    r"(?:/[!#-&*-;=?-Z_a-z|~]{1,200})?)(?<=[A-Za-z0-9])"
)
_ZONE = re.compile(r"(?i)(?<=\bUTC|\bGMT)[-−+](?=[0-9])")
_MAY_HOLD_AN_ADDRESS = re.compile(r"@|[A-Za-z0-9]\.[A-Za-z]|//")
_TELEPHONE = (
    r"(?<![0-9A-Za-z])(?:\+[0-9]{1,3}(?:[ .-]?\([0-9]{1,5}\)[ .-]?[0-9]{2,8}|[ .-][0-9]{1,4}(?<![ .]000))"
    r"(?:[ .-][0-9]{2,8}){1,4}|\([0-9]{2,5}\)[ -]?[0-9]{3,5}[ .-](?:[0-9]{4}|[0-9]{2}-[0-9]{2})"
    r"|(?:[0-9]{1,3}-)?[0-9]{2,4}[.-][0-9]{3,4}[.-][0-9]{4}(?:-[0-9]{4})?|[0-9]{2} [0-9]{4,5}(?<!1[0-9]{3})"
    r"(?<!20[0-9]{2})-[0-9]{4}|(?:[0-9]-[0-9]{3}-)?[0-9]{3}-[0-9]{2}-[0-9]{2}|[0-9]{5}-[0-9]{3,4}"
    r"|0[0-9]{2,4}[ /-][0-9]{4,8}|\+[0-9]{1,3} [0-9]{6,12})(?![0-9])"
)

# `R2D2` and `1:070$000`, but not `14h30` or `5km2`.
_CODE = (
    r"(?:(?<=[A-Za-z])[0-9]++[A-Za-z]|[0-9]++(?![hx]|[ck]?m[23]\b)[A-Za-z]++[0-9]"
    r"|[0-9][0-9:.]{0,15}\$[0-9])[0-9A-Za-z]*+"
)


def as_written(match: Match) -> str:
    return match[0]


class Place(NamedTuple):
    """The text on both sides of a number."""

    before: str
    after: str

    @classmethod
    def of(cls, match: Match) -> Place:
        start, end = match.span()
        return cls(match.string[max(0, start - _CONTEXT) : start], match.string[end : end + _CONTEXT])

    @property
    def name(self) -> str:
        """The word before, as written. Empty after punctuation."""
        return found[1] if (found := _LAST_WORD.search(self.before)) else ""

    @property
    def previous(self) -> str:
        return self.name.lower()

    @property
    def following(self) -> str:
        return found[1].lower() if (found := _NEXT_WORD.match(self.after)) else ""

    @property
    def follows_a_name(self) -> bool:
        """A capital in the middle of a sentence, or an initial."""
        return _NAME.search(self.before) is not None

    @property
    def earlier(self) -> Place:
        """The place of the word before."""
        return self._replace(before=_LAST_WORD.sub("", self.before))

    def counting(self, noun: str) -> Place:
        return self._replace(after=f" {noun}{self.after}") if noun else self


class Reader:
    """A language fills in the tables, and puts its own rules before those that it inherits."""

    code: ClassVar[str]
    country: ClassVar[str]
    """How its web addresses end, as a pattern."""
    signs: ClassVar[dict[str, str]]
    """The words for the signs in sums and addresses. `−` is minus, and `-` a hyphen."""
    units: ClassVar[dict[str, str]] = UNITS
    currencies: ClassVar[dict[str, str]] = CURRENCIES
    money: ClassVar[dict[str, str]]
    """Everyday names, where CLDR's is too formal: `dollar,dollars`."""
    gap: ClassVar[str] = " "
    """What stands between words."""
    letter: ClassVar[str] = r"[^\W\d_]"
    """What would make a unit's symbol part of a word."""

    def say(self, text: str, *, heading: bool = False) -> str:
        if _MAY_HOLD_AN_ADDRESS.search(text):
            text = self._address.sub(self._say_address, text)
        text = self.prepare(text, heading)
        if not re.search(f"[0-9{VULGAR}]", text):
            return text
        text = _ZONE.sub(lambda sign: f" {self.signs['+' if sign[0] == '+' else '−']} ", text)
        text = self._operator.sub(
            lambda sign: self.gap + self.signs[(sign[1] or "−").replace("x", "×")] + self.gap, text
        )
        parts, done, start = [], 0, 0
        while found := self._start.search(text, start):
            start = found.start() + 1
            for pattern, read in self._rules:
                if (match := pattern.match(text, found.start())) and (said := read(match)) is not None:
                    parts += [text[done : match.start()], self._set_off(said, match)]
                    done = start = match.end()
                    break
        return "".join(parts) + text[done:]

    def prepare(self, text: str, heading: bool) -> str:
        """Rewrites what has no digits."""
        return text

    def rules(self) -> list[Rule]:
        return [
            (_TELEPHONE, self._telephone),
            (r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?!\.?[0-9])", self._dotted),
            (_CODE, as_written),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        return cldr.spell(self.code, value, form)

    def digits(self, written: str) -> str:
        return self.gap.join(self.spell(int(digit)) for digit in written if digit.isdecimal())

    def serial(self, written: str) -> str:
        """Digits that name something."""
        return self.digits(written)

    @functools.cached_property
    def currency(self) -> str:
        return one_of(self.currencies)

    @functools.cached_property
    def unit(self) -> str:
        """One letter may also be an initial, an elided word or the start of an abbreviation."""
        return rf"(?![A-Z]\. |[a-z]\. ?\w\.|[dt]\.|[A-Za-z]-){one_of(self.units)}"

    @functools.cached_property
    def sign(self) -> str:
        return (
            rf"(?P<sign>(?<!{self.letter})(?<![0-9)%°.,/+–—-])(?<![0-9] )(?:[-−+]|–(?=[0-9,.]{{1,6}} ?°)))?"
        )

    def signed(self, match: Match, said: str) -> str:
        return self.signs["+" if match["sign"] == "+" else "−"] + self.gap + said if match["sign"] else said

    def _set_off(self, said: str, match: Match) -> str:
        """`A4` is two words."""
        if said == match[0]:
            return said
        text, (start, end) = match.string, match.span()
        is_glued = text[end : end + 1].isalpha() and not said.endswith("'")
        return self.gap * text[start - 1 : start].isalpha() + said + self.gap * is_glued

    def _telephone(self, match: Match) -> str:
        groups = ", ".join(map(self.serial, re.findall("[0-9]+", match[0])))
        return self.signs["+"] + self.gap + groups if match[0][0] == "+" else groups

    def _dotted(self, match: Match) -> str | None:
        parts = match[0].split(".")
        if all(len(part) == 3 for part in parts[1:]):
            return None
        return f"{self.gap}{self.signs['.']}{self.gap}".join(map(self.serial, parts))

    def _say_address(self, match: Match) -> str:
        parts = re.findall("[A-Za-z]+|[0-9]+|.", match[0])
        return " ".join(
            self.serial(part) if part.isdecimal() else self.signs.get(part, part) for part in parts
        )

    @functools.cached_property
    def _address(self) -> re.Pattern[str]:
        return re.compile(_ADDRESS % self.country)

    @functools.cached_property
    def _operator(self) -> re.Pattern[str]:
        """A hyphen is a minus only in an equation."""
        return re.compile(
            r"(?<=[0-9])(?! \+[0-9]) ?(?:([+×=−]|(?<= )x(?= ))|-(?=[0-9 +×,.-]{1,30}=)) ?(?=[0-9])"
        )

    @functools.cached_property
    def _start(self) -> re.Pattern[str]:
        return re.compile(rf"[-−–+(]?(?:(?<!{self.letter}){self.currency} ?)?[0-9{VULGAR}]")

    @functools.cached_property
    def _rules(self) -> list[tuple[re.Pattern[str], Callable[[Match], str | None]]]:
        return [(re.compile(pattern), read) for pattern, read in self.rules()]
