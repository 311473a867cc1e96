"""What a person has done to a plan since it was written."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pipeline.books.edits import SPOKEN_KEY
from pipeline.books.matching import longest_in_order
from pipeline.books.plans.record import Record
from pipeline.books.plans.sheet import PLACE, Sheet, meaning, place_of
from pipeline.books.revision import Cells

_ABOUT = ("title", "author", "language", "cover", "cover_type")


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Rows are named by the ids that they were planned with."""

    origins: list[str | None]
    """For each row of the plan; None for one that was added."""
    cells: dict[str, Cells]
    """The edited cells of each row that is still there."""
    deleted: set[str]
    moved: set[str]
    dropped_columns: list[str]
    about: dict[str, Any]
    """The title, author and the like, where they were edited."""

    def describe(self) -> str:
        """Empty if nothing was edited."""
        columns = Counter(name for cells in self.cells.values() for name in cells)
        rows = {"added": self.origins.count(None), "deleted": len(self.deleted), "moved": len(self.moved)}
        return ", ".join(
            [
                *(f"`{name}` in {count:,} row(s)" for name, count in columns.items()),
                *(f"{count:,} row(s) {verb}" for verb, count in rows.items() if count),
                *(f"the column `{name}` deleted" for name in self.dropped_columns),
                *(f"the {name}" for name in self.about),
            ]
        )


def find_changes(sheet: Sheet, record: Record) -> Changes:
    planned = {row["id"]: row for row in record.table.to_pylist()}
    origins = _origins(sheet, planned)
    names = [name for name in sheet.schema.names if name not in (*PLACE, SPOKEN_KEY)]
    cells = {
        origin: {name: row[name] for name in names if meaning(row, name) != meaning(planned[origin], name)}
        for origin, row in zip(origins, sheet.rows, strict=True)
        if origin
    }
    ranks = {id: rank for rank, id in enumerate(planned)}
    in_order = {rank for rank, _ in longest_in_order([(ranks[id], 0) for id in cells])}
    # JSON Lines has no column where every cell is empty.
    used = [name for name in record.table.column_names if record.table[name].null_count < len(planned)]
    about = {name: getattr(sheet.metadata, name) for name in _ABOUT}
    return Changes(
        origins=origins,
        cells=cells,
        deleted=planned.keys() - cells.keys(),
        moved={id for id in cells if ranks[id] not in in_order},
        dropped_columns=[name for name in used if name not in sheet.schema.names],
        about={
            name: value for name, value in about.items() if value and value != getattr(record.metadata, name)
        },
    )


def _origins(sheet: Sheet, planned: dict[str, Cells]) -> list[str | None]:
    """By id, or else by place in the source. Of a row and its copy, the one with the planned text."""
    by_place = {place_of(row): id for id, row in planned.items() if row["source_start"] is not None}
    named = [id if id in planned else None for id in sheet.ids]
    placed = [by_place.get(place_of(row)) for row in sheet.rows]
    origins: list[str | None] = [None] * len(sheet.rows)
    free = set(planned)
    given = [id if meaning(row, "id") else None for id, row in zip(named, sheet.rows, strict=True)]
    for claims in (given, placed, named):
        for needs_text in (True, False):
            for at, (id, row) in enumerate(zip(claims, sheet.rows, strict=True)):
                if id is None or id not in free or origins[at]:
                    continue
                if not needs_text or meaning(row, "text") == meaning(planned[id], "text"):
                    origins[at] = id
                    free.remove(id)
    return origins
