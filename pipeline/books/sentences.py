"""Finds where sentences end, inside quotations too."""

from __future__ import annotations

import re
from itertools import pairwise

import sentencex

from pipeline.books.cutting import trim
from pipeline.languages import Language, in_any, rules_of

# Hidden from the library, which never ends a sentence inside a quotation, however long that is.
_QUOTES = re.compile(r"[\"“”„«»‹›「」『』_*\n\t'‘’](?<!\w['‘’](?=\w))")
_MARKS = "\"“”„«»‹›「」『』_*'‘’‚"
_QUOTED_QUESTION = re.compile(r"[!?][\"”’']\s*$")
# The library misses these after a dash, and outside the language that they belong to.
_TITLE = re.compile(rf"\b{in_any('before_a_name')}\.\s*$")
_BEFORE_A_NUMBER = re.compile(rf"\b{in_any('before_a_number')}\.\s*$")
_AFTER_A_QUOTATION = re.compile(in_any("after_a_quotation"))
_INITIAL = re.compile(r"(?<![\w'’.])(?:[A-ZÀ-ÞА-Я]|MM)\.\s*$")
_ORDINAL = re.compile(r"(?<![\w,:])(?:[0-9]{1,3}|[IVXL]{1,6})\.\s*$")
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
        is_first, position = not position, found + len(sentence.strip())
        if not is_first and found not in inside_items:
            border = _between_quotes(text, found)
            if _is_border(text, border, found, rules_of(language)):
                borders.add(border)
    spans = (trim(text, start, end) for start, end in pairwise(sorted({0, *borders, len(text)})))
    return [(start, end) for start, end in spans if start < end]


def _between_quotes(text: str, start: int) -> int:
    """Where to cut before the sentence at `start`: after the marks that close, before those that open."""
    first = start
    while first and (text[first - 1] in _MARKS or text[first - 1].isspace()):
        first -= 1
    between = text[first:start]
    if not between.strip():
        return start
    if any(character.isspace() for character in between):
        # A mark belongs to the words that it touches. One that stands free is French.
        opening = re.search(r"(?<=\s)(?:[«‹“]\s*)*\S*$", between)
        return first + opening.start() if opening else start
    if between[0] == '"' and text.count('"', 0, first) % 2 == 0:
        return first
    return first + len(between) - len(between[between[0] == '"' :].lstrip("”’」』»›"))


def _is_border(text: str, border: int, first_letter: int, rules: Language) -> bool:
    before, after = text[max(0, border - 12) : border], text[first_letter : first_letter + 60]
    if after.lstrip("—–- ")[:1].islower() or (after[:1] in ",;:)]）—" and not before[-1:].isspace()):
        return False
    if _TITLE.search(before) or (after[:1].isdecimal() and _BEFORE_A_NUMBER.search(before)):
        return False
    if rules.has_full_stops and not _ENDING.search(before):
        return False
    if (
        before.rstrip()[-1:] in tuple('」』”"’')
        and border == first_letter
        and _AFTER_A_QUOTATION.match(after)
    ):
        return False
    if rules.abbreviations and re.search(rf"\b(?:{rules.abbreviations})\.\s*$", before):
        return False
    is_ordinal = rules.after_an_ordinal and border == first_letter and _ORDINAL.search(before)
    if is_ordinal and re.match(rules.after_an_ordinal, after):
        return False
    if rules.joins_initials and _INITIAL.search(before):
        return False
    after_question = border == first_letter and _QUOTED_QUESTION.search(before)
    return not (after_question and rules.speech_tag and re.match(rules.speech_tag, after))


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
