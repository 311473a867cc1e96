"""Finds where sentences end, inside quotations too."""

from __future__ import annotations

import re
from itertools import pairwise

import sentencex

from pipeline.books.cutting import trim

# The library never ends a sentence inside a quotation, and speeches run for pages, so it is not shown them.
_QUOTES = re.compile(r"[\"“”„«»‹›「」『』_*\n\t]|(?<!\w)['‘’]|['‘’](?!\w)")
_OPENING = re.compile(r"(?:[«‹]\s?|[“„「『\"‘'_*»])+$")
_SAID = (
    "said|asked|answered|replied|cried|shouted|whispered|called|exclaimed|demanded|muttered|murmured|"
    "inquired|added|repeated|continued|yelled|screamed|snapped|thought|wondered|returned|interrupted"
)
_SPEECH_TAG = re.compile(rf"(?:(?:Mrs?|Dr|St)\. )?(?:[A-Z][\w'’]* ){{1,3}}(?:{_SAID})\b(?! ?[,:] ?[\"“‘])")
_QUOTED_QUESTION = re.compile(r"[!?][\"”’']\s*$")
# The library misses these after a dash, and outside the language that they belong to.
_TITLE = re.compile(
    r"\b(?:Mrs?|Ms|MRS?|Messrs|Mmes?|Mlles?|Mgr|Prof|Capt|Lieut|Sgt|Mt)\.\s*$|[—–-](?:Dr|St)\.\s*$"
)
_BEFORE_A_NUMBER = re.compile(
    r"\b(?:(?i:ch|chap|vols?|figs?|eq|op|pp?|ca?)|Cor|Gen|Matt|Rev|Rom|Ps|Art|[0-9]{1,2}s)\.\s*$"
)
_INITIAL = re.compile(r"(?<![\w'’.])(?:[A-ZÀ-Þ]|MM)\.\s*$")
_LIST_ITEM = re.compile(r"(?<!\S)(?:[•⁃] ?)?(?:([0-9]{1,2})|([a-z]))(?:\.\)|[.)])(?= [A-Z])")
_ENDING = re.compile(r"[^\w\s][\W_]*$")


def sentence_spans(text: str, language: str) -> list[tuple[int, int]]:
    """The start and end of each sentence. Together they hold all of the text but its outer spaces."""
    items = _list_items(text)
    masked = _QUOTES.sub(" ", text)
    borders = {item.start() for item in items}
    inside_items = {item.end() + 1 for item in items}
    position = 0
    for sentence in sentencex.segment(language, masked):
        found = masked.find(sentence.strip(), position)
        if found < 0:
            break
        position = found + len(sentence.strip())
        if found and found not in inside_items:
            border = _before_opening_quotes(text, found)
            if _is_border(text, border, found, language):
                borders.add(border)
    spans = (trim(text, start, end) for start, end in pairwise(sorted({0, *borders, len(text)})))
    return [(start, end) for start, end in spans if start < end]


def _before_opening_quotes(text: str, start: int) -> int:
    opening = _OPENING.search(text, max(0, start - 6), start)
    if opening and (not opening.start() or text[opening.start() - 1].isspace() or opening[0][0] in "「『“"):
        return opening.start()
    return start


def _is_border(text: str, border: int, first_letter: int, language: str) -> bool:
    before, after = text[max(0, border - 12) : border], text[first_letter : first_letter + 60]
    has_stops = language not in ("th", "lo", "km", "my")
    if after.lstrip("—–- ")[:1].islower() or (after[:1] in ",;:)]）—" and not before[-1:].isspace()):
        return False
    if _TITLE.search(before) or (after[:1].isdecimal() and _BEFORE_A_NUMBER.search(before)):
        return False
    if has_stops and not _ENDING.search(before):
        return False
    if before.rstrip()[-1:] in tuple("」』") and after.startswith(("と", "って")):
        return False
    if language != "en":
        return not _INITIAL.search(before)
    return not (border == first_letter and _QUOTED_QUESTION.search(before) and _SPEECH_TAG.match(after))


def _list_items(text: str) -> list[re.Match[str]]:
    """The markers of a list that is run into one line: `1. First 2. Second`."""
    items: list[re.Match[str]] = []
    expected = None
    for item in _LIST_ITEM.finditer(text) if _LIST_ITEM.match(text) else ():
        value = int(item[1]) if item[1] else ord(item[2])
        if expected in (None, value):
            items.append(item)
            expected = value + 1
    return items
