"""Reads the narration around a quotation: its speech tag, and who acts there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pipeline.books.characters.grammar import (
    JOINERS,
    PAUSES,
    Subject,
    Token,
    noun_phrase,
    past_adverbs,
    says,
    sentences,
    subject_of,
    subjects_in,
)
from pipeline.books.characters.mentions import Mention, Name
from pipeline.books.characters.records import Paragraph
from pipeline.books.characters.words import (
    AUXILIARIES,
    HERALDS,
    PEOPLE,
    PREPOSITIONS,
    PRONOUNS,
    SPEECH_VERBS,
)

_OPEN_A_MAIN_CLAUSE = frozenset([";", "but", "when", "and", "then", "until", "till", "whilst", "while"])
_UTTERANCES = frozenset(["voice", "answer", "reply", "cry", "words", "question", "inquiry", "of"])
_LEADS_ON = re.compile(r"(?:[,:—–]|--|\w)[\s_-]*$")


class Setting(NamedTuple):
    """What a quotation's own paragraph says of it."""

    tag: Subject | None
    hearer: Name | None
    before: list[Subject]
    """The subjects of the sentences since the last quotation."""
    after: Subject | None
    runs_on: bool
    """Whether nothing but the last quotation's tag lies between the two."""


def settings(paragraph: Paragraph, mentions: list[Mention]) -> Iterator[Setting]:
    text, spans = paragraph.text, paragraph.narration()
    stretches = [sentences(text, *span, mentions) for span in spans]
    # Whether each stretch of narration runs into the next quotation with no full stop.
    leads = [bool(_LEADS_ON.search(text[max(start, end - 12) : end])) for start, end in spans[:-1]] + [False]
    was_tagged = False
    for at, (start, end) in enumerate(paragraph.speeches):
        before, after = stretches[at], stretches[at + 1]
        runs_on = len(before) == 1 and was_tagged
        lead = None
        if before and leads[at]:
            lead = tag_before(_past_the_tag(before[0]) if runs_on else before[-1])
        elif before and not runs_on:
            lead = announced(before[-1])
        words = text[start:end].rstrip("\"'”’»_ ")
        is_small = text[end:][:6].lstrip(" -—–,_")[:1].islower()
        tag = after and _tag_after(after[0], is_open=not lead and (is_small or words.endswith(",")))
        if after and words.endswith(".") and not words.endswith("..") and not is_small:
            # What follows a full stop is seldom a tag: `Ann sighed.` may be anyone's answer.
            is_led = len(after) == 1 and leads[at + 1]
            tag = None if runs_on or lead or is_led or len(after[0]) > 4 else tag
        was_tagged, clause = bool(tag), after[0] if tag else before[-1] if lead else []
        actors = [actor for sentence in before if (actor := subject_of(sentence))]
        speaker, next_actor = tag or lead, subject_of(after[0]) if after else None
        yield Setting(speaker, _hearer(clause, speaker), actors, next_actor, runs_on)


def _past_the_tag(tokens: list[Token]) -> list[Token]:
    """Of `said Ann; and Tom answered,`."""
    return next((tokens[at:] for at in range(2, len(tokens)) if tokens[at] in JOINERS | {";", "that"}), [])


def _tag_after(tokens: list[Token], *, is_open: bool) -> Subject | None:
    """`said Ann` or `Ann said`. Where the speech has not ended its sentence, any verb will do."""
    start = next(at for at, token in enumerate(tokens) if token not in PAUSES)
    if found := noun_phrase(tokens, start):
        is_person = found[0].kind != "described" or found[0].phrase.split()[-1] in PEOPLE
        return found[0] if says(tokens, past_adverbs(tokens, found[1])) or (is_open and is_person) else None
    verb = past_adverbs(tokens, start)
    if verb < len(tokens) and (
        tokens[verb] in SPEECH_VERBS or (is_open and str(tokens[verb]).endswith("ed"))
    ):
        at = verb + 1 + (tokens[verb + 1 : verb + 2] in (["on"], ["in"], ["out"]))
        if found := noun_phrase(tokens, at):
            return found[0]
    if tokens[start] in ("was", "were", "came", "had"):  # `was all Ann's reply`, `came from Ann`
        owner = next((token for token in tokens[start + 1 :] if token not in ("all", "been", "from")), "")
        if isinstance(owner, Name):
            return Subject("name", owner)
        if owner in ("his", "her", "my"):
            return Subject("narrator") if owner == "my" else Subject("pronoun", gender=PRONOUNS[owner])
    return None


def tag_before(tokens: list[Token]) -> Subject | None:
    """Of a sentence that leads into speech: `Ann turned to him, and said,`."""
    for at in range(max(0, len(tokens) - 6), len(tokens)):
        if isinstance(name := tokens[at], Name):
            is_agent = tokens[at - 1] in ("by", "from") and says(tokens, at - 2)
            if is_agent or (
                tokens[at + 1 : at + 2] in (["'s"], ["’s"]) and tokens[at - 1] not in ("at", "on")
            ):
                rest = set(tokens[at + 2 :])
                if is_agent or rest & _UTTERANCES or not rest:
                    return Subject("name", name)
    verb = next((at for at in reversed(range(len(tokens))) if says(tokens, at)), None)
    if verb is None:
        return None
    if (verb == 0 or tokens[verb - 1] == "then") and (found := noun_phrase(tokens, verb + 1)):
        return found[0]
    subjects = [(at, subject) for at, subject in subjects_in(tokens) if at < verb]
    near = verb
    while near and isinstance(word := tokens[near - 1], str) and (word in AUXILIARIES or word.endswith("ly")):
        near -= 1
    if near and isinstance(name := tokens[near - 1], Name) and tokens[max(0, near - 2)] not in PREPOSITIONS:
        return Subject("name", name)
    for at, subject in subjects:
        if (found := noun_phrase(tokens, at)) and past_adverbs(tokens, found[1]) == verb:
            return subject
    main = [(at, one) for at, one in subjects if at == 0 or tokens[at - 1] in _OPEN_A_MAIN_CLAUSE]
    for at, token in enumerate(tokens[:verb]):
        # `Ann, who was there, said`; but not `Tom saw Ann, who was there, and said`.
        is_relative = tokens[at + 1 : at + 3] == [",", "who"] and tokens[near - 1] != "and"
        if isinstance(token, Name) and is_relative:
            main.append((at, Subject("name", token)))
    if main:
        return max(main, key=lambda pair: pair[0])[1]
    return subjects[0][1] if subjects else None


def announced(tokens: list[Token]) -> Subject | None:
    """Of a whole sentence that tells who speaks next: `Ann interposed.`"""
    found = noun_phrase(tokens, 0)
    verb = past_adverbs(tokens, found[1]) if found else 0
    return found[0] if found and len(tokens) < 12 and says(tokens, verb) and tokens[verb] in HERALDS else None


def _hearer(tokens: list[Token], tag: Subject | None) -> Name | None:
    for before, token in pairwise(tokens):
        if isinstance(token, Name) and before in ("to", "at", "addressing", "told", "towards", "toward"):
            return None if tag and tag.name == token else token
    return None
