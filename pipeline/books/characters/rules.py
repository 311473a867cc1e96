"""Finds the speakers of an English book, with no language model."""

from __future__ import annotations

from collections import defaultdict

from pipeline.books.characters import habits
from pipeline.books.characters.census import Census
from pipeline.books.characters.clues import Clues, Reader
from pipeline.books.characters.mentions import find_mentions
from pipeline.books.characters.nicknames import only_heard, place_nicknames
from pipeline.books.characters.people import find_people
from pipeline.books.characters.records import NARRATOR, STRANGERS, Character, Guess, Paragraph, Place
from pipeline.books.characters.strangers import find_roles, titled_roles
from pipeline.books.characters.tags import settings
from pipeline.books.characters.weighing import Chances, weigh
from pipeline.books.characters.words import PEOPLE

SURE = 0.85
"""The chance from which a line gets its character's voice."""


def find_speakers(paragraphs: list[Paragraph]) -> dict[Place, Guess]:
    mentions = find_mentions(paragraphs)
    around = [list(settings(*pair)) for pair in zip(paragraphs, mentions, strict=True)]
    census = Census(paragraphs, mentions, around)
    people, narrator = find_people(census), Character(NARRATOR, narrates=True)
    nicknames = only_heard(people, census)
    people = {name: person for name, person in people.items() if name not in nicknames}

    roles = titled_roles(people)

    def read() -> tuple[list[Clues], Reader]:
        reader = Reader(people, narrator, roles)
        parts = zip(paragraphs, mentions, around, strict=True)
        return [clues for part in parts for clues in reader.read(*part)], reader

    clues, reader = read()
    found = weigh(clues, reader.sightings, people)
    place_nicknames(nicknames, people, clues, found, census)
    roles |= find_roles(clues, found, people)
    clues, reader = read()
    found = weigh(clues, reader.sightings, people, habits.odds(clues, found))
    _settle_genders(clues, found)
    return {one.place: _guess(chances) for one, chances in zip(clues, found, strict=True)}


def _guess(chances: Chances) -> Guess:
    named = {person: share for person, share in chances.speaker.items() if person not in STRANGERS}
    best = max(named, key=named.__getitem__, default=None)
    return Guess(best, best is not None and named[best] >= SURE)


def _settle_genders(clues: list[Clues], found: list[Chances]) -> None:
    """Where names did not show it: by `she said`, and by being called `sir`."""
    leanings: dict[Character, float] = defaultdict(float)
    for one, chances in zip(clues, found, strict=True):
        signs = [(PEOPLE.get(address.split()[-1]), chances.hearer) for address in one.addresses]
        for gender, shares in [*signs, (one.tag and one.tag.gender, chances.speaker)]:
            for person, share in shares.items() if gender else ():
                leanings[person] += share if gender == "female" else -share
    for person, leaning in leanings.items():
        if person.gender is None and abs(leaning) > 1.5:
            person.gender = "female" if leaning > 0 else "male"
