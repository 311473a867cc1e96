"""Cuts a book into passages that a language model can be asked about."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from pipeline.books.characters.records import Guess, Paragraph, Place

_MOST_CHARACTERS, _MOST_LINES = 4000, 20
_BEFORE, _AFTER = 1500, 500
_LONGEST_STRETCH = 600
"""Of longer speech or narration, only the two ends are shown."""


class Passage(NamedTuple):
    places: list[Place]
    """The quotations in question."""
    shown: range
    """The numbers of its paragraphs, with some on either side."""


def passages(paragraphs: list[Paragraph], doubtful: Collection[Place]) -> Iterator[Passage]:
    """None crosses the start of a scene, so an edit changes the questions of its own scene only."""
    places: list[Place] = []
    size = 0
    for number, paragraph in enumerate(paragraphs):
        if places and (paragraph.opens_scene or size > _MOST_CHARACTERS):
            yield _around(places, paragraphs)
            places = []
        for at in range(len(paragraph.speeches)):
            if (number, at) in doubtful:
                if len(places) == _MOST_LINES:
                    yield _around(places, paragraphs)
                    places = []
                size = size if places else 0
                places.append((number, at))
        size += len(paragraph.text)
    if places:
        yield _around(places, paragraphs)


def _around(places: list[Place], paragraphs: list[Paragraph]) -> Passage:
    first, end, before, after = places[0][0], places[-1][0] + 1, 0, 0
    while first and before < _BEFORE and not paragraphs[first].opens_scene:
        first -= 1
        before += len(paragraphs[first].text)
    while end < len(paragraphs) and after < _AFTER and not paragraphs[end].opens_scene:
        after += len(paragraphs[end].text)
        end += 1
    return Passage(places, range(first, end))


def marked(passage: Passage, paragraphs: list[Paragraph], guesses: Mapping[Place, Guess]) -> str:
    """With `[1]` before a quotation in question, and the name before one whose speaker is known."""
    lines = []
    for number in passage.shown:
        text, speeches, _ = paragraph = paragraphs[number]
        line = ""
        for at, span in enumerate(paragraph.narration()):
            line += _shortened(text[slice(*span)])
            if at < len(speeches):
                who, is_sure = guesses.get((number, at), Guess(None))
                if (number, at) in passage.places:
                    line += f"[{passage.places.index((number, at)) + 1}] "
                elif who and is_sure:
                    line += f"[{who.name}] "
                line += _shortened(text[slice(*speeches[at])])
        lines.append(line)
    return "\n\n".join(lines)


def _shortened(text: str) -> str:
    half = _LONGEST_STRETCH // 2
    return text if len(text) <= _LONGEST_STRETCH else f"{text[:half]} (…) {text[-half:]}"
