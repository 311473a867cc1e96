"""Text rules by language. To add one, put a file or folder here that holds a `Language`; it is found."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from dataclasses import dataclass
from typing import Protocol

HAN_NUMBER = "[0-9０-９〇○零一二三四五六七八九十廿卅百千万萬两兩壹贰貳叁參叄肆伍陆陸柒捌玖拾佰仟壱弐参]{1,12}"
HAN_TITLE = r"(?:[\s:：、.·・—―–-]+[^。．]{1,80}|[（(【「《][^。．]{1,40})?"
"""What may follow a label in Chinese, Japanese or Korean: nothing, or a title that is set off from it."""


class Say(Protocol):
    def __call__(self, text: str, *, heading: bool) -> str: ...


@dataclass(frozen=True)
class Language:
    """A field that is text is a regular expression, such as `chapter|canto`, unless it says otherwise."""

    code: str

    # For a text in this language.
    spoken_form: Say | None = None
    """Writes out numbers and abbreviations."""
    has_full_stops: bool = True
    dash_opens_speech: bool = True
    joins_initials: bool = True
    """Whether a sentence always goes on after `J.`. False leaves that to the sentence library."""
    speech_tag: str = ""
    """What goes on with the sentence after a quoted question: `"Who?" Ann asked.`"""
    inner_tag: str = ""
    """How the narrator's words start where no mark sets them off from speech: `— Oui, dit-elle.`"""
    tags_between_dashes: bool = True
    """False where a further dash is a further speaker, and tags stand inside quotation marks too."""
    abbreviations: str = ""
    """Their stop, which is not given, ends no sentence."""
    after_an_ordinal: str = ""
    """Where `2.` is an ordinal: what follows it if the sentence goes on."""
    gloss: str = ""
    """A word's reading or other spelling, in brackets after it. It is not said."""

    # For every book: its chapters are found before its language is, and it may quote other languages.
    chapter_words: str = ""
    """These three are in any case. The first two stand before a number, and the third stands alone."""
    part_words: str = ""
    section_words: str = ""
    number_words: str = ""
    """One word of a number; `twenty-one` and `vingt et un` are put together from these and the ordinals."""
    ordinal_words: str = ""
    """These may also stand before a chapter's or a part's word."""
    first_words: str = ""
    """Those of both that mean 1."""
    chapter_heading: str = ""
    """A whole heading that is not a word and then a number."""
    part_heading: str = ""
    section_heading: str = ""
    minor_heading: str = ""
    """A numbered division of a chapter. These are the chapters only in a book that has no others."""
    first_heading: str = ""
    """How such a heading starts in chapter 1."""
    opening_pages: str = ""
    """Titles of what comes before chapter 1."""
    contents_titles: str = ""
    """These five head sections that are skipped."""
    notes_titles: str = ""
    index_titles: str = ""
    credits_titles: str = ""
    licence_titles: str = ""
    illustration_words: str = ""
    """These two open a bracket that is skipped: `[Illustration: A boat]`."""
    note_words: str = ""
    rights_reserved: str = ""
    spoken_credits: str = ""
    """Words of credits that are written to be heard, with their copyright line."""
    the_end: str = ""
    before_a_name: str = ""
    """Abbreviations whose stop ends no sentence, without that stop."""
    before_a_number: str = ""
    after_a_quotation: str = ""
    """Words that go on with the sentence after a closing quotation mark."""
    compounds: str = ""
    """Words that keep their hyphen when a line ends at it."""
    after_an_open_hyphen: str = ""
    """Words that stay apart from a hyphen before them: `pre- and post-war`."""
    quotes: tuple[str, ...] = ()
    """Each is an opening mark and then the marks that close it."""


@functools.cache
def languages() -> dict[str, Language]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    return {v.code: v for module in modules for v in vars(module).values() if isinstance(v, Language)}


@functools.cache
def rules_of(code: str) -> Language:
    """`code` is a primary one, such as `en`. A language with no file gets the defaults."""
    return languages().get(code) or Language(code)


def in_any(field: str) -> str:
    """A pattern for what the field matches in any language."""
    patterns = (getattr(language, field) for language in languages().values())
    return f"(?:{'|'.join(filter(None, patterns))})"
