"""A book's plan, with the rows that the run folder has wherever the text has not changed."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.books.characters.holding import with_old_speakers
from pipeline.books.plan import BookPlan
from pipeline.books.revision import Cells, Revision, revise
from pipeline.manifest import Metadata
from pipeline.manifest.characters import CHARACTER, DIALOGUE
from pipeline.run.planning.recipe import Recipe
from pipeline.store import RunFolder
from pipeline.store.schema import conform

_SAME_BOOK = 0.2
"""The share of its rows that a book has in common with any of its drafts."""


def hold_book(draft: BookPlan, folder: RunFolder, now: Recipe, before: Recipe, *, replan: bool) -> BookPlan:
    about, replan = folder.metadata, replan or now.asks_for_other_rows(before)
    old = _as_planned(folder, draft.table.schema, before)
    touched, rows = now.touched_since(before), old.to_pylist()
    respelt = {row["text"] for row in rows if touched and touched(row["text"], row["spoken"], about.language)}
    if touched and before.lexicon is not None:
        # An entry of several words may lie across one of the old cuts.
        respelt |= {text for text in draft.table["text"].to_pylist() if touched(text, None, None)}
    source = draft.metadata.extra["source"]
    is_same = about.extra["source"]["sha256"] == source["sha256"] and now.layout == before.layout
    if is_same and not (replan or respelt):
        moved = {"source": about.extra["source"] | {"path": source["path"]}}
        extra = {name: value for name, value in (about.extra | moved).items() if name != "cast"}
        said = set(map(_sound, draft.table.to_pylist()))
        return _holding(draft, old, replace(about, extra=extra), sum(_sound(row) not in said for row in rows))
    revision = revise(old, draft.table, replan=replan or respelt.__contains__)
    shared = len(revision.table) - len(revision.added) + len(revision.recut)
    if shared < _SAME_BOOK * min(len(old), len(draft.table)):
        return draft
    if replan:
        return replace(draft, table=revision.table)
    revision = with_old_speakers(revision, old)
    metadata = replace(draft.metadata, language=about.language)
    return _holding(draft, _with_old_voices(revision, rows), metadata, len(revision.held))


def _as_planned(folder: RunFolder, schema: pa.Schema, recipe: Recipe) -> pa.Table:
    """The folder's rows before they were cast and given the run's voice."""
    with folder.rows() as file:
        rows = file.read()
    if "take" in rows.column_names:
        rows = rows.filter(pc.field("take") == 1)
    dialogue = recipe.options.get("dialogue_voice")
    is_speech = pc.equal(pc.utf8_lower(rows["voice"]), pc.utf8_lower(pa.scalar(dialogue, pa.string())))
    voices = pc.if_else(is_speech, rows["voice"], None)
    if recipe.options.get("characters"):
        is_speech = pc.or_(rows[CHARACTER].is_valid(), pc.equal(rows["voice"], DIALOGUE))
        voices = pc.if_else(is_speech, DIALOGUE, pa.scalar(None, pa.string()))
    return conform(rows.drop_columns("voice").append_column("voice", voices), schema)


def _with_old_voices(revision: Revision, old: list[Cells]) -> pa.Table:
    """Beside an edit the draft decides what is dialogue, since a quotation mark may have come or gone."""
    voices, edited = {row["id"]: row["voice"] for row in old}, {*revision.added, *revision.corrected}
    rows = revision.table.to_pylist()
    for at, row in enumerate(rows):
        if not any(near["id"] in edited for near in rows[max(at - 1, 0) : at + 2]):
            row["voice"] = voices[row["id"]]
    return pa.Table.from_pylist(rows, revision.table.schema)


def _sound(row: Cells) -> tuple[str, bool, bool]:
    return row["spoken"] or row["text"], bool(row["skip"]), bool(row["voice"])


def _holding(draft: BookPlan, table: pa.Table, metadata: Metadata, count: int) -> BookPlan:
    note = (
        f"{count:,} row(s) stay as they were planned, though this Quire would cut or say them differently. "
        "--replan makes them again."
    )
    return replace(draft, table=table, metadata=metadata, warnings=draft.warnings + [note] * bool(count))
