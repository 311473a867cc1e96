"""Counts how a book uses each name."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise

from pipeline.books.characters.mentions import Mention, Name
from pipeline.books.characters.names import gender_of_name
from pipeline.books.characters.records import Gender, Paragraph
from pipeline.books.characters.tags import Setting
from pipeline.books.characters.words import HUMAN_VERBS, PREPOSITIONS, PRONOUNS, TITLES

_PRONOUN = re.compile(rf"(?i)\b(?:{'|'.join(PRONOUNS)})\b")
_NEXT_WORD = re.compile(r" (\w+)")
_LAST_WORD = re.compile(r"(\w+) $")


class Census:
    """How the book uses each name."""

    def __init__(
        self, paragraphs: list[Paragraph], mentions: list[list[Mention]], settings: list[list[Setting]]
    ) -> None:
        self.used, self.narrated, self.acts = Counter[Name](), Counter[Name](), Counter[Name]()
        self.pronouns: dict[Name, Counter[Gender | None]] = defaultdict(Counter)
        self.apart = Counter[frozenset[Name]]()
        """How often two names act like two people: they share a sentence, answer or name each other."""
        for paragraph, found in zip(paragraphs, mentions, strict=True):
            self.used.update(mention.name for mention in found)
            self._read(paragraph, [mention for mention in found if not mention.is_spoken])
        tags = [[one.tag.name for one in found if one.tag and one.tag.name] for found in settings]
        for found, around in zip(mentions, settings, strict=True):
            speakers = {one.tag.name for one in around if one.tag}
            if len(speakers) == 1 and (speaker := speakers.pop()):
                self.apart.update({frozenset((speaker, m.name)) for m in found if m.is_spoken})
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
                gender, weight = gender_of_name(name.words[0])
                votes[gender] += weight
                votes["male"] += bool(name.title)
                votes.update(self.pronouns[name])
        women, men = votes["female"], votes["male"]
        if abs(women - men) < max(1, 0.2 * (women + men)):
            return None
        return "female" if women > men else "male"
