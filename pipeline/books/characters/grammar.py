"""Just enough of English grammar to find who does something in a sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from pipeline.books.characters.mentions import WORD, Mention, Name
from pipeline.books.characters.records import Gender
from pipeline.books.characters.words import (
    ANYBODY,
    AUXILIARIES,
    KIN,
    NEEDS_PARTICLE,
    PEOPLE,
    PREPOSITIONS,
    PRONOUNS,
    SPEECH_VERBS,
)

_TOKEN = re.compile(rf"['’]s\b|{WORD.pattern}|[.!?]+|[,;:(]|[—–]|--")
_DETERMINERS = frozenset(["the", "a", "an", "his", "her", "my", "our", "their", "its", "this", "another"])
_NOBODY = frozenset(["someone", "somebody", "they", "we", "everyone", "everybody", "one", "both", "all"])
JOINERS = frozenset(["and", "but", "when", "as", "while", "then", "until", "till", "before", "so"])
_ADVERBS = frozenset(
    ["there", "here", "now", "afterwards", "presently", "last", "length", "moment", "whilst"]
)
PAUSES = frozenset([",", ";", ":", "(", "—", "–", "--"])

Token = str | Name


class Subject(NamedTuple):
    """Who does something: one with a name, `he`, `I`, or one who is described, as `the old man` is."""

    kind: Literal["name", "pronoun", "narrator", "described"]
    name: Name | None = None
    gender: Gender | None = None
    phrase: str = ""

    @property
    def role(self) -> str:
        """`the mariner`, of `the elderly mariner`; or `my aunt`. Empty where it could be anybody."""
        first, *rest = self.phrase.split() or [""]
        is_role = rest and (rest[-1] not in ANYBODY if first == "the" else first == "my" and self.gender)
        return f"{first} {rest[-1]}" if is_role else ""


def sentences(text: str, start: int, end: int, mentions: list[Mention]) -> list[list[Token]]:
    tokens: list[Token] = []
    for mention in mentions:
        if start <= mention.start < end:
            tokens += [*_TOKEN.findall(text[start : mention.start].lower()), mention.name]
            start = mention.end
    tokens += _TOKEN.findall(text[start:end].lower())
    stops = [at for at, token in enumerate(tokens) if isinstance(token, str) and token[0] in ".!?"]
    parts = (tokens[a + 1 : b] for a, b in pairwise([-1, *stops, len(tokens)]))
    return [part for part in parts if not PAUSES.issuperset(part)]


def noun_phrase(tokens: list[Token], at: int) -> tuple[Subject, int] | None:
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
    if word in KIN and says(tokens, at - 1) != says(tokens, at + 1):
        return Subject("described", gender=PEOPLE.get(str(word)), phrase=f"the {word}"), at + 1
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
        if token in PAUSES or token in PREPOSITIONS or token in JOINERS or token == "who":
            break
        if words and (is_verb or (words[-1] in PEOPLE and token not in PEOPLE)):
            break
        words.append(token)
    if not words:
        return None
    phrase = f"{word} {' '.join(words)}"
    return Subject("described", gender=PEOPLE.get(words[-1]), phrase=phrase), at + len(words) + 1


def past_adverbs(tokens: list[Token], at: int) -> int:
    while at < len(tokens) and (tokens[at] in AUXILIARIES or str(tokens[at]).endswith("ly")):
        if isinstance(tokens[at], Name):
            break
        at += 1
    return at


def says(tokens: list[Token], at: int) -> bool:
    if not 0 <= at < len(tokens) or tokens[at] not in SPEECH_VERBS:
        return False
    return tokens[at] not in NEEDS_PARTICLE or tokens[at + 1 : at + 2] in (["on"], ["in"], ["out"], ["forth"])


def subjects_in(tokens: list[Token]) -> Iterator[tuple[int, Subject]]:
    """The people who open a sentence's clauses."""
    for at, token in enumerate(tokens):
        opens = at == 0 or tokens[at - 1] in PAUSES or tokens[at - 1] in JOINERS | _ADVERBS
        is_nominative = token in ("he", "she", "i")
        if not (opens or is_nominative or isinstance(token, Name)) or not (found := noun_phrase(tokens, at)):
            continue
        subject, end = found
        follows = tokens[past_adverbs(tokens, end) :][:1]
        acts = bool(follows) and (follows[0] in SPEECH_VERBS or str(follows[0]).endswith("ed"))
        acts &= tokens[at - 1] not in PREPOSITIONS
        if subject.kind == "described":
            if subject.phrase.split()[-1] in PEOPLE or says(tokens, end):
                yield at, subject
        elif is_nominative or at == 0 or (opens and end < len(tokens)) or acts:
            yield at, subject


def subject_of(tokens: list[Token]) -> Subject | None:
    return next((subject for _, subject in subjects_in(tokens)), None)
