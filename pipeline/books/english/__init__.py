"""English as a reader says it."""

from __future__ import annotations

from pipeline.books.english.abbreviations import say_abbreviations, say_addresses
from pipeline.books.english.capitals import soften_capitals
from pipeline.books.english.numerals import say_numerals
from pipeline.books.english.quantities import say_quantities

__all__ = ["spoken_english"]


def spoken_english(text: str, *, heading: bool = False) -> str:
    """Writes out numbers, abbreviations and numerals. In a heading, a leading `I` is a number."""
    text = say_numerals(say_addresses(text), heading=heading)
    return soften_capitals(say_abbreviations(say_quantities(text)))
