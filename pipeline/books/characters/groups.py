"""Names that are taken for one person's, and the signs that they are not."""

from __future__ import annotations

from collections import Counter

from pipeline.books.characters.census import Census
from pipeline.books.characters.mentions import Name
from pipeline.books.characters.names import GIVEN_NAMES
from pipeline.books.characters.records import Character, Gender
from pipeline.books.characters.words import RANKS, TITLES


class Groups:
    def __init__(self, census: Census) -> None:
        self._census = census
        self.of = {name: [name] for name in census.used}

    def gender(self, name: Name) -> Gender | None:
        return self._census.gender(self.of[name])

    def _count(self, counts: Counter[Name], name: Name) -> int:
        return sum(counts[member] for member in self.of[name])

    def _differ(self, one: Name, two: Name) -> bool:
        genders = {self.gender(one), self.gender(two)}
        if genders == {"female", "male"} and all(self._is_plain(name) for name in (one, two)):
            return True
        ranks = [{RANKS[m.title] for m in self.of[name] if m.title in RANKS} for name in (one, two)]
        if all(ranks) and not ranks[0] & ranks[1]:
            return True
        apart = sum(self._census.apart[frozenset((a, b))] for a in self.of[one] for b in self.of[two])
        rarer = min(self._count(self._census.used, name) for name in (one, two))
        is_part = not (one.title and two.title) and (one.words[0] == two.words[0] or not one.title)
        return apart > (3 + 0.15 * rarer if is_part else 0.04 * rarer + (rarer > 10))

    def _is_plain(self, name: Name) -> bool:
        """Whether its gender rests on more than a stray pronoun."""
        return any(
            TITLES.get(member.title)
            or member.words[0] in GIVEN_NAMES
            or self._census.pronouns[member].total() > 3
            for member in self.of[name]
        )

    def join(self, name: Name, choices: list[Name], *, by_far: bool = False) -> None:
        """With the commonest of the choices that may be the same person."""
        used = self._census.used
        fit = [
            other
            for other in choices
            if self.of[other] is not self.of[name] and not self._differ(name, other)
        ]
        if not fit:
            return
        is_bare = len(name.words) == 1 and not name.title
        best = max(fit, key=lambda other: used[other] if is_bare else self._count(used, other))
        if by_far and sum(used[o] for o in choices if o in self.of[best]) < 0.7 * sum(
            used[o] for o in choices
        ):
            return
        group = self.of[best] + self.of[name]
        self.of |= dict.fromkeys(group, group)

    def characters(self) -> dict[Name, Character]:
        census = self._census
        people: dict[Name, Character] = {}
        for group in {id(group): group for group in self.of.values()}.values():
            used, acts = (self._count(counts, group[0]) for counts in (census.used, census.acts))
            is_known = any(name.title or name.words[0] in GIVEN_NAMES for name in group)
            is_known |= 2 * sum(census.pronouns[name].total() for name in group) > used
            if is_known or self._count(census.tagged, group[0]) or acts > 0.04 * used:
                names = sorted(group, key=lambda name: (-census.narrated[name], -census.used[name], name))
                person = Character(
                    str(self._label(names)), [str(name) for name in names], census.gender(group)
                )
                people |= dict.fromkeys(group, person)
        return people

    def _label(self, names: list[Name]) -> Name:
        """A full name tells a reader more than `Tom` does, if the book uses one."""
        usual = names[0]
        if self._count(self._census.narrated, usual) < 3:
            usual = max(
                names, key=lambda name: (len(name.words) > 1 and not name.title, self._census.used[name])
            )
        is_bare_title = usual.words[0] in TITLES
        for name in sorted(names, key=lambda name: -self._census.used[name]):
            is_full = len(name.words) > 1 and not name.title and set(usual.words) < set(name.words)
            if self._census.used[name] > 2 and (is_full or (is_bare_title and name.title == usual.words[0])):
                return name
        return usual
