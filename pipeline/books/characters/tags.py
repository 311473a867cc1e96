"""Reads the narration around a quotation: its speech tag, and who acts there."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from pipeline.books.characters.mentions import WORD, Mention, Name
from pipeline.books.characters.records import Gender, Paragraph
from pipeline.books.characters.words import (
    AUXILIARIES,
    NEEDS_PARTICLE,
    PEOPLE,
    PREPOSITIONS,
    PRONOUNS,
    SPEECH_VERBS,
)

_TOKEN = re.compile(rf"['’]s\b|{WORD.pattern}|[.!?]+|[,;:(]|[—–]|--")
_DETERMINERS = frozenset(["the", "a", "an", "his", "her", "my", "our", "their", "its", "this", "another"])
_NOBODY = frozenset(["someone", "somebody", "they", "we", "everyone", "everybody", "one", "both", "all"])
_JOINERS = frozenset(["and", "but", "when", "as", "while", "then", "until", "till", "before", "so"])
_PAUSES = frozenset([",", ";", ":", "(", "—", "–", "--"])
_LEADS_ON = re.compile(r"(?:[,:—–]|--|\w)[\s_-]*$")

Token = str | Name


class Subject(NamedTuple):
    """Who does something: one with a name, `he`, `I`, or one who is described, as `the old man` is."""

    kind: Literal["name", "pronoun", "narrator", "described"]
    name: Name | None = None
    gender: Gender | None = None
    phrase: str = ""


class Setting(NamedTuple):
    """What a quotation's own paragraph says of it."""

    tag: Subject | None
    hearer: Name | None
    before: list[Subject]
    """The subjects of the sentences since the last quotation."""
    after: Subject | None
    runs_on: bool
    """Whether it goes on with the sentence of the last quotation."""


def sentences(text: str, start: int, end: int, mentions: list[Mention]) -> list[list[Token]]:
    tokens: list[Token] = []
    for mention in mentions:
        if start <= mention.start < end:
            tokens += [*_TOKEN.findall(text[start : mention.start].lower()), mention.name]
            start = mention.end
    tokens += _TOKEN.findall(text[start:end].lower())
    stops = [at for at, token in enumerate(tokens) if isinstance(token, str) and token[0] in ".!?"]
    parts = (tokens[a + 1 : b] for a, b in pairwise([-1, *stops, len(tokens)]))
    return [part for part in parts if not _PAUSES.issuperset(part)]


def settings(paragraph: Paragraph, mentions: list[Mention]) -> Iterator[Setting]:
    text, spans = paragraph.text, paragraph.narration()
    stretches = [sentences(text, *span, mentions) for span in spans]
    was_tagged = False
    for at, (start, end) in enumerate(paragraph.speeches):
        before, after = stretches[at], stretches[at + 1]
        leads_on = bool(before and _LEADS_ON.search(text[max(spans[at][0], start - 12) : start]))
        runs_on = bool(at) and leads_on and len(before) == 1 and was_tagged
        is_closed = text[start:end].rstrip("\"'”’»_ ").endswith(".") and not text[start:end].endswith(
            "..", 0, -1
        )
        is_small = text[end:][:6].lstrip(" -—–,_")[:1].islower()
        tag = None
        next_is_led = (
            len(after) == 1 and at + 2 < len(spans) and _LEADS_ON.search(text[slice(*spans[at + 1])][-12:])
        )
        if after and not (is_closed and not is_small and next_is_led):
            tag = _tag_after(after[0], is_open=is_small or text[start:end].rstrip("\"'”’»_ ").endswith(","))
            if tag and is_closed and not is_small and len(after[0]) > 4:
                tag = None
        clause = after[0] if tag else []
        was_tagged = tag is not None
        if not tag and leads_on and not runs_on:
            tag, clause = tag_before(before[-1]), before[-1]
        actors = [actor for sentence in before if (actor := subject_of(sentence))]
        yield Setting(tag, _hearer(clause, tag), actors, subject_of(after[0]) if after else None, runs_on)


