"""Changes a line's spoken text, speaker or pause: in its plan, or else in the run folder's `edits.json`."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from pipeline.books.book import has_words
from pipeline.books.edits import SPOKEN_KEY, spoken_key
from pipeline.books.plans.sheet import Sheet, meaning, read_sheet
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outputs import FOLDER, copy_names
from pipeline.manifest import COLUMNS, open_manifest, write_manifest
from pipeline.manifest.characters import CHARACTER
from pipeline.manifest.row import MAX_PAUSE_SECONDS
from pipeline.manifest.writer import TEXT_SUFFIXES
from pipeline.store.row_edits import EDITABLE, read_edits, write_edits
from pipeline.studio.changes import Change, expect, perform
from pipeline.studio.desk import Desk
from pipeline.studio.index import Index
from pipeline.studio.speaking import catch_up

_MOST_ROWS = 200_000
"""A larger manifest is not written again for one cell."""
_NOUNS = {"spoken": "spoken text", CHARACTER: "speaker", "voice": "speaker", "pause_after": "pause"}


def edit_line(desk: Desk, id: str, cells: dict[str, Any], shown: dict[str, Any]) -> dict[str, Any]:
    """`shown` holds the row's cells as the page had them."""
    cells = {name: _checked(name, value) for name, value in cells.items()}
    index = catch_up(desk)
    [line] = index.lines([index.position(id)])
    for name in ("text", *cells):
        if name in shown and shown[name] != line[name]:
            raise Refusal(
                f"This line's `{name}` has been changed elsewhere. Look at it again before you save."
            )
    if CHARACTER not in index.names:
        cells.pop(CHARACTER, None)
    if id not in read_edits(desk.root) and (file := _sheet_file(desk, index)):
        sheet = read_sheet(file, desk.decoder)
        row = sheet.rows[_place(sheet, id)]
        if "spoken" in cells and row.get(SPOKEN_KEY):
            # A run would take a spoken form that is as it was planned for a leftover beside an edited text.
            is_leftover = spoken_key(row["text"], cells["spoken"])[-9:] == row[SPOKEN_KEY][-9:]
            cells |= (
                {SPOKEN_KEY: spoken_key(row["text"], cells["spoken"])}
                if is_leftover and cells["spoken"]
                else {}
            )
        kind, old, new = "plan", {name: meaning(row, name) for name in cells}, cells
    else:
        old = read_edits(desk.root).get(id, {})
        is_reworded = old.get("text", line["text"]) != line["text"]
        kept = {name: value for name, value in old.items() if not (is_reworded and name == "spoken")}
        kind, new = "edits", kept | cells | {"text": line["text"]}
        new = {
            name: value for name, value in new.items() if value is not None or name in ("voice", CHARACTER)
        }
        new = new if new.keys() - {"text"} else {}  # As it is stored, so that an undo finds it.
    if old == new or not cells:
        return {"message": "Nothing has changed."}
    label = f"Changed the {' and '.join(dict.fromkeys(_NOUNS[name] for name in cells if name in _NOUNS))}"
    return perform(desk, SWAPS[kind], Change(kind=kind, key=id, old=old, new=new, label=label, line=id))


def _checked(name: str, value: Any) -> Any:
    if name not in EDITABLE:
        raise Refusal(f"`{name}` cannot be edited here.")
    if value is None:
        return None
    if name == "pause_after":
        if type(value) not in (int, float) or not 0 <= value <= MAX_PAUSE_SECONDS:
            raise Refusal(f"A pause is 0 to {MAX_PAUSE_SECONDS} seconds.")
        return round(float(value), 3)
    text = " ".join(str(value).split())
    if name == "spoken" and text and not has_words(text):
        raise Refusal("The spoken text has no words.")
    return text or None


def _sheet_file(desk: Desk, index: Index) -> Location | None:
    """The manifest, if it is one file that can be written back and its rows have ids of their own."""
    folder = desk.folder
    file, settings = folder.sources["manifest"], folder.info.get("settings", {})
    if settings.get("columns") or len(index) > _MOST_ROWS or not file.info().is_file:
        return None
    if not file.name.lower().endswith((".parquet", *TEXT_SUFFIXES)):
        return None
    return file if open_manifest(file, encoding=desk.decoder).has_ids else None


def _place(sheet: Sheet, id: str) -> int:
    if id not in sheet.ids:
        raise Refusal(f"The manifest has no row {id!r} of its own to edit.")
    return sheet.ids.index(id)


def _swap_in_plan(desk: Desk, change: Change) -> None:
    file = desk.folder.sources["manifest"]
    refuse_if_open(file)
    stamp, sheet = _stamp(file), read_sheet(file, desk.decoder)
    row = sheet.rows[_place(sheet, change.key)]
    expect({name: meaning(row, name) for name in change.old}, change, f"That line of {file.name}")
    row.update(change.new, id=change.key)  # An id that is made from the cells would change with them.
    added = [
        pa.field(name, COLUMNS.get(name, pa.string()))
        for name in change.new
        if name not in sheet.schema.names
    ]
    table = pa.Table.from_pylist(sheet.rows, pa.schema([*sheet.schema, *added]))
    if stamp != desk.written:  # Its owner's comments, formulas and headers do not survive our writing.
        copy = next(name for name in copy_names(file.parent / FOLDER / file.name) if not name.exists())
        copy.write_bytes(file.read_bytes(), durable=True)
    if _stamp(file) != stamp:
        raise Refusal(f"{file.name} was saved just now, and was left as it is. Try again.")
    write_manifest(table, file, metadata=sheet.metadata if sheet.metadata != type(sheet.metadata)() else None)
    desk.written = _stamp(file)


def _stamp(file: Location) -> object:
    return (info := file.info()).size, info.mtime_ns


def refuse_if_open(file: Location) -> None:
    """A spreadsheet that has the file open would save its own copy over our edit."""
    for name in (f".~lock.{file.name}#", f"~${file.name}"):
        if (file.parent / name).exists():
            raise Refusal(
                f"{file.name} is open in a spreadsheet. Save and close it first. If it is not, delete {name}."
            )


def _swap_in_edits(desk: Desk, change: Change) -> None:
    edits = read_edits(desk.root)
    expect(edits.get(change.key, {}), change, "That line")
    write_edits(desk.root, {id: cells for id, cells in (edits | {change.key: change.new}).items() if cells})


SWAPS = {"plan": _swap_in_plan, "edits": _swap_in_edits}
