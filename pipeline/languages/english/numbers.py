"""One number in words."""

from __future__ import annotations

from functools import lru_cache

from num2words import num2words

NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,7}(?![0-9])|(?<![0-9])[0-9]++)(?:\.[0-9]++)?"
"""`1,234.5`, as a pattern."""

_MOST_DIGITS = 15


@lru_cache(maxsize=4096)
def _words(value: int, form: str) -> str:
    return num2words(value, lang="en", to=form).replace(",", "")


def cardinal(value: int) -> str:
    return _words(value, "cardinal")


def ordinal(value: int) -> str:
    return _words(value, "ordinal")


def year(value: int) -> str:
    return _words(value, "year").replace("oh-", "oh ")


def digits(written: str) -> str:
    return " ".join(cardinal(int(digit)) for digit in written if digit.isdecimal())


def number(written: str) -> str:
    """A match of `NUMBER`. Codes, which start with a zero or are very long, go digit by digit."""
    whole, point, decimals = written.replace(",", "").partition(".")
    is_code = (len(whole) > 2 and whole[0] == "0") or len(whole) > (
        _MOST_DIGITS if "," not in written else 24
    )
    words = digits(whole) if is_code else cardinal(int(whole))
    return f"{words} point {digits(decimals)}" if point else words


def is_year(written: str) -> bool:
    return len(written) == 4 and written.isdecimal() and 1001 <= int(written) <= 2099


def plural(words: str) -> str:
    if words.endswith("y"):
        return words[:-1] + "ies"
    return words + ("es" if words.endswith("x") else "s")


def fraction(top: int, bottom: int) -> str:
    if bottom == 2:
        return f"{cardinal(top)} {'half' if top == 1 else 'halves'}"
    part = "quarter" if bottom == 4 else ordinal(bottom).removeprefix("one ")
    return f"{cardinal(top)} {part}{'' if top == 1 else 's'}"


def year_or_number(written: str) -> str:
    return year(int(written)) if is_year(written) else number(written)


def short_year(written: str) -> str:
    """Like `year_or_number`, but `05` is "oh five"."""
    if len(written) == 2 and written[0] == "0":
        return "oh oh" if written == "00" else f"oh {cardinal(int(written))}"
    return year_or_number(written)


def in_pairs(written: str) -> str:
    """As a house, a room or a model is named: `221` is "two twenty-one"."""
    if len(written) > 4 or written[0] == "0":
        return digits(written)
    if len(written) < 3 or written.endswith("000"):
        return cardinal(int(written))
    return (
        f"{cardinal(int(written[:-2]))} {'hundred' if written.endswith('00') else short_year(written[-2:])}"
    )


def count(written: str, one: str, many: str) -> str:
    return f"{number(written)} {one if written == '1' else many}"


def forms(name: str) -> tuple[str, str]:
    """The singular and the plural of `mile`, or of `foot/feet`."""
    one, _, many = name.partition("/")
    return one, many or one + "s"
