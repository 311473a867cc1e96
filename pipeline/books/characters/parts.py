"""What each character of a plan has to say, and the voices file that follows from it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping

import pyarrow as pa

from pipeline.books.characters.names import GIVEN_NAMES
from pipeline.books.characters.records import Character
from pipeline.books.characters.words import TITLES
from pipeline.casting.proposal import Part
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.manifest.characters import CHARACTER, name_key, owners
from pipeline.manifest.skips import FALSE_WORDS

_SAMPLE_LENGTH = 70
_QUOTATION_MARKS = "\"'“”‘’«»„「」 "
_LONGEST_ASIDE = 2
"""So many rows of narration may lie within one line."""
_NEAR = 3
"""Whoever speaks within so many lines of another is talking with them."""


def cast_parts(
    draft: VoicesDraft,
    table: pa.Table,
    characters: list[Character],
    *,
    cast: str | os.PathLike[str] | None = None,
    planned_before: Collection[str] = (),
) -> None:
    """Someone who was `planned_before`, and whom the file lacks, was deleted from it and stays so."""
    parts = find_parts(table, characters, owners(draft.characters))
    draft.add_parts(parts, deleted=planned_before if draft.characters else ())
    draft.propose(parts, cast)


def find_parts(table: pa.Table, characters: list[Character], known: Mapping[str, str]) -> list[Part]:
    """The largest first. `known` gives the name that the voices file has for a `name_key`."""
    found = {name_key(name): one for one in characters for name in (*one.names, one.name)}
    parts: dict[str, Part] = {}
    recent: list[Part] = []
    last_line, last_chapter = dict[str, int](), None
    for line, chapter, name, text in _speeches(table):
        one = found.get(name_key(name)) or _described_by(name)
        own = known.get(name_key(name), one.name)
        part = parts.setdefault(
            name_key(own), Part(name=own, names=one.names, gender=one.gender, narrates=one.narrates)
        )
        if abs(len(text) - _SAMPLE_LENGTH) < abs(len(part.sample) - _SAMPLE_LENGTH) or not part.sample:
            part.sample = text.strip(_QUOTATION_MARKS)
        if last_line.get(part.name) == line:
            continue
        recent = recent[-_NEAR:] if chapter == last_chapter else []
        for other in recent:
            if other is not part:
                part.talks_with[other.name] += 1
                other.talks_with[part.name] += 1
        recent.append(part)
        part.lines += 1
        last_line[part.name], last_chapter = line, chapter
    return sorted(parts.values(), key=lambda part: -part.lines)


def _speeches(table: pa.Table) -> Iterator[tuple[int, int | None, str, str]]:
    """The number of its line, and the chapter, character and text of each row that has a character."""
    line, last, narrated = 0, None, 0
    for row in table.to_pylist():
        if (row.get("skip") or "").strip().lower() not in ("", *FALSE_WORDS):
            continue
        name = str(row.get(CHARACTER) or "").strip()
        if not (name or row.get("voice")):
            narrated += 1
            continue
        turn = row.get("chapter"), name_key(name)
        line += turn != last or narrated > _LONGEST_ASIDE
        last, narrated = turn, 0
        if name:
            yield line, row.get("chapter"), name, row["text"] or ""


def _described_by(name: str) -> Character:
    """Someone whom the user has named."""
    first = name.split()[0].rstrip(".")
    return Character(name, gender=TITLES.get(first) or GIVEN_NAMES.get(first))
