"""Finds the proper names in a book's paragraphs."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.books.characters.names import GIVEN_NAMES
from pipeline.books.characters.records import Paragraph
from pipeline.books.characters.words import (
    HUMAN_VERBS,
    NOT_NAMES,
    PARTICLES,
    SHORT_TITLES,
    SPEECH_VERBS,
    TITLES,
)

WORD = re.compile(r"(?:[OMD]['’](?=[A-Z]))?[^\W\d_]+(?:-[^\W\d_]+)*")
_LONGEST = 5


class Name(NamedTuple):
    title: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        parts = filter(None, (self.title, *self.words))
        return " ".join(part + "." * (part in SHORT_TITLES or len(part) == 1) for part in parts)


class Mention(NamedTuple):
    start: int
    end: int
    name: Name
    is_spoken: bool


def find_mentions(paragraphs: list[Paragraph]) -> list[list[Mention]]:
    words = [list(WORD.finditer(paragraph.text)) for paragraph in paragraphs]
    proper = _proper_words(paragraphs, words)
    return [list(_mentions(*pair, proper)) for pair in zip(paragraphs, words, strict=True)]


def _is_capitalised(word: str) -> bool:
    return word[0].isupper() and not word.isupper() and word.lower() not in NOT_NAMES


def _proper_words(paragraphs: list[Paragraph], words: list[list[re.Match[str]]]) -> set[str]:
    """Those that have a capital where no sentence starts, or that stand beside a verb of speech."""
    small, inner, acting = Counter[str](), Counter[str](), Counter[str]()
    pairs = Counter[tuple[str, str]]()
    for (text, speeches, _), found in zip(paragraphs, words, strict=True):
        ends, edges = {end for _, end in speeches}, [edge for span in speeches for edge in span]
        for at, match in enumerate(found):
            word, start = match[0], match.start()
            if not _is_capitalised(word):
                small[word] += 1
                continue
            before = found[at - 1][0] if at else ""
            gap = text[found[at - 1].end() : start] if at else ""
            after = found[at + 1][0] if at + 1 < len(found) else ""
            may_be_given = not (word.endswith(("ly", "ing", "day")) or bisect_right(edges, start) % 2)
            if may_be_given and after[:1].isupper() and text[match.end()] == " ":
                pairs[word, after] += 1
            inner[word] += gap in (" ", ", ", "; ") or (gap == ". " and before in SHORT_TITLES)
            if after in HUMAN_VERBS and text[match.end()] == " ":
                acting[word] += 2 if start - 1 in ends else 1
            acting[word] += 2 * (gap == " " and before in SPEECH_VERBS and found[at - 1].start() - 1 in ends)
    # `Kiran Patel`, at the start of a sentence, and no other Patel.
    given = {
        word for (word, after), count in pairs.items() if count == inner[after] and not small[word.lower()]
    }
    return given | {
        word
        for word in inner
        if 2 * inner[word] + (word in GIVEN_NAMES) > small[word.lower()]
        or acting[word] >= (1 if not small[word.lower()] else 2 if inner[word] else 4)
    }


def _mentions(paragraph: Paragraph, words: list[re.Match[str]], proper: set[str]) -> Iterator[Mention]:
    text, edges = paragraph.text, [edge for span in paragraph.speeches for edge in span]
    run: list[re.Match[str]] = []
    for match in [*words, None]:
        word = match[0] if match else ""
        if run and not (match and _continues(run, match, text, proper)):
            while run and (run[-1][0] in PARTICLES or len(run[-1][0]) == 1):
                run.pop()
            if name := _name([part[0] for part in run], proper):
                yield Mention(
                    run[0].start(), run[-1].end(), name, bisect_right(edges, run[0].start()) % 2 == 1
                )
            run = []
        if match and (run or word in proper or word in TITLES):
            run.append(match)


def _continues(run: list[re.Match[str]], match: re.Match[str], text: str, proper: set[str]) -> bool:
    last, word, gap = run[-1][0], match[0], text[run[-1].end() : match.start()]
    is_short = last in SHORT_TITLES or len(last) == 1
    if len(run) > _LONGEST or not (gap in (" ", "\n", "\xa0") or (is_short and gap in (". ", ".", ".\xa0"))):
        return False
    if word in TITLES and word in SHORT_TITLES and last not in TITLES:
        return False
    is_initial = len(word) == 1 and word.isupper() and word != "I" and text[match.end() :][:1] == "."
    return word in proper or word in PARTICLES or is_initial or _is_capitalised(word)


def _name(parts: list[str], proper: set[str]) -> Name | None:
    title = ""
    while len(parts) > 1 and parts[0] in TITLES:
        title, parts = parts[0], parts[1:]
    if not parts or (not title and len(parts) == 1 and (parts[0] in SHORT_TITLES or parts[0] not in proper)):
        return None
    return Name(title, tuple(parts))
