"""The `[characters.NAME]` tables of a voices file, and the columns that they belong to."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from pipeline.files import Location
from pipeline.manifest.problems import quote
from pipeline.settings import suggestion

CHARACTER, GUESS = "character", "character_guess"
NARRATOR, DIALOGUE = "narrator", "dialogue"
"""The voices of the narration, and of speech that has no voice of its own."""
_KEYS = ("voice", "names", "gender", "lines", "sample")


def voices_beside(plan: Location) -> Location:
    """That of `novel.csv` is `novel.voices.toml`."""
    return plan.parent / f"{posixpath.splitext(plan.name)[0]}.voices.toml"


def name_key(name: str) -> str:
    """`Mr. Darcy` and `mr darcy` are one name."""
    return " ".join(name.casefold().replace(".", " ").replace("’", "'").split())


def owners(tables: Mapping[str, Any]) -> dict[str, str]:
    """The table that each name belongs to, by its `name_key`."""
    return {name_key(name): own for own, table in tables.items() for name in (own, *table.get("names", ()))}


def character_faults(tables: Any) -> Iterator[str]:
    if not isinstance(tables, dict):
        yield "A character starts with a line such as [characters.Ann]."
        return
    seen: dict[str, str] = {}
    for own, table in tables.items():
        if faults := list(_faults(table)):
            yield f"The character {quote(own)} {' It '.join(faults)}"
            continue
        for name in (own, *table.get("names", ())):
            if (other := seen.setdefault(name_key(name), own)) != own:
                yield (
                    f"{quote(name)} is a name of both {quote(other)} and {quote(own)}. "
                    "If they are one person, delete one of the two tables."
                )


def _faults(table: Any) -> Iterator[str]:
    if not isinstance(table, dict):
        yield 'must be a table with a line such as voice = "ryan".'
        return
    for key in sorted(table.keys() - set(_KEYS)):
        yield f"has the unknown key {quote(key)}.{suggestion(key, _KEYS)} Its keys are {', '.join(_KEYS)}."
    if not isinstance(table.get("voice", ""), str):
        yield f"needs text in quotes as voice, not {quote(table['voice'])}."
    names = table.get("names", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        yield f'needs a list such as ["Ann", "Miss Lee"] as names, not {quote(names)}.'
    if table.get("gender", "") not in ("female", "male", ""):
        yield f'needs "female", "male" or "" as gender, not {quote(table["gender"])}.'
