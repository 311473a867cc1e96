"""Works out what a plan was before its edits, where there is no record: the first release kept none.

A row's `spoken_key` shows an edit of its text or spoken form, its id one of its voice, and the offsets show
rows that were added or deleted. Other cells are compared with a draft. What is in doubt counts as an edit.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

import pyarrow as pa

from pipeline.books.book import Skip
from pipeline.books.edits import SPOKEN_KEY, spoken_key
from pipeline.books.plans.sheet import UNKNOWN, Sheet, meaning, place_of
from pipeline.books.revision import Cells, match_cells, unused_id
from pipeline.books.segments import Pause
from pipeline.manifest import with_ids

_PAUSES = {None, *(pause.value for pause in Pause)}
_SKIPS = {None, *(reason.value for reason in Skip)}


def infer_rows(sheet: Sheet, draft: pa.Table, *, same_source: bool) -> pa.Table:
    news = draft.to_pylist()
    olds = _planned_rows(sheet, news)
    for old, voice_is_planned in zip(olds, _made_ids_fit(olds), strict=True):
        old["voice"] = old["voice"] if voice_is_planned else None
        old["pause_after"] = old["pause_after"] if meaning(old, "pause_after") in _PAUSES else None
        old["skip"] = old["skip"] if meaning(old, "skip") in _SKIPS else None
    matches = list(match_cells(olds, news))
    standing = {place: before for before, places, _ in matches for place in places}
    following = {one["id"]: two for one, two in pairwise(olds)}
    for before, places, same in matches:
        if len(before) == len(places) == 1:
            old, new, place = before[0], news[places[0]], places[0]
            old["skip"] = new["skip"] if same or old["skip"] is None else old["skip"]
            # The author changes a pause only by changing what follows it.
            after, new_after = following.get(old["id"]), news[place + 1] if place + 1 < len(news) else None
            is_alike = after is standing.get(place + 1, [None])[0] and bool(after) == bool(new_after)
            if same_source or (is_alike and _gap(old, after) == _gap(new, new_after)):
                old["pause_after"] = new["pause_after"]
            if same_source:
                old |= {name: new[name] for name in ("chapter", "chapter_title")}
    if not same_source:
        _restore_titles(olds, {row["id"]: news[places[0]] for before, places, _ in matches for row in before})
    taken = set(sheet.ids)
    deleted: dict[str | None, list[Cells]] = defaultdict(list)
    for previous, rows in _deleted(standing, news, same_source):
        deleted[previous["id"] if previous else None] += [
            row | {"id": unused_id(row["id"], taken)} for row in rows
        ]
    rows = deleted[None] + [row for old in olds for row in (old, *deleted[old["id"]])]
    return pa.Table.from_pylist(rows, draft.schema)


def dialogue_voice(sheet: Sheet) -> str | None:
    """A voice that the plan had from the start is part of its rows' ids."""
    rows = [row for row in sheet.rows if row.get("voice") and row.get("id") and row.get(SPOKEN_KEY)]
    return next((row["voice"] for row, fits in zip(rows, _made_ids_fit(rows), strict=True) if fits), None)


def _planned_rows(sheet: Sheet, news: list[Cells]) -> list[Cells]:
    """Without the rows that were added, and with the text and spoken form that the key was made from."""
    by_key = {row[SPOKEN_KEY]: row for row in news}
    by_text = {row[SPOKEN_KEY][:9]: row for row in news}
    found: dict[object, Cells] = {}
    for row, made_id in zip(sheet.rows, sheet.ids, strict=True):
        key, now = row.get(SPOKEN_KEY), spoken_key(row.get("text"), row.get("spoken"))
        if not key or row.get("source_start") is None:
            continue
        old = {name: row.get(name) for name in news[0]} | {"id": made_id}
        new = by_key.get(key) or by_text.get(key[:9])
        if key[:9] != now[:9]:
            old["text"] = new["text"] if new else f"{row['text'] or ''}{UNKNOWN}"
        if key[9:] != now[9:]:
            old["spoken"] = new["spoken"] if new else None if key.endswith("s00000000") else UNKNOWN
        # A row that was added as a copy of another has that one's place.
        if place_of(row) not in found or (key == now and found[place_of(row)]["edited"]):
            found[place_of(row)] = old | {"edited": key != now}
    files = {
        name: rank for rank, name in enumerate(dict.fromkeys(row["source_file"] for row in found.values()))
    }
    rows = list(found.values())
    # Marks and notes have no fixed order. The others go back to that of the source.
    fixed = [row for row in rows if row["kind"] not in ("mark", "note")]
    ordered = iter(sorted(fixed, key=lambda row: (files[row["source_file"]], row["source_start"])))
    return [row if row["kind"] in ("mark", "note") else next(ordered) for row in rows]


def _made_ids_fit(rows: list[Cells]) -> list[bool]:
    contents = pa.Table.from_pylist(rows, pa.schema({"text": pa.string(), "voice": pa.string()}))
    made = with_ids(contents)["id"].to_pylist()
    return [id.partition("-")[0] == row["id"].partition("-")[0] for id, row in zip(made, rows, strict=True)]


def _restore_titles(olds: list[Cells], drafted: dict[str, Cells]) -> None:
    """A chapter's title was edited if it differs from the draft's though the chapter's headings do not."""
    for _, group in groupby(olds, lambda row: row["chapter"]):
        rows = list(group)
        headings = [row for row in rows if row["kind"] == "heading"]
        if all(drafted.get(row["id"], {}).get("text") == row["text"] for row in headings):
            for row in rows:
                row["chapter_title"] = drafted.get(row["id"], row)["chapter_title"]


def _gap(one: Cells | None, two: Cells | None) -> int | None:
    """How many characters of the source lie between two rows."""
    if two is None or (one is not None and one["source_file"] != two["source_file"]):
        return None
    return int(two["source_start"] - ((one["source_end"] or 0) if one else 0))


def _deleted(
    standing: dict[int, list[Cells]], news: list[Cells], same_source: bool
) -> Iterator[tuple[Cells | None, list[Cells]]]:
    """The draft's rows that the plan lacks though its source had room for them, and the row before."""
    for is_missing, group in groupby(range(len(news)), lambda place: place not in standing):
        places = list(group)
        first, last = places[0], places[-1]
        if is_missing:
            before, after = standing.get(first - 1, [None])[-1], standing.get(last + 1, [None])[0]
            room = _gap(before, after)
            needed = _gap(news[first - 1] if first else None, news[last + 1]) if after else None
            if same_source or (room is not None and room == needed):
                yield before, news[first : last + 1]
