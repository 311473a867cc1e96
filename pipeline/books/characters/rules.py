"""Finds the speakers of an English book, with no language model."""

from __future__ import annotations

from collections import Counter, defaultdict

from pipeline.books.characters import habits
from pipeline.books.characters.clues import Clues, Reader
from pipeline.books.characters.mentions import Name, find_mentions
from pipeline.books.characters.people import Census, find_people
from pipeline.books.characters.records import NARRATOR, Character, Guess, Paragraph, Place
from pipeline.books.characters.tags import settings
from pipeline.books.characters.weighing import STRANGERS, Chances, weigh

SURE = 0.8
"""The chance from which a line gets its character's voice."""


def find_speakers(paragraphs: list[Paragraph]) -> dict[Place, Guess]:
    mentions = find_mentions(paragraphs)
    around = [list(settings(*pair)) for pair in zip(paragraphs, mentions, strict=True)]
    census = Census(paragraphs, mentions, around)
    people, narrator = find_people(census), Character(NARRATOR, narrates=True)
    nicknames = _only_heard(people, census)
    people = {name: person for name, person in people.items() if name not in nicknames}

    def read() -> tuple[list[Clues], Reader]:
        reader = Reader(people, narrator)
        parts = zip(paragraphs, mentions, around, strict=True)
        return [clues for part in parts for clues in reader.read(*part)], reader

    clues, reader = read()
    found = weigh(clues, reader.sightings, people)
    _place_nicknames(nicknames, people, clues, found, census)
    clues, reader = read()
    found = weigh(clues, reader.sightings, people, habits.odds(clues, found))
    return {one.place: _guess(chances) for one, chances in zip(clues, found, strict=True)}


def _guess(chances: Chances) -> Guess:
    named = {person: share for person, share in chances.speaker.items() if person not in STRANGERS}
    best = max(named, key=named.__getitem__, default=None)
    return Guess(best, best is not None and named[best] >= SURE)


def _only_heard(people: dict[Name, Character], census: Census) -> dict[Name, Character]:
    """Names that people use and the narration hardly does: `Lizzy`, or the narrator's own."""
    used, narrated = Counter[Character](), Counter[Character]()
    everyone = {name: people.get(name) or Character(str(name), [str(name)]) for name in census.used}
    for name, person in everyone.items():
        used[person] += census.used[name]
        narrated[person] += census.narrated[name] + 5 * census.tagged[name]
    return {
        name: one for name, one in everyone.items() if used[one] > 2 and narrated[one] <= 0.15 * used[one]
    }


def _place_nicknames(
    nicknames: dict[Name, Character],
    people: dict[Name, Character],
    clues: list[Clues],
    found: list[Chances],
    census: Census,
) -> None:
    """Each goes to whoever is being spoken to when it is used."""
    heard: dict[Character, dict[Character, float]] = defaultdict(lambda: defaultdict(float))
    calls = Counter[Character]()
    for one, chances in zip(clues, found, strict=True):
        for called in dict.fromkeys(nicknames[name] for name in one.hearers if name in nicknames):
            calls[called] += 1
            for person, share in chances.hearer.items():
                if None in (called.gender, person.gender) or called.gender == person.gender:
                    heard[called][person] += share
    for called, count in calls.most_common():
        names = [name for name, person in nicknames.items() if person is called]
        owner = max(heard[called], key=heard[called].__getitem__, default=STRANGERS[0])
        is_address = count >= max(3, 0.3 * sum(census.used[name] for name in names))
        if is_address and owner not in STRANGERS and heard[called][owner] > 0.5 * count:
            if owner.name == NARRATOR:
                owner.name = str(max(names, key=census.used.__getitem__))
            owner.names += called.names
            owner.gender = owner.gender or called.gender
            people |= dict.fromkeys(names, owner)
        elif is_address:
            people |= dict.fromkeys(names, called)
