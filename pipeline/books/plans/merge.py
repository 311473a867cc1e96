"""Carries a plan's edits over to the rows of a new draft."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from pipeline.books.plans.changes import Changes
from pipeline.books.plans.sheet import PLACE, UNKNOWN, Sheet, meaning
from pipeline.books.plans.splits import find_splits
from pipeline.books.plans.words import correct_parts, merge_words
from pipeline.books.revision import Cells, Revision
from pipeline.manifest.characters import CHARACTER, GUESS

_WORDS = ("text", "spoken")
_SPEAKERS = (CHARACTER, GUESS)
_OF_THE_CHAPTER = ("chapter", "chapter_title")


class Merge:
    def __init__(self, sheet: Sheet, planned: pa.Table, changes: Changes, revision: Revision) -> None:
        self._sheet, self._changes, self._revision = sheet, changes, revision
        self._planned = {row["id"]: row for row in planned.to_pylist()}
        self._drafted = {row["id"]: row for row in revision.table.to_pylist()}
        self.lost: list[str] = []
        """A line for each edit that could not be carried over."""
        self.notes: list[str] = []
        self._heirs: dict[str, list[str]] = defaultdict(list)
        for id, earlier in revision.recut.items():
            for old in earlier:
                self._heirs[old].append(id)
        self._parts: dict[int, Cells | None] = {}
        """By position in the plan, what becomes of the parts of a row that a person has cut up."""
        self._words: dict[str, Cells] = {}
        """The same for the part that has the row's id."""
        for id, positions in find_splits(sheet, changes.origins, self._planned).items():
            self._correct_split(id, positions)
        rows = {id: edited for id, row in self._drafted.items() if (edited := self._edited(row))}
        for id in revision.removed:
            if id not in self._heirs:
                self._lose(id, changes.cells.get(id, {}), "the draft no longer has the row")
        self._fit_added_rows(rows)
        schemas = (*planned.schema, *(field for field in revision.table.schema if field.name in _SPEAKERS))
        drafts = {field.name: field for field in schemas if field.name not in changes.dropped_columns}
        fields = {field.name: field for field in sheet.schema}
        # An empty column of the user's own may be of any type.
        fields |= {name: drafts[name] for name in _SPEAKERS if name in fields and name in drafts}
        schema = pa.schema(
            [*fields.values(), *(field for name, field in drafts.items() if name not in fields)]
        )
        self.table = pa.Table.from_pylist(list(self._in_order(rows)), schema)

    def _lose(self, id: str, cells: Cells, reason: str) -> None:
        for name, value in cells.items():
            shown = "emptied" if value is None else f"= {str(value)[:300]!r}"
            self.lost.append(f"{label(self._planned[id])}: `{name}` {shown}, because {reason}.")

    def _correct_split(self, id: str, positions: range) -> None:
        """Each part takes its share of a correction. Or else the added ones go, not to be heard twice."""
        old, new = self._planned[id], self._drafted.get(id)
        if new and new["text"] == old["text"] and id not in self._revision.recut:
            return
        parts = {at: self._sheet.rows[at] for at in positions}
        texts = None
        if new and id not in self._revision.recut:
            texts = correct_parts(old["text"], [part["text"] or "" for part in parts.values()], new["text"])
        for number, (at, part) in enumerate(parts.items()):
            is_added = self._changes.origins[at] is None
            if texts:
                words: Cells = {"text": texts[number]}
                if (spoken := part.get("spoken")) and spoken != old["spoken"]:
                    words["spoken"] = merge_words(part["text"], spoken, texts[number])
                    if not words["spoken"]:
                        self._lose(id, {"spoken": spoken}, "the draft changes the same words")
                if is_added:
                    self._parts[at] = part | words
                else:
                    self._words[id] = words
            elif is_added:
                self._parts[at] = None
                own = [name for name in part if name not in PLACE and meaning(part, name) is not None]
                cells = {name: part[name] for name in own if meaning(part, name) != meaning(old, name)}
                self._lose(id, cells, "it was in a part of this row that cannot be found in the draft")

    def _edited(self, row: Cells) -> Cells | None:
        id, changes = row["id"], self._changes
        if id in self._revision.recut:
            return self._recut(row, self._revision.recut[id])
        if id not in self._planned:
            return dict(row)
        old = self._planned[id]
        if id in changes.deleted:
            if old["text"] != row["text"]:
                self.notes.append(f"{label(row)} was corrected, and stays deleted.")
            return None
        cells = dict(changes.cells[id])
        if id in self._words:
            return row | cells | self._words[id]
        for name in _WORDS if old["text"] != row["text"] else ():
            if cells.get(name):
                merged = merge_words(old[name] or old["text"], cells[name], row[name] or row["text"])
                if UNKNOWN in (old[name] or "") + old["text"]:
                    if cells[name] != row[name]:
                        self._lose(id, {name: cells.pop(name)}, "the draft changes this row too")
                elif merged is None:
                    self._lose(id, {name: cells.pop(name)}, "the draft changes the same words")
                else:
                    cells[name] = merged
        return row | cells

    def _recut(self, row: Cells, earlier: list[str]) -> Cells | None:
        """The same text in other rows: an edit holds if all the old rows in this one had it."""
        there = {id: self._changes.cells[id] for id in earlier if id not in self._changes.deleted}
        if not there:
            return None
        for id in earlier:
            if id not in there:
                self.lost.append(
                    f"{label(self._planned[id])}: its deletion, because it is now in another row."
                )
        edited = dict(row)
        for id, cells in there.items():
            for name, value in cells.items():
                if name == "pause_after" and self._heirs[id][-1] != row["id"]:
                    continue
                agreed = all(name in other and other[name] == value for other in there.values())
                if id == earlier[-1] if name == "pause_after" else agreed and name not in ("id", *_WORDS):
                    edited[name] = value
                else:
                    self._lose(id, {name: value}, "the text is now cut into other rows")
        return edited

    def _fit_added_rows(self, rows: dict[str, Cells]) -> None:
        """A new row joins its chapter as that was renamed or renumbered. Its voice is not guessed."""
        cells, ids = self._changes.cells, list(rows)
        chapters = {self._drafted[id]["chapter"]: cells[id] for id in reversed(ids) if id in cells}
        for at, id in enumerate(ids):
            if id not in self._planned and id not in self._revision.recut:
                edits = chapters.get(rows[id]["chapter"], {})
                rows[id] |= {name: edits[name] for name in _OF_THE_CHAPTER if name in edits}
                beside = [cells.get(other, {}) for other in ids[max(at - 1, 0) : at + 2]]
                for name in ("voice", "skip"):
                    if value := next((edits[name] for edits in beside if edits.get(name)), None):
                        self.notes.append(
                            f"{label(rows[id])} is new, beside a row whose `{name}` is {value!r}."
                        )

    def _in_order(self, rows: dict[str, Cells]) -> Iterator[Cells]:
        """The draft's order. A row that a person added or moved stays after the row that it followed."""
        after: dict[str | None, list[Cells]] = defaultdict(list)
        new = set(self._revision.added) - self._revision.recut.keys()
        follows = dict(zip([None, *rows], rows, strict=False))
        anchor, shift = None, 0
        kept = (self._parts.get(at, row) for at, row in enumerate(self._sheet.rows))
        for origin, row, made_id in zip(self._changes.origins, kept, self._sheet.ids, strict=True):
            if row is None:
                continue
            if origin is None:
                twin = follows.get(anchor)
                if twin in new and twin in rows and meaning(rows[twin], "text") == meaning(row, "text"):
                    # The author has added it too.
                    own = {
                        name: value for name, value in row.items() if value is not None and name not in PLACE
                    }
                    own |= {"id": made_id, "spoken_key": rows[twin]["spoken_key"]}
                    rows[twin] |= own
                    anchor = twin
                else:
                    offsets = {name: row[name] + shift for name in PLACE[1:] if row.get(name) is not None}
                    after[anchor].append(row | offsets | self._chapter_of(row, anchor, rows))
            elif origin in self._changes.moved and origin in rows:
                after[anchor].append(rows.pop(origin))
            elif heirs := [id for id in self._heirs.get(origin, [origin]) if id in rows]:
                anchor = heirs[-1]
                now, then = self._drafted[heirs[0]]["source_start"], self._planned[origin]["source_start"]
                shift = shift if None in (now, then) else now - then  # The credits have no place.
        yield from after[None]
        for id, row in rows.items():
            yield from (row, *after[id])

    def _chapter_of(self, row: Cells, anchor: str | None, rows: dict[str, Cells]) -> Cells:
        """A row that a person added follows its chapter where the draft renumbers or renames that."""
        if anchor not in self._planned or anchor is None:
            return {}
        old = self._planned[anchor]
        now = {name: rows[anchor][name] for name in _OF_THE_CHAPTER if row.get(name) == old[name]}
        if row.get("chapter") == old["chapter"] + 1:
            now["chapter"] = self._drafted[anchor]["chapter"] + 1
        return {name: value for name, value in now.items() if name not in self._changes.cells[anchor]}


def label(row: Cells) -> str:
    text = (row["text"] or "").replace(UNKNOWN, "")
    return f"{row['id']} (chapter {row['chapter']}) {text[:60] + '…' * (len(text) > 60)!r}"
