"""What an element of a book's markup means: by its `epub:type`, its role, or a customary class."""

from __future__ import annotations

import json
import re

from pipeline.books.book import Skip
from pipeline.books.readers import aozora
from pipeline.books.readers.markup import Element, find_all, plain_text, tag


def _table(names: dict[Skip, str]) -> dict[str, Skip]:
    return {name: reason for reason, listed in names.items() for name in listed.split()}


TYPES = _table(
    {
        Skip.CONTENTS: "toc toc-brief landmarks page-list pagelist loi lot loa lov",
        Skip.CREDITS: "colophon imprint credits other-credits",
        Skip.INDEX: "index",
        Skip.LICENCE: "copyright-page",
        Skip.NOTE: "note notes footnote footnotes endnote endnotes rearnote rearnotes marginalia",
        Skip.NOTE_MARK: "noteref backlink referrer",
        Skip.PAGE_NUMBER: "pagebreak",
    }
)
_CLASSES = _table(
    {
        Skip.CONTENTS: "toc",
        Skip.CREDITS: "transnote tnote bibliographical_information notation_notes",
        Skip.LICENCE: "pg-boilerplate pgheader pgfooter",
        Skip.LINE_NUMBER: "lnum linenum linenumber lineno line-number versenum verse-num",
        Skip.NOTE: "footnote footnotes endnote endnotes sidenote",
        Skip.NOTE_MARK: "noteref fnanchor fnref footnote-ref footnoteref footnote-link footnote-back",
        Skip.PAGE_NUMBER: "pagenum pageno pagenumber page-number page-num x-ebookmaker-pageno",
    }
)
MARKS = (Skip.NOTE_MARK, Skip.PAGE_NUMBER, Skip.LINE_NUMBER)
_LONGEST_MARK = 24
_NOTE_LABEL = re.compile(
    r"[\[(]?(?:[0-9]{1,3}(?:(?:, ?|[–-])[0-9]{1,3}){0,5}|[a-z]|[ivx]{2,5}|[*†‡§]{1,3})[\])]?"
)
_CLEAR_NOTE_LABEL = re.compile(r"\[(?:[0-9]{1,3}|[A-Za-z])\]|[*†‡↩]{1,3}\ufe0e?")
_MAY_BE_MARKS = ("a", "sup", "span", "small", "font", "b", "i", "em", "strong")
_RAISED = re.compile(r"(?i)\bsup(?:er(?:script)?)?[0-9]*\b|vertical-align: ?(?:top|text-top|[0-9.])")
_NAMED_A_MARK = re.compile(r"(?i)\b(?:fn|ftn|(?:foot|end)?note)[-_]?(?:ref|mark|num|no|call|anchor)?[0-9]*\b")
# After a number, a letter or a unit, raised digits are a power.
_BEFORE_A_MARK = re.compile(
    r"[.,;:!?”’\"»。，」]$|[^\W\d]{4}(?<!met[re]{2})(?<!met[re]{2}s)$|[\u3040-\ud7a3]$"
)
_SENTENCE_END = re.compile(r"(?:[^\W\d]{3}\)?[.!?,;]|[。，])[”’\"»」]?$")
_LISTING = re.compile(
    r"(?i)code|listing|screen|source|console|terminal|shell|highlight|literal-block|language-"
)
_CODE = re.compile(
    r"[{}]$|\);$|^(?:[$%#>]|>>>) \w|^</?\w|\w\(.*\)[:;]?$|^[\w.\[\] ]+ [-+:]?= \S"
    r"|^(?:#include|import \w+$|//)|\s--?[a-z]+ .*/"
)
_SMALL_DIGITS = {
    "sup": str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻"),
    "sub": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"),
}
_HIDDEN = re.compile(r"display\s*:\s*none")
# Pinyin, glosses and emphasis dots are ruby too, but a model reads the base better.
_SPEAKABLE_RUBY = re.compile("[ぁ-ゖゝゞァ-ヺー-ヾ\uac00-\ud7a3 ]+")


