"""Gives each speaker one voice: for the whole manifest, or else for one conversation."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pipeline.casting.cast import Cast
from pipeline.casting.dealers import Balanced, ById, Dealer
from pipeline.errors import Refusal
from pipeline.manifest.problems import quote
from pipeline.manifest.voices import speaker_of

Parts = dict[str, dict[str, str | None]]
"""The voice of each speaker, by conversation. Speakers outside any conversation are under the empty name."""


def cast_speakers(parts: Parts, cast: Cast, seed: int) -> None:
    """Fills in the voices that are None. The clips `ann/1` and `ann/2` are one person."""
    clips: dict[str, list[str]] = defaultdict(list)
    for name in cast.weights:
        clips[_person(name)].append(name)
    places, people = {person: place for place, person in enumerate(clips)}, list(clips.values())

    def settled(voices: Iterable[str | None]) -> list[int]:
        return [places[person] for person in dict.fromkeys(map(_person, voices)) if person in places]

    weights, counts = [sum(cast.weights[name] for name in names) for names in people], [0] * len(people)
    for voices in parts.values():
        for place in settled(voices.values()):
            counts[place] += 1
    is_by_id = cast.assign == "by-id"
    dealer: Dealer = ById(weights, 1, seed) if is_by_id else Balanced(weights, 1, seed, counts)

    def deal(id: str, taken: Sequence[int], count: int) -> list[int]:
        return dealer.deal(id, [*taken, *[None] * count])[len(taken) :]

    for conversation, voices in parts.items():
        waiting, taken = [name for name, voice in voices.items() if voice is None], settled(voices.values())
        free = len(people) - len(taken)
        if conversation and len(waiting) > free:
            raise Refusal(
                f"The conversation {quote(conversation)} has {len(voices)} speakers, and the cast has too "
                f"few voices to give each their own. Add {len(waiting) - free} more."
            )
        # So many get a person whom nobody else has.
        apart = len(waiting) if conversation else 0 if is_by_id else min(free, len(waiting))
        chosen = deal(conversation, taken, apart) + [deal(name, [], 1)[0] for name in waiting[apart:]]
        for name, place in zip(waiting, chosen, strict=True):
            lot = zlib.crc32(f"{seed} {conversation} {name}".encode())
            voices[name] = people[place][lot % len(people[place])]


def _person(voice: str | None) -> str:
    return speaker_of(voice or "").casefold()
