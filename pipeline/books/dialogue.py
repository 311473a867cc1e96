"""Finds speech in a paragraph."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TypeAlias

from pipeline.languages import Language, languages, rules_of

Span: TypeAlias = tuple[int, int]

_CLOSERS = {marks[0]: marks[1:] for language in languages().values() for marks in language.quotes}
# These four also close a quotation or stand for an apostrophe, so they open one only before a word.
_SURE = re.escape("".join(_CLOSERS.keys() - set("\"»‘'›‚")))
_OPENER = re.compile(
    rf"[{_SURE}]|(?<![\w.,!?])[\"»](?=\S)|(?<![\w.,!?])[‘'](?![Tt](?:is|was|were|will)\b)(?=[^\Wa-z\d])"
)
_DASH = r"(?:[—―–]|--?)"
_OPENS_WITH_A_DASH = re.compile(
    r"(?:[—―–]|--)(?![—―–-])|-(?= ?[^\W\d]| ?[¿¡.…«\"])(?=.*[.!?…:,][\W_]*$)", re.DOTALL
)
# Where a turn may start or end: a line that ends a sentence, a dash on a new line or after a colon.
_TURN = re.compile(rf"(?<=[.!?…:»”\"])\n|\n(?={_DASH})|(?<=: )(?={_DASH} ?[¿¡]?[A-ZÀ-ÞА-ЯЁ])")
_INNER_DASH = re.compile(
    rf"(?<=\S)(?P<closing>{_DASH}[.,;:]?)(?!\S)|(?<= ){_DASH}[.,;:]?|(?<=[,.!?…]){_DASH}"
)
_AFTER_A_CLAUSE = re.compile(r"(?:[,!?…]|\.\.\.) ")
_END_OF_TAG = re.compile(
    r"(?<!\bM)(?<!\bMr)(?<!\bMrs)[.;:!?…]+(?= |$)|(?= ?»)|$"
    r"|,(?= (?!en |qui |avec |d['’]une? |sans |\w+(?:ant|ing|ndo)\b))"
)
_APOSTROPHE = re.compile(r"(?<=\w)[’']|[’'](?=\w)")
_SPEECH_ENDING = re.compile(r"[.,!?…—;:。、！？，-][\W_]*$")


def uses_dashes(paragraphs: list[str], language: str) -> bool:
    """In English a dash is likelier to open an attribution, unless the book has few quotation marks."""
    openings = [line[:2] for text in paragraphs for line in text.split("\n")]
    dashes = sum(opening.startswith(("—", "―", "–", "--")) for opening in openings)
    return rules_of(language).dash_opens_speech or dashes > 1 + sum(line[:1] in _CLOSERS for line in openings)


def speech_spans(text: str, language: str, *, dashes: bool = False) -> list[Span]:
    """`dashes` lets a dash open speech even in a language that seldom has that."""
    rules = rules_of(language)
    spans: list[Span] = []
    done = 0
    borders = [turn.end() for turn in _TURN.finditer(text)] if dashes or rules.dash_opens_speech else None
    for start, end in pairwise([0, *borders, len(text)]) if borders is not None else ():
        if _OPENS_WITH_A_DASH.match(text, start, end):
            spans += _quoted(text[:start], done, rules) + _after_a_dash(text[:end], start, rules)
            done = end
    return spans + _quoted(text, done, rules)


def _quoted(text: str, position: int, rules: Language) -> list[Span]:
    """Speech that is never closed runs to the paragraph's end. A quoted "term" is not speech."""
    spans = []
    while opener := _OPENER.search(text, position):
        start, position = opener.start(), _end_of_quotation(text, opener)
        inside, before = text[start + 1 : position - 1], text[max(0, start - 2) : start].strip()
        introduced = (
            start == 0 or text[start - 1] == "\n" or before.endswith((":", ",", "：", "。", ".", "!", "?"))
        )
        if introduced or position == len(text) > start + 40 or _SPEECH_ENDING.search(inside[-4:]):
            position += text[position : position + 1] in (",", ".")
            whole = [(start, position)]
            spans += whole if rules.tags_between_dashes else _without_tag(text[:position], start, rules)
    return spans


def _after_a_dash(text: str, start: int, rules: Language) -> list[Span]:
    """Spanish and Russian open speech with a dash, and set the narrator's words between two more."""
    borders = [start]
    for dash in _INNER_DASH.finditer(text, start + 2) if rules.tags_between_dashes else ():
        before, after = text[: dash.start()].rstrip(), text[dash.end() :]
        is_tag = rules.inner_tag and re.match(rf"\s*(?:{rules.inner_tag})\b", after)
        if len(borders) % 2 == 0:
            is_punctuated = before[-1] in ",.!?…:;" or dash[0][-1] in ".,;:"
            if (
                dash["closing"]
                or is_punctuated
                or not after.lstrip()[:1].islower()
                or re.search(rules.inner_tag or "$^", before[-25:])
            ):
                borders.append(dash.end() if dash["closing"] or dash[0][-1] in ".,;:" else dash.start())
        elif is_tag or before[-1] in ",.!?…;" or (not dash["closing"] and after[:1].isalpha()):
            borders.append(dash.start())
    if len(borders) == 1:
        return _without_tag(text, start, rules)
    return list(zip(borders[::2], [*borders[1::2], len(text)], strict=False))


def _without_tag(text: str, start: int, rules: Language) -> list[Span]:
    """The speech from `start` on, around the narrator's words in it: `Oui, dit-elle, je pars.`"""
    spans = []
    for clause in _AFTER_A_CLAUSE.finditer(text, start) if rules.inner_tag else ():
        tag = re.compile(rf"(?:{rules.inner_tag})\b").match(text, clause.end())
        if tag and clause.start() > start and (end := _END_OF_TAG.search(text, tag.end())):
            spans.append((start, clause.end()))
            start = end.end()
    return [*spans, (start, len(text))] if re.search(r"\w", text[start:]) else spans


def _end_of_quotation(text: str, opener: re.Match[str]) -> int:
    for closer in re.compile(f"[{_CLOSERS[opener[0]]}]").finditer(text, opener.end()):
        if not _APOSTROPHE.match(text, closer.start()):
            return closer.end()
        if not re.match(r"\w", text[closer.end() : closer.end() + 1]) and not re.search(
            r"(?:s|in)$", text[closer.start() - 2 : closer.start()]
        ):
            return closer.end()
    return len(text)
