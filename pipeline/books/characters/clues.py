"""Gathers what the text says about each quotation. The weights are odds, set by hand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline.books.characters.grammar import Subject, sentences, subject_of
from pipeline.books.characters.kin import Kin
from pipeline.books.characters.mentions import Mention, Name
from pipeline.books.characters.records import STRANGERS, Character, Gender, Paragraph, Place
from pipeline.books.characters.tags import Setting, announced, tag_before
from pipeline.books.characters.turns import Link
from pipeline.books.characters.words import PEOPLE, PRONOUNS

_BEFORE_ADDRESS = re.compile(
    r"(?i)(?:^\W*|[,.!?;:—–-]\s*|\b(?:oh|o|ah|well|now|yes|no|but|why) )"
    r"(?:(?:my|dear|dearest|good|little|old|own|sweet|friend) )*_?$"
)
_AFTER_ADDRESS = re.compile(r"_?(?:[,.!?;:—–]|--|\W*$)")
_ADDRESS = re.compile(
    rf"(?i)(?:^\W*|[,.!?;] )((?:(?:my|dear|good|little|old|young|poor) )*(?:{'|'.join(PEOPLE)}))(?=[,.!?;])"
)
_OWN_NAME = re.compile(r"(?i)\b(?:I am|I['’]m|my name is|my name['’]s|call me) $")
_CLOSED = re.compile(r"[\"”’'»«“」』›][,.]?$")
_LEADS_ON = re.compile(r"[\w:,—-]$")
_LONG_NARRATION, _VERY_LONG_NARRATION = 500, 3000


@dataclass
class Clues:
    place: Place
    link: Link
    position: int
    """How far into the book it is. See `Reader.sightings`."""
    text: str
    named: Character | None = None
    """By its tag."""
    tag: Subject | None = None
    likely: list[tuple[Character, float]] = field(default_factory=list)
    genders: list[tuple[Gender, float]] = field(default_factory=list)
    """Hints at the speaker's gender, from outside the tag."""
    hearers: list[Name] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    """Such as `my dear` and `sir`."""
    spoken_of: list[Name] = field(default_factory=list)


