"""Chooses a voice for each character."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.casting.pool import Candidate


@dataclass(kw_only=True)
class Part:
    """What a character has to say. A line is one turn to speak."""

    name: str
    names: list[str] = field(default_factory=list)
    gender: str | None = None
    narrates: bool = False
    lines: int = 0
    sample: str = ""
    talks_with: Counter[str] = field(default_factory=Counter)


def is_minor(part: Part, all_lines: int) -> bool:
    """With one line; or with under ten, and under a hundredth of all."""
    return part.lines < max(2, min(10, all_lines / 100))


def for_narrator(pool: list[Candidate], gender: str | None) -> Candidate:
    return next((one for one in pool if gender in (None, one.gender)), pool[0])


def for_dialogue(free: list[Candidate]) -> Candidate | None:
    """The leading parts need the best voices more. None where there is none to spare."""
    for kept in (3, 2, 1):
        ranks = Counter[str | None]()
        for one in free:
            ranks[one.gender] += 1
            if ranks[one.gender] > kept:
                return one
    return None


def for_part(
    part: Part, pool: list[Candidate], voices: Mapping[str, str], parts: Mapping[str, Part]
) -> Candidate | None:
    """One that nobody has; or else that of those with whom the part talks least."""

    def cost(one: Candidate) -> tuple[int, int, int, bool]:
        holders = [name for name, voice in voices.items() if voice.casefold() == one.voice.name.casefold()]
        talk = sum(part.talks_with[name] for name in holders)
        lines = sum(parts[name].lines for name in holders if name in parts)
        return talk, lines, len(holders), one.gender is None

    fit = (one for one in pool if None in (one.gender, part.gender) or one.gender == part.gender)
    return min(fit, key=cost, default=None)