def skip_reason(element: Element, named: dict[str, str], *, inline: bool) -> Skip | None:
    """`named` holds the element's attributes."""
    name = tag(element)
    types = f"{named.get('type', '')} {named.get('role', '').replace('doc-', '')}".split()
    reasons = [TYPES[kind] for kind in types if kind in TYPES]
    reasons += [_CLASSES[kind] for kind in named.get("class", "").lower().split() if kind in _CLASSES]
    for reason in reasons:
        if reason is Skip.NOTE and name in ("a", "sup"):
            reason = Skip.NOTE_MARK
        # Some books wrap a whole page in the element that marks its start.
        if reason not in MARKS or len(plain_text(element)) <= _LONGEST_MARK:
            return reason
    if "hidden" in named or _HIDDEN.search(named.get("style", "")):
        return Skip.HIDDEN
    if name == "nav":
        return Skip.CONTENTS
    if name == "pre" and _is_listing(element, named):
        return Skip.CODE
    return Skip.NOTE_MARK if inline and name in _MAY_BE_MARKS and _is_note_mark(element, named) else None


def _is_listing(element: Element, named: dict[str, str]) -> bool:
    """Verse and letters are set in `pre` too, so it takes a class, or lines that look like a program's."""
    kinds = " ".join([named.get("class", ""), named.get("type", ""), named.get("data-type", "")])
    if len(element.getparent()) == 1:
        kinds += " " + element.getparent().get("class", "")
    if _LISTING.search(kinds) or (len(element) == 1 and tag(element[0]) in ("code", "samp", "kbd")):
        return True
    lines = [line.strip() for line in "".join(element.itertext()).splitlines() if line.strip()]
    return sum(bool(_CODE.search(line[:200])) for line in lines) > len(lines) * 0.4


def pictured_character(named: dict[str, str]) -> str:
    """What an image stands for, if that is a character that the fonts lacked."""
    alt = named.get("alt", "").strip()
    if alt.startswith("※"):
        return aozora.character(alt)
    is_character = len(alt) == 1 or (len(alt) <= 4 and re.search("gaiji|glyph|char", named.get("class", "")))
    return alt if is_character and alt.isalnum() else ""


def _is_note_mark(element: Element, named: dict[str, str]) -> bool:
    if len(element.text or "") > _LONGEST_MARK or (len(element) and tag(element) not in ("a", "sup")):
        return False
    label = plain_text(element)
    if _CLEAR_NOTE_LABEL.fullmatch(label) and tag(element) in ("a", "sup"):
        return True
    if not _NOTE_LABEL.fullmatch(label):
        return False
    previous = element.getprevious()
    before = (element.getparent().text if previous is None else previous.tail) or ""
    is_number = label.strip("[]()")[0].isdecimal()
    if is_number and before[-1:].strip() and _NAMED_A_MARK.search(named.get("class", "")):
        return True
    if tag(element) == "sup" or _RAISED.search(f"{named.get('class', '')} {named.get('style', '')}"):
        return link_of(element) is not None or (
            bool((_BEFORE_A_MARK if is_number else _SENTENCE_END).search(before[-12:]))
        )
    if tag(element) != "a":
        stands_last = not (element.tail or "")[:1].strip() or before.endswith("。")
        return is_number and stands_last and bool(_SENTENCE_END.search(before[-12:]))
    raised = next(find_all(element, "sup"), None) is not None
    attached = before[-1:].strip() != "" and before[-1] not in "([–-"
    return "#" in named.get("href", "") and (raised or attached)


def link_of(element: Element) -> str | None:
    return next((href for link in find_all(element, "a") if (href := link.get("href"))), None)


def reading(element: Element, named: dict[str, str]) -> str | None:
    """The publisher's spoken form of an element: a ruby reading or an SSML alias."""
    if tag(element) == "ruby":
        parts = [plain_text(part) for part in find_all(element, "rt")]
        base_follows = len(element) and (element[-1].tail or "").strip()
        if parts and not base_follows and all(map(_SPEAKABLE_RUBY.fullmatch, parts)):
            return "".join(parts)
    if tag(element) in _SMALL_DIGITS and re.fullmatch("[-−]?[0-9]{1,4}", digits := plain_text(element)):
        return digits.translate(_SMALL_DIGITS[tag(element)])  # Or 10<sup>3</sup> would be 103.
    if "data-ssml" in named:
        try:
            return str(json.loads(named["data-ssml"])["sub"]["alias"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
    return named.get("alias") or named.get("data-ssml-sub-alias")
