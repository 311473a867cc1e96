"""Tells which names are people's, and which of them are one person's."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise

from pipeline.books.characters.mentions import Mention, Name
from pipeline.books.characters.records import Character, Gender, Paragraph
from pipeline.books.characters.tags import Setting
from pipeline.books.characters.words import (
    GIVEN_NAMES,
    HUMAN_VERBS,
    MAIDENS,
    PREPOSITIONS,
    PRONOUNS,
    TITLES,
    WIVES,
)

_PRONOUN = re.compile(rf"(?i)\b(?:{'|'.join(PRONOUNS)})\b")
_NEXT_WORD = re.compile(r" (\w+)")
_LAST_WORD = re.compile(r"(\w+) $")
_BEFORE_GIVEN_NAMES = frozenset(["Sir", "Lord", "Lady", "Aunt", "Auntie", "Uncle", "Cousin", "Master", "Don"])


class Census:
    """How the book uses each name."""

    def __init__(
        self, paragraphs: list[Paragraph], mentions: list[list[Mention]], settings: list[list[Setting]]
    ) -> None:
        self.used, self.narrated, self.acts = Counter[Name](), Counter[Name](), Counter[Name]()
        self.pronouns: dict[Name, Counter[Gender | None]] = defaultdict(Counter)
        self.apart = Counter[frozenset[Name]]()
        """How often two names act like two people: they share a sentence, or answer each other."""
        for paragraph, found in zip(paragraphs, mentions, strict=True):
            self.used.update(mention.name for mention in found)
            self._read(paragraph, [mention for mention in found if not mention.is_spoken])
        tags = [[one.tag.name for one in found if one.tag and one.tag.name] for found in settings]
        self.tagged = Counter(name for names in tags for name in names)
        self.apart.update(frozenset((one[-1], two[0])) for one, two in pairwise(tags) if one and two)

    def _read(self, paragraph: Paragraph, narrated: list[Mention]) -> None:
        text = paragraph.text
        for mention, following in zip(narrated, [*narrated[1:], None], strict=False):
            name = mention.name
            self.narrated[name] += 1
            verb = _NEXT_WORD.match(text, mention.end)
            self.acts[name] += bool(verb and verb[1] in HUMAN_VERBS)
            stops = [start for start, _ in paragraph.speeches if start >= mention.end]
            end = min(mention.end + 120, following.start if following else len(text), *stops)
            before = _LAST_WORD.search(text[max(0, mention.start - 12) : mention.start])
            if (pronoun := _PRONOUN.search(text, mention.end, end)) and not (
                before and before[1] in PREPOSITIONS
            ):
                # `Ann saw him` is about someone else; `Ann shook her head` and `She left` seldom are.
                word = pronoun[0].lower()
                is_object = word == "him" or (word == "her" and not _NEXT_WORD.match(text, pronoun.end()))
                self.pronouns[name][PRONOUNS[word]] += not is_object
        for one, two in combinations(narrated[:30], 2):
            if two.start - one.end < 80 and not re.search(r"[.!?;]\s", text[one.end : two.start]):
                self.apart[frozenset((one.name, two.name))] += 1

    def gender(self, names: Iterable[Name]) -> Gender | None:
        votes = Counter[Gender | None]()
        for name in names:
            if titled := TITLES.get(name.title or name.words[0]):
                votes[titled] += 5 + 3 * self.used[name]
            else:
                votes[GIVEN_NAMES.get(name.words[0])] += 4
                votes["male"] += bool(name.title)
                votes.update(self.pronouns[name])
        women, men = votes["female"], votes["male"]
        if abs(women - men) < max(1, 0.2 * (women + men)):
            return None
        return "female" if women > men else "male"


def find_people(census: Census) -> dict[Name, Character]:
    groups = _Groups(census)
    names = [name for name, _ in census.used.most_common()]
    full = [name for name in names if len(name.words) > 1]
    by_word = defaultdict(list)
    for name in names:
        for word in {name.words[0], name.words[-1]}:
            by_word[word].append(name)
    for name in full:
        ends = name.words[0], name.words[-1]
        groups.join(
            name, [o for o in by_word[ends[0]] if len(o.words) > 1 and (o.words[0], o.words[-1]) == ends]
        )
    short = [name for name in names if len(name.words) == 1]
    surnames = []
    for name in sorted(short, key=lambda name: bool(name.title)):
        word = name.words[0]
        first = [o for o in by_word[word] if len(o.words) > 1 and o.words[0] == word]
        last = [o for o in by_word[word] if len(o.words) > 1 and o.words[-1] == word]
        is_given = sum(census.used[o] for o in first) > sum(census.used[o] for o in last)
        if not name.title:
            is_surname = any(o.title in ("Mr", "Mrs") and len(o.words) == 1 for o in by_word[word])
            if is_given and (not is_surname or census.gender([name]) == "female" or word in GIVEN_NAMES):
                groups.join(name, [o for o in first if o.title not in ("Lady", "Sir", "Lord")] or first)
            else:
                surnames.append(name)
        elif is_given:
            groups.join(name, [o for o in first if o.title == name.title] or first)
        else:
            groups.join(name, [o for o in last if _may_stand_for(name, o, groups, by_word[word])])
    for name in short:
        if name.title and not TITLES[name.title]:
            groups.join(name, [o for o in by_word[name.words[0]] if o.title == "Mr" and len(o.words) == 1])
    for name in surnames:
        word, gender = name.words[0], census.gender([name])
        others = [o for o in by_word[word] if o.words[-1] == word and o != name]
        # A bare surname is a man's, unless the pronouns say otherwise.
        groups.join(name, [o for o in others if gender == "female" or groups.gender(o) != "female"])
    for name in short:
        bare = Name("", name.words)
        if (
            name.title
            and bare in census.used
            and (name.title in _BEFORE_GIVEN_NAMES or name.title in MAIDENS)
        ):
            if groups.of[name] == [name] and groups.gender(bare) == groups.gender(name):
                groups.join(name, [bare])
        elif not name.title and name.words[0] in TITLES:
            groups.join(name, [o for o in names if o.title == name.words[0]], only_if_alone=True)
    return groups.characters()


def _may_stand_for(short: Name, full: Name, groups: _Groups, family: list[Name]) -> bool:
    """Whether `Mrs. Lee` may be `Ann Lee`."""
    titles = {name.title for name in groups.of[full]}
    if short.title in titles:
        return True
    if short.title in WIVES:
        return groups.gender(full) == "female" and not any(name.title in MAIDENS for name in family)
    if short.title in MAIDENS:
        return groups.gender(full) == "female" and not titles & WIVES
    return not titles - {"", "Mr"}


class _Groups:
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
        apart = sum(self._census.apart[frozenset((a, b))] for a in self.of[one] for b in self.of[two])
        rarer = min(self._count(self._census.narrated, name) for name in (one, two))
        is_part = not (one.title and two.title) and (one.words[0] == two.words[0] or not one.title)
        return apart > (2 + 0.15 * rarer if is_part else 0.04 * rarer + (rarer > 10))

    def _is_plain(self, name: Name) -> bool:
        """Whether its gender rests on more than a stray pronoun."""
        return any(
            TITLES.get(member.title)
            or member.words[0] in GIVEN_NAMES
            or self._census.pronouns[member].total() > 3
            for member in self.of[name]
        )

    def join(self, name: Name, choices: list[Name], *, only_if_alone: bool = False) -> None:
        """With the commonest of the choices that may be the same person."""
        fit = [
            other
            for other in choices
            if self.of[other] is not self.of[name] and not self._differ(name, other)
        ]
        if not fit or (only_if_alone and len({id(self.of[other]) for other in fit}) > 1):
            return
        if len(name.words) == 1 and not name.title:
            best = max(fit, key=lambda other: self._census.used[other])
        else:
            best = max(fit, key=lambda other: self._count(self._census.used, other))
        group = self.of[best] + self.of[name]
        self.of |= dict.fromkeys(group, group)

    def characters(self) -> dict[Name, Character]:
        census = self._census
        people: dict[Name, Character] = {}
        for group in {id(group): group for group in self.of.values()}.values():
            used = self._count(census.used, group[0])
            acts = self._count(census.acts, group[0])
            is_known = any(name.title or name.words[0] in GIVEN_NAMES for name in group)
            if is_known or self._count(census.tagged, group[0]) or acts > 0.04 * used:
                names = sorted(group, key=lambda name: (-census.narrated[name], -census.used[name], name))
                person = Character(str(names[0]), [str(name) for name in names], census.gender(group))
                people |= dict.fromkeys(group, person)
        return people
