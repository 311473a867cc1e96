"""Turns the clues into each character's chance of speaking each quotation."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.books.characters.clues import Clues
from pipeline.books.characters.mentions import Name
from pipeline.books.characters.records import STRANGERS, Character, Gender
from pipeline.books.characters.turns import Link, Odds, Step, chances
from pipeline.books.characters.words import PEOPLE

_MOST_CANDIDATES, _MOST_STEPS = 24, 400
_MEMORY, _FORESIGHT = 1500, 500
"""Over so many characters of narration, someone who was seen fades to a third."""

Shares = dict[Character, float]


class Chances(NamedTuple):
    speaker: Shares
    hearer: Shares


def weigh(
    clues: list[Clues],
    sightings: list[tuple[int, Character, float]],
    people: dict[Name, Character],
    habits: list[Shares] | None = None,
) -> list[Chances]:
    """`habits` holds further odds for each quotation's speaker."""
    seen = sightings + [(one.position, one.named, 1.0) for one in clues if one.named]
    seen += [(one.position, people[name], 1.0) for one in clues for name in one.hearers if name in people]
    seen += [(one.position, people[name], 0.03) for one in clues for name in one.spoken_of if name in people]
    seen.sort(key=lambda sighting: sighting[0])
    positions, tagged = [position for position, _, _ in seen], Counter(one.named for one in clues)
    found = []
    for start, end in _stretches(clues):
        first = bisect_left(positions, clues[start].position - 4 * _MEMORY)
        last = bisect_left(positions, clues[end - 1].position + 4 * _FORESIGHT)
        scene = _Scene(clues[start:end], seen[first:last], people, tagged)
        steps = [scene.step(clues[at], habits[at] if habits else {}) for at in range(start, end)]
        found += [Chances(scene.shares(a), scene.shares(b)) for a, b in chances(steps)]
    return found


def _stretches(clues: list[Clues]) -> Iterator[tuple[int, int]]:
    start, named = 0, set[Character | None]()
    for at, one in enumerate(clues):
        if at and (one.link is Link.SCENE or at - start >= _MOST_STEPS or len(named) > _MOST_CANDIDATES):
            yield start, at
            start, named = at, set()
        named.add(one.named)
    if clues:
        yield start, len(clues)


class _Scene:
    def __init__(
        self,
        clues: list[Clues],
        seen: list[tuple[int, Character, float]],
        people: dict[Name, Character],
        tagged: Counter[Character | None],
    ) -> None:
        common = [
            person for person, _ in Counter(person for _, person, _ in seen).most_common(_MOST_CANDIDATES)
        ]
        self._cast = list(dict.fromkeys([*STRANGERS, *(one.named for one in clues if one.named), *common]))
        self._index, self._people = {person: at for at, person in enumerate(self._cast)}, people
        seen = [sighting for sighting in seen if sighting[1] in self._index]
        self._positions = np.array([position for position, _, _ in seen])
        self._who = np.array([self._index[person] for _, person, _ in seen], np.intp)
        self._weights = np.array([weight for _, _, weight in seen])
        # One who is never said to speak is likelier to be only spoken of, in a book with many tags.
        usual = min(3, 0.5 + (tagged.total() - tagged[None]) / 20)
        self._talks = np.array([(tagged[person] + 0.5) / (tagged[person] + usual) for person in self._cast])
        self._narrates = np.array([person.narrates for person in self._cast])
        self._is = {
            gender: np.array([{gender: 1.0, None: 0.5}.get(person.gender, 0.0) for person in self._cast])
            for gender in ("female", "male")
        }

    def shares(self, odds: Odds) -> Shares:
        return {self._cast[at]: float(odds[at]) for at in np.flatnonzero(odds > 0.01)}

    def step(self, clues: Clues, habits: Shares) -> Step:
        speaker, hearer = self._from_tag(clues), np.ones(len(self._cast))
        for person, odds in [*clues.likely, *habits.items()]:
            self._scale(speaker, person, odds)
        for gender, odds in clues.genders:
            speaker *= 1 + (odds - 1) * self._is[gender] * ~self._narrates
        for known in {self._people.get(name) for name in clues.hearers}:
            self._scale(speaker, known, 0.03)
            self._scale(hearer, known, 20)
        for known in {self._people.get(name) for name in clues.spoken_of}:
            self._scale(speaker, known, 0.15)
            self._scale(hearer, known, 0.25)
        for address in clues.addresses[:1]:
            if heard_by := PEOPLE.get(address.split()[-1]):
                hearer *= self._of_gender(heard_by, 0.1)
        return Step(clues.link, self._presence(clues.position), speaker, hearer)

    def _scale(self, odds: Odds, person: Character | None, by: float) -> None:
        if person in self._index:
            odds[self._index[person]] *= by

    def _of_gender(self, gender: Gender, otherwise: float) -> Odds:
        return np.maximum(self._is[gender], otherwise)

    def _from_tag(self, clues: Clues) -> Odds:
        odds, tag = np.ones(len(self._cast)), clues.tag
        if clues.named:
            self._scale(odds, clues.named, 1e5)
        elif tag:
            odds[self._narrates] = 0.002
            if tag.gender:
                odds *= self._of_gender(tag.gender, 0.003)
            if tag.phrase.split()[:1] in (["his"], ["her"], ["their"]):
                odds[: len(STRANGERS)] *= 4
            elif tag.kind != "pronoun":
                is_known = tag.phrase.split()[-1:] and tag.phrase.split()[-1] in PEOPLE
                odds[: len(STRANGERS)] *= 10 if is_known and not tag.phrase.startswith(("a ", "an ")) else 60
        return odds

    def _presence(self, position: int) -> Odds:
        distance = self._positions - position
        fading = np.exp(-np.where(distance > 0, distance / _FORESIGHT, -distance / _MEMORY))
        seen = np.bincount(self._who, self._weights * fading, len(self._cast)) ** 0.8 * self._talks + 0.003
        seen[: len(STRANGERS)] = 0.015 + 0.02 * seen.sum()
        return seen / seen.sum()
