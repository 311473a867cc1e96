"""Who `his wife` or `her father` is, by the family's name."""

from __future__ import annotations

from collections import defaultdict

from pipeline.books.characters.mentions import Name
from pipeline.books.characters.records import Character

_SPOUSES = {"wife": "Mrs", "lady": "Mrs", "husband": "Mr"}
_PARENTS = {"mother": "Mrs", "father": "Mr"}


class Kin:
    def __init__(self, people: dict[Name, Character]) -> None:
        self._people, self._names = people, defaultdict[Character, list[Name]](list)
        for name, person in people.items():
            self._names[person].append(name)

    def of(self, person: Character, relation: str) -> Character | None:
        title, names = (_SPOUSES | _PARENTS).get(relation), self._names[person]
        if relation in _SPOUSES:
            surnames = [name.words[-1] for name in names if name.title in ("Mr", "Mrs")]
        elif any(name.title == "Mrs" for name in names):  # Her parents have another name.
            return None
        else:
            surnames = [name.words[-1] for name in names if name.title == "Miss" or len(name.words) > 1]
        found = (self._people.get(Name(title or "", (surname,))) for surname in surnames if title)
        return next((other for other in found if other and other is not person), None)
