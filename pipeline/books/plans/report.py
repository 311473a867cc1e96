"""What `plan --update` prints."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

import pyarrow as pa

from pipeline.books.plans.merge import Merge, label
from pipeline.books.plans.sheet import UNKNOWN
from pipeline.books.revision import Cells, Revision

_LISTED = 50
_CONTEXT = 25
_SETTINGS = ("skip", "voice", "character", "pause_after")


def describe_update(planned: pa.Table, revision: Revision, merge: Merge) -> Iterator[str]:
    """Long lists are cut short, but never that of the lost edits."""
    old, new = ({row["id"]: row for row in table.to_pylist()} for table in (planned, revision.table))
    changed = [
        f"{id} (chapter {row['chapter']}) {difference}"
        for id, row in new.items()
        if id in old and (difference := _difference(old[id], row))
    ]
    lists = {
        "added": [label(new[id]) for id in revision.added],
        "changed": changed,
        "removed": [label(old[id]) for id in revision.removed],
    }
    yield f"Rows: {', '.join(f'{len(lines):,} {verb}' for verb, lines in lists.items())}."
    for verb, lines in (lists | {"check": merge.notes}).items():
        yield from (f"  {verb:<8} {line}" for line in lines[:_LISTED])
        if len(lines) > _LISTED:
            yield f"  {verb:<8} and {len(lines) - _LISTED:,} more"
    if revision.held:
        yield f"{len(revision.held):,} unchanged row(s) stay as they are; --replan would plan them anew."
    lost = list(dict.fromkeys(merge.lost))
    yield f"{len(lost):,} edit(s) could not be carried over:" if lost else "Every edit was carried over."
    yield from (f"  {line}" for line in lost)


def _difference(old: Cells, new: Cells) -> str | None:
    for name in ("text", "spoken"):
        one, two = (row[name] or row["text"] for row in (old, new))
        if one != two:
            one = one.replace(UNKNOWN, "")
            start = max(_shared(one, two) - _CONTEXT, 0)
            tail = max(_shared(one[start:][::-1], two[start:][::-1]) - _CONTEXT, 0)
            cut = (
                "…" * bool(start) + text[start : len(text) - tail] + "…" * bool(tail) for text in (one, two)
            )
            return " → ".join(map(repr, cut))
    names = [name for name in _SETTINGS if old.get(name) != new.get(name)]
    cells = [f"`{name}` {old.get(name)} → {new.get(name)}" for name in names]
    return ", ".join(cells) or None


def _shared(one: str, two: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, two)))
