"""A number as it is written in a language whose decimal mark is the comma."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from pipeline.languages.spoken.reader import MOST_DIGITS, VULGAR

_GROUPED = "|".join(rf"(?:{mark}[0-9]{{3}}){{1,8}}" for mark in (r"\.", "[ \u202f\u2009]", "['’]"))
_ENGLISH = r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3}){2,5}(?:\.[0-9]++)?|,[0-9]{3}\.[0-9]++)(?![0-9])"
_WHOLE = rf"(?:[1-9][0-9]{{0,2}}(?:{_GROUPED})(?![0-9])|[0-9]++)"
NUMBER = rf"(?:{_ENGLISH}|{_WHOLE}(?:[,.][0-9]++)?+)"
_SLASHED = r"[1-9][0-9]{0,2}[/⁄][1-9][0-9]{0,3}(?![0-9/]|[.,][0-9])"
FRACTION = rf"(?:(?:[0-9]{{1,3}} )?{_SLASHED}|(?:[0-9]{{1,3}} ?)?[{VULGAR}])"


class Amount(NamedTuple):
    whole: str
    mark: str = ""
    decimals: str = ""
    top: int = 0
    bottom: int = 0
    """Of a fraction."""

    @classmethod
    def parse(cls, written: str) -> Amount:
        """Takes a match of `NUMBER` or `FRACTION`."""
        if written[-1] in VULGAR:
            written = f"{written[:-1]} {unicodedata.normalize('NFKC', written[-1])}"
        if found := re.fullmatch("(?:([0-9]*) +)?([0-9]++)[/⁄]([0-9]+)", written):
            return cls(found[1] or "0", top=int(found[2]), bottom=int(found[3]))
        if re.fullmatch(_ENGLISH, written):
            return cls(*written.replace(",", "").partition("."))
        whole = re.match(_WHOLE, written)
        assert whole
        rest = written[whole.end() :]
        return cls(re.sub("[^0-9]", "", whole[0]), rest[:1], rest[1:])

    @property
    def is_code(self) -> bool:
        return len(self.whole) > MOST_DIGITS or (len(self.whole) > 2 and self.whole[0] == "0")

    @property
    def is_whole(self) -> bool:
        return not (self.decimals or self.top or self.is_code)

    @property
    def may_be_thousands(self) -> bool:
        """As `1,500` is in English."""
        return self.mark == "," and len(self.decimals) == 3 and 0 < self.value < 1000

    @property
    def is_half(self) -> bool:
        return (self.top, self.bottom) == (1, 2)

    @property
    def value(self) -> int:
        return int(self.whole[-MOST_DIGITS:])

    @property
    def sample(self) -> float:
        """A small number that takes the same form of a noun."""
        if self.top:
            return 2 if self.value else 1
        small = self.value if self.value < 100 else 100 + self.value % 100
        return small + 0.5 if self.decimals else small
