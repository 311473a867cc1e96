"""Makes characters of speakers who have no name, such as `the mariner`."""

from __future__ import annotations

from collections import defaultdict

from pipeline.books.characters.clues import Clues
from pipeline.books.characters.mentions import Name
from pipeline.books.characters.records import STRANGERS, Character
from pipeline.books.characters.weighing import Chances
from pipeline.books.characters.words import PEOPLE, RANKS, TITLES


def titled_roles(people: dict[Name, Character]) -> dict[str, Character]:
    """`the captain`, where the book has one Captain."""
    bearers = defaultdict(set)
    for name, person in people.items():
        if name.title in RANKS:
            bearers[f"the {RANKS[name.title].lower()}"].add(person)
    return {role: found.pop() for role, found in bearers.items() if len(found) == 1}


def find_roles(
    clues: list[Clues], found: list[Chances], people: dict[Name, Character]
) -> dict[str, Character]:
    """Not a word that stands for someone with a name, as the turns around it show."""
    shares: dict[str, list[Chances]] = defaultdict(list)
    for one, chances in zip(clues, found, strict=True):
        if one.tag and one.tag.role:
            shares[one.tag.role].append(chances)
    roles = {}
    for role, lines in shares.items():
        word, totals = role.split()[1].capitalize(), defaultdict[Character, float](float)
        for chances in lines:
            for person, share in chances.speaker.items():
                totals[person] += share / len(lines)
        bearers = {one for name, one in people.items() if word in (name.title, str(name))}
        if word in TITLES and len(bearers) > 1:
            most = max(bearers, key=lambda person: (totals[person], person.name))
            bearers = {most} if totals[most] > 0.2 else bearers
        if len(bearers) == 1:
            [roles[role]] = bearers
        elif not bearers and sum(totals[one] for one in STRANGERS) > (0.6 if lines[1:] else 0.8):
            name = role.title().removeprefix("My ")
            roles[role] = Character(name, [name], PEOPLE.get(word.lower()) or TITLES.get(word))
    return roles