def _phrase(tokens: list[Token], at: int) -> tuple[Subject, int] | None:
    """The noun phrase that starts here, and where it ends."""
    word = tokens[at] if at < len(tokens) else None
    if word in ("he", "she"):
        return Subject("pronoun", gender=PRONOUNS[str(word)]), at + 1
    if word == "i":
        return Subject("narrator"), at + 1
    if word in _NOBODY:
        return Subject("described", phrase=str(word)), at + 1
    if word in ("poor", "old", "young", "little") and isinstance([*tokens, ""][at + 1], Name):
        at, word = at + 1, tokens[at + 1]
    if isinstance(word, Name):
        if tokens[at + 1 : at + 2] not in (["'s"], ["’s"]):
            return Subject("name", word), at + 1
        if "voice" in tokens[at + 2 : at + 4]:
            return Subject("name", word), tokens.index("voice", at) + 1
        at += 1
    elif word not in _DETERMINERS:
        return None
    words: list[str] = []
    for token in tokens[at + 1 : at + 5]:
        if isinstance(token, Name):
            if tokens[at + len(words) + 2 :][:1] in (["'s"], ["’s"]):
                break
            return Subject("name", token), at + len(words) + 2
        is_verb = token in SPEECH_VERBS or token in AUXILIARIES or token.endswith(("ly", "ing", "ed"))
        if token in _PAUSES or token in PREPOSITIONS or token in _JOINERS or token == "who":
            break
        if words and (is_verb or (words[-1] in PEOPLE and token not in PEOPLE)):
            break
        words.append(token)
    if not words:
        return None
    phrase = f"{word} {' '.join(words)}"
    return Subject("described", gender=PEOPLE.get(words[-1]), phrase=phrase), at + len(words) + 1


def _past_adverbs(tokens: list[Token], at: int) -> int:
    while at < len(tokens) and (tokens[at] in AUXILIARIES or str(tokens[at]).endswith("ly")):
        if isinstance(tokens[at], Name):
            break
        at += 1
    return at


def _says(tokens: list[Token], at: int) -> bool:
    if at >= len(tokens) or tokens[at] not in SPEECH_VERBS:
        return False
    return tokens[at] not in NEEDS_PARTICLE or tokens[at + 1 : at + 2] in (["on"], ["in"], ["out"], ["forth"])


def _tag_after(tokens: list[Token], *, is_open: bool) -> Subject | None:
    """`said Ann` or `Ann said`. Where the speech has not ended its sentence, any verb will do."""
    start = next(at for at, token in enumerate(tokens) if token not in _PAUSES)
    if found := _phrase(tokens, start):
        is_person = found[0].kind != "described" or found[0].phrase.split()[-1] in PEOPLE
        return found[0] if _says(tokens, _past_adverbs(tokens, found[1])) or (is_open and is_person) else None
    verb = _past_adverbs(tokens, start)
    if verb < len(tokens) and (
        tokens[verb] in SPEECH_VERBS or (is_open and str(tokens[verb]).endswith("ed"))
    ):
        at = verb + 1 + (tokens[verb + 1 : verb + 2] in (["on"], ["in"], ["out"]))
        if found := _phrase(tokens, at):
            return found[0]
    if tokens[start] in ("was", "came") and (found := _phrase(tokens, start + 1)):
        owner = tokens[start + 1]
        if isinstance(owner, Name):
            return Subject("name", owner)
        if owner in ("his", "her", "my"):
            return Subject("narrator") if owner == "my" else Subject("pronoun", gender=PRONOUNS[owner])
    return None


def _subjects(tokens: list[Token]) -> Iterator[tuple[int, Subject]]:
    """The people who open a sentence's clauses."""
    for at, token in enumerate(tokens):
        opens = at == 0 or tokens[at - 1] in _PAUSES or tokens[at - 1] in _JOINERS
        is_nominative = token in ("he", "she", "i")
        if not (opens or is_nominative or isinstance(token, Name)) or not (found := _phrase(tokens, at)):
            continue
        subject, end = found
        follows = tokens[_past_adverbs(tokens, end) :][:1]
        acts = bool(follows) and (follows[0] in SPEECH_VERBS or str(follows[0]).endswith("ed"))
        acts &= tokens[at - 1] not in PREPOSITIONS
        if subject.kind == "described":
            if subject.phrase.split()[-1] in PEOPLE or _says(tokens, end):
                yield at, subject
        elif is_nominative or at == 0 or (opens and end < len(tokens)) or acts:
            yield at, subject


def subject_of(tokens: list[Token]) -> Subject | None:
    return next((subject for _, subject in _subjects(tokens)), None)


def tag_before(tokens: list[Token]) -> Subject | None:
    """Of a sentence that leads into speech: `Ann turned to him, and said,`."""
    verb = next((at for at in reversed(range(len(tokens))) if _says(tokens, at)), None)
    if verb is None:
        return None
    if (verb == 0 or tokens[verb - 1] == "then") and (found := _phrase(tokens, verb + 1)):
        return found[0]
    subjects = [(at, subject) for at, subject in _subjects(tokens) if at < verb]
    for at, subject in subjects:
        if (found := _phrase(tokens, at)) and _past_adverbs(tokens, found[1]) == verb:
            return subject
    main = [s for at, s in subjects if at == 0 or tokens[at - 1] in (";", "but", "when", "and", "then")]
    return main[-1] if main else subjects[0][1] if subjects else None


def _hearer(tokens: list[Token], tag: Subject | None) -> Name | None:
    for before, token in pairwise(tokens):
        if isinstance(token, Name) and before in ("to", "at", "addressing", "told", "towards", "toward"):
            return None if tag and tag.name == token else token
    return None