class Reader:
    """Reads the paragraphs in order, and keeps in mind who `he` and `she` are."""

    def __init__(
        self, people: dict[Name, Character], narrator: Character, roles: dict[str, Character]
    ) -> None:
        self._people, self._narrator, self._roles = people, narrator, roles
        self.sightings: list[tuple[int, Character, float]] = []
        """Where the narration shows someone, and how plainly. Speech takes up little of this distance."""
        self._position, self._kin = 0, Kin(people)
        self._focus: dict[Gender | None, tuple[Character, int]] = {}
        """The last subject of each gender, and the number of its paragraph."""
        self._described_at = {stranger.gender: -_VERY_LONG_NARRATION for stranger in STRANGERS}
        """Where someone with no name last acted, for whom `he` or `she` may stand."""
        self._number, self._last_speech = -1, -1
        self._gap = _VERY_LONG_NARRATION
        self._is_open = self._is_led = False
        self._lead: Subject | None = None
        self._actor: Subject | None = None

    def read(self, paragraph: Paragraph, mentions: list[Mention], settings: list[Setting]) -> Iterator[Clues]:
        self._number += 1
        text = paragraph.text
        if paragraph.opens_scene:
            self._gap, self._lead, self._actor = _VERY_LONG_NARRATION, None, None
            self._position += 1500
        for at, (start, end) in enumerate(paragraph.narration()):
            told = sentences(text, start, end, mentions)
            for sentence in told:
                self._follow(
                    sentence, is_tag=bool(at) and sentence is told[0], setting=settings[at - 1 :][:1]
                )
            self._position += end - start
            if at < len(settings):
                clues = Clues(
                    (self._number, at),
                    self._link(at, settings[at], bool(told)),
                    self._position,
                    text[slice(*paragraph.speeches[at])],
                )
                self._read_setting(clues, settings[at], is_first=at == 0)
                self._read_speech(clues, paragraph.speeches[at][0], mentions)
                self._read_kinship(clues)
                self._position += 40
                yield clues
        if paragraph.speeches:
            start, end = paragraph.speeches[-1]
            self._is_open = end == len(text) and text[start] in "\"“‘'«" and not _CLOSED.search(text[-2:])
            self._gap, self._lead, self._actor, self._last_speech = 0, None, None, self._number
        else:
            self._gap += len(text)
        if told and (self._gap or _LEADS_ON.search(text[-3:])):
            self._actor = subject_of(told[-1])
        leads_on = told and _LEADS_ON.search(text[-3:])
        self._lead = (tag_before if leads_on else announced)(told[-1]) if told else None
        self._lead = self._lead if leads_on or not paragraph.speeches else None
        self._is_led = bool(leads_on)

    def _who(self, subject: Subject | None) -> Character | None:
        if subject and subject.kind == "narrator":
            return self._narrator
        return subject and (self._people.get(subject.name) if subject.name else self._roles.get(subject.role))

    def _follow(self, sentence: list[str | Name], *, is_tag: bool, setting: list[Setting]) -> None:
        subject = (setting[0].tag if is_tag else None) or subject_of(sentence)
        actor = self._who(subject)
        for token in sentence:
            if isinstance(token, Name) and (person := self._people.get(token)):
                self.sightings.append((self._position, person, 1.0 if person is actor else 0.4))
                if self._focus.get(person.gender, (None, -9))[1] < self._number - 1:
                    self._focus[person.gender] = person, self._number
        if actor and subject and subject.role:
            self.sightings.append((self._position, actor, 1.0))
        if actor is self._narrator or "me" in sentence:
            self.sightings.append((self._position, self._narrator, 1.0))
        if actor and actor is not self._narrator:
            self._focus[actor.gender] = actor, self._number
        elif subject and subject.kind == "described" and subject.gender:
            self._focus.pop(subject.gender, None)
            self._described_at[subject.gender] = self._position
        elif subject and subject.kind == "pronoun" and not is_tag and subject.gender in self._focus:
            person, number = self._focus[subject.gender]
            self.sightings.append((self._position, person, 0.4))
            if number > self._last_speech:
                self._focus[subject.gender] = person, self._number

    def _link(self, at: int, setting: Setting, has_narration: bool) -> Link:
        if at:
            if setting.runs_on and not setting.tag:
                return Link.TAG
            return Link.SENTENCES if has_narration else Link.NEW_PARAGRAPH
        if self._gap >= _VERY_LONG_NARRATION:
            return Link.SCENE
        if self._gap > _LONG_NARRATION:
            return Link.MUCH_NARRATION
        if self._gap or len(setting.before) > 1:
            return Link.LITTLE_NARRATION
        return Link.OPEN_QUOTATION if self._is_open and not has_narration else Link.NEW_PARAGRAPH

    def _read_setting(self, clues: Clues, setting: Setting, *, is_first: bool) -> None:
        tag = clues.tag = setting.tag or (self._lead if is_first and not setting.before else None)
        clues.named = self._who(tag)
        clues.hearers += filter(None, [setting.hearer])
        if tag:
            if tag.kind == "pronoun":
                self._point_back(clues, tag.gender, 10)
                is_far = self._position - self._described_at[tag.gender] >= _VERY_LONG_NARRATION
                clues.likely += [(stranger, 0.4 if is_far else 2) for stranger in STRANGERS]
            elif tag.kind == "described" and tag.phrase.startswith("the "):
                self._point_back(clues, tag.gender, 2)
        elif setting.before and is_first:
            self._hint(clues, setting.before[-1], 30 if len(setting.before) == 1 else 10)
        elif is_first:
            self._hint(clues, setting.after, 6)
            self._hint(clues, self._actor, 20 if self._is_led else 4)
        elif setting.before and not setting.runs_on:
            self._hint(clues, setting.before[-1], 3)

    def _read_kinship(self, clues: Clues) -> None:
        """In `said his wife`, he is the one who is addressed, or else the last man to act."""
        whose, *rest = (clues.tag.phrase.split() if clues.tag else None) or [""]
        if whose not in ("his", "her") or not rest:
            return
        last, number = self._focus.get(PRONOUNS[whose], (None, 0))
        for person in [*map(self._people.get, clues.hearers), last if number > self._number - 10 else None]:
            if person and (relative := self._kin.of(person, rest[-1])):
                clues.likely.append((relative, 10))
                self.sightings.append((self._position, relative, 1.0))
                return

    def _hint(self, clues: Clues, actor: Subject | None, odds: float) -> None:
        if person := self._who(actor):
            clues.likely.append((person, odds))
        elif actor and actor.gender:
            clues.genders.append((actor.gender, odds))
            if actor.kind == "pronoun":
                self._point_back(clues, actor.gender, 3)

    def _point_back(self, clues: Clues, gender: Gender | None, odds: float) -> None:
        """To the last subject of that gender, if no other paragraph's speech has come between."""
        if gender in self._focus:
            person, number = self._focus[gender]
            if number > self._last_speech:
                clues.likely.append((person, odds * (2 if number == self._number else 1)))

    def _read_speech(self, clues: Clues, start: int, mentions: list[Mention]) -> None:
        text = clues.text
        for mention in mentions:
            begin, end = mention.start - start, mention.end - start
            if not 0 <= begin < len(text):
                continue
            before = text[:begin] if begin < 40 else "x" + text[begin - 40 : begin]
            if _OWN_NAME.search(before) and _AFTER_ADDRESS.match(text, end):
                if person := self._people.get(mention.name):
                    clues.likely.append((person, 20))
            elif _BEFORE_ADDRESS.search(before) and _AFTER_ADDRESS.match(text, end):
                clues.hearers.append(mention.name)
            else:
                clues.spoken_of.append(mention.name)
        clues.addresses = [address.lower() for address in _ADDRESS.findall(text)]
