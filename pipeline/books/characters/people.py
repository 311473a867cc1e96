"""Tells which names are people's, and which of them are one person's."""

from __future__ import annotations

from collections import defaultdict

from pipeline.books.characters.census import Census
from pipeline.books.characters.groups import Groups
from pipeline.books.characters.mentions import Name
from pipeline.books.characters.names import GIVEN_NAMES, is_short_for
from pipeline.books.characters.records import Character
from pipeline.books.characters.words import MAIDENS, RANKS, TITLES, WIVES

_BEFORE_GIVEN_NAMES = frozenset(["Sir", "Lord", "Lady", "Aunt", "Auntie", "Uncle", "Cousin", "Master", "Don"])
_MOST_GIVEN_NAMES = 150


def find_people(census: Census) -> dict[Name, Character]:
    return _Merger(census).merge().characters()


class _Merger:
    """The surest joins come first, since each makes the groups' genders and titles plainer."""

    def __init__(self, census: Census) -> None:
        self._census, self._groups = census, Groups(census)
        self._names = [name for name, _ in census.used.most_common()]
        self._with: dict[str, list[Name]] = defaultdict(list)
        for name in self._names:
            for word in {name.words[0], name.words[-1]}:
                self._with[word].append(name)

    def merge(self) -> Groups:
        groups, short = self._groups, [name for name in self._names if len(name.words) == 1]
        for name in self._names:
            if len(name.words) > 1:
                alike = [o for o in self._full(name.words[0], 0) if o.words[-1] == name.words[-1]]
                groups.join(name, [o for o in alike if self._is_wife(o) == self._is_wife(name)])
        surnames = [name for name in short if not name.title and not self._join_given_name(name)]
        for name in short:
            if name.title:
                self._join_titled(name)
        for name in short:
            if name.title and not TITLES[name.title]:  # Dr. Lee may be Mr. Lee.
                groups.join(name, [o for o in self._with[name.words[0]] if o == Name("Mr", name.words)])
        for name in surnames:
            word, gender = name.words[0], self._census.gender([name])
            others = [o for o in self._with[word] if o.words[-1] == word and o != name]
            # A bare surname is a man's, unless the pronouns say otherwise.
            groups.join(name, [o for o in others if gender == "female" or groups.gender(o) != "female"])
        bare = [name for name in short if not name.title][:_MOST_GIVEN_NAMES]
        bare = [name for name in bare if self._census.used[name] > 2 or name.words[0] in GIVEN_NAMES]
        for name in short:
            self._join_the_rest(name, bare)
        return groups

    def _full(self, word: str, place: int) -> list[Name]:
        return [name for name in self._with[word] if len(name.words) > 1 and name.words[place] == word]

    def _is_given(self, word: str) -> bool:
        first, last = (sum(self._census.used[name] for name in self._full(word, at)) for at in (0, -1))
        return first > last or (word in GIVEN_NAMES and first > 0)

    def _is_wife(self, name: Name) -> bool:
        """As `Mrs. John Lee` is, who is called by her husband's name."""
        if name.title != "Mrs" or len(name.words) == 1:
            return False
        own = [Name("", name.words), Name("", name.words[:1])]
        return self._census.gender(own) != "female"

    def _join_given_name(self, name: Name) -> bool:
        word = name.words[0]
        used = self._census.used
        is_surname = used[Name("Mr", name.words)] > sum(used[full] for full in self._full(word, 0))
        if not self._is_given(word) or (is_surname and word not in GIVEN_NAMES):
            return False
        full = [other for other in self._full(word, 0) if not self._is_wife(other)]
        # One who is always `Lady Mary Lee` is not the Mary of the story.
        self._groups.join(name, [other for other in full if other.title not in ("Lady", "Sir", "Lord")])
        return True

    def _join_titled(self, name: Name) -> None:
        word = name.words[0]
        if self._is_given(word):
            full = self._full(word, 0)
            same = [other for other in full if other.title == name.title]
            self._groups.join(name, same or ([] if name.title == "Mrs" else full))
        else:
            self._groups.join(
                name, [full for full in self._full(word, -1) if self._may_stand_for(name, full)]
            )

    def _may_stand_for(self, short: Name, full: Name) -> bool:
        """Whether `Mrs. Lee` may be `Ann Lee`."""
        titles, gender = {name.title for name in self._groups.of[full]}, self._groups.gender(full)
        if self._is_wife(full):
            return short.title == "Mrs" and Name("Mrs", full.words[:1]) not in self._census.used
        # Narration that often says both `said George` and `said Mr. Lee` means a son and his father.
        tags = sorted(self._census.tagged[name] for name in (short, Name("", full.words[:1])))
        if TITLES[short.title] != "female" and tags[0] >= max(5, 0.1 * tags[1]):
            return False
        if short.title in titles:
            return True
        if short.title in WIVES:
            return gender == "female" and not any(
                name.title in MAIDENS for name in self._with[short.words[0]]
            )
        if short.title in MAIDENS:
            return gender == "female" and not titles & WIVES
        return not titles - {"", "Mr"} and gender != "female"

    def _join_the_rest(self, name: Name, bare: list[Name]) -> None:
        groups, word, alone = self._groups, name.words[0], Name("", name.words)
        if name.title:
            is_familiar = name.title in _BEFORE_GIVEN_NAMES or name.title in MAIDENS
            if is_familiar and alone in groups.of and groups.of[name] == [name]:
                groups.join(name, [alone] * (groups.gender(alone) == groups.gender(name)))
        elif word in TITLES:
            if word in RANKS.keys() - {"Sir", "Lord"} or self._census.tagged[name]:
                groups.join(name, [other for other in self._names if other.title == word], by_far=True)
        elif all(member.words == name.words for member in groups.of[name]):
            forms = [o for o in bare if is_short_for(word, o.words[0]) or is_short_for(o.words[0], word)]
            # Narration keeps to one of the two forms.
            rare = [o for o in forms if min(self._census.tagged[o], self._census.tagged[name]) < 3]
            groups.join(name, rare)
