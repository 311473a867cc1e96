"""Keeps the user's speakers, and those of an unchanged chapter, so that its takes are not made again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import pyarrow as pa

from pipeline.books.revision import Cells, Revision
from pipeline.manifest.characters import CHARACTER, GUESS


def with_old_speakers(revision: Revision, old: pa.Table) -> Revision:
    """In a changed chapter the draft decides: one new line may turn all that follow it."""
    if any(name not in table.column_names for name in (CHARACTER, GUESS) for table in (old, revision.table)):
        return revision
    before, rows = {row["id"]: row for row in old.to_pylist()}, revision.table.to_pylist()
    edited, cut = {*revision.added, *revision.corrected}, {before[id]["chapter"] for id in revision.removed}
    changed = {row["chapter"] for row in rows if row["id"] in edited or before[row["id"]]["chapter"] in cut}
    for row in rows:
        if row["chapter"] not in changed:
            row |= {name: before[row["id"]][name] for name in (CHARACTER, GUESS)}
    return dataclasses.replace(revision, table=pa.Table.from_pylist(rows, revision.table.schema))


def with_corrections_apart(revision: Revision, old: pa.Table, edits: Mapping[str, Cells]) -> Revision:
    """A correction that one draft agrees with must still show as an edit, for the next may not agree."""
    if CHARACTER not in revision.table.column_names:
        return revision
    before, rows = {row["id"]: row.get(CHARACTER) for row in old.to_pylist()}, revision.table.to_pylist()
    for row in rows:
        if CHARACTER in edits.get(row["id"], ()):
            row[CHARACTER] = before[row["id"]]
    return dataclasses.replace(revision, table=pa.Table.from_pylist(rows, revision.table.schema))
