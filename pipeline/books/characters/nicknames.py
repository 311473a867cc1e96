"""Names that people use and the narration hardly does: `Lizzy`, or the narrator's own."""

from __future__ import annotations

from collections import Counter, defaultdict

from pipeline.books.characters.census import Census
from pipeline.books.characters.clues import Clues
from pipeline.books.characters.mentions import Name
from pipeline.books.characters.records import STRANGERS, Character
from pipeline.books.characters.weighing import Chances


def only_heard(people: dict[Name, Character], census: Census) -> dict[Name, Character]:
    used, narrated = Counter[Character](), Counter[Character]()
    everyone = {name: people.get(name) or Character(str(name), [str(name)]) for name in census.used}
    for name, person in everyone.items():
        used[person] += census.used[name]
        narrated[person] += census.narrated[name] + 5 * census.tagged[name]
    return {
        name: one for name, one in everyone.items() if used[one] > 2 and narrated[one] <= 0.15 * used[one]
    }


def place_nicknames(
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
        # A narrator must have a name, and it is one that the narration has no use for.
        is_narrator = owner.narrates and not any(census.tagged[name] for name in names)
        if (
            is_address
            and owner not in STRANGERS
            and heard[called][owner] > (0.25 if is_narrator else 0.5) * count
        ):
            if owner.narrates and (not owner.names or (" " not in owner.name and " " in called.name)):
                owner.name = called.name
            owner.names += called.names
            owner.gender = owner.gender or called.gender
            people |= dict.fromkeys(names, owner)
        elif is_address:
            people |= dict.fromkeys(names, called)
