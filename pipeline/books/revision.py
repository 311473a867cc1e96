"""Gives the plan of a new draft the ids of an old plan, and its rows where the text is unchanged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import pyarrow as pa

from pipeline.books.edits import SPOKEN_KEY, spoken_key
from pipeline.books.matching import match_rows

Cells = dict[str, Any]
_PLACE = ("source_start", "source_end")
_NEEDED = ("id", "text", "spoken", "skip", "kind", "pause_after", *_PLACE)


@dataclass(frozen=True, kw_only=True)
class Revision:
    table: pa.Table
    """With the draft's columns. The other fields hold ids."""
    added: list[str]
    corrected: list[str]
    """Rows whose text differs. They keep their ids."""
    removed: list[str]
    held: list[str]
    """Old rows that were kept, though planning afresh would cut or say them differently."""
    recut: dict[str, list[str]]
    """For an added row whose text was there before, cut differently: the rows that it overlaps."""


def revise(
    old: pa.Table,
    draft: pa.Table,
    *,
    replan: bool | Callable[[str], bool] = False,
    retired: Iterable[str] = (),
) -> Revision:
    """`old` is an unedited plan or a run's rows, of any release; `draft` is from `plan_book`.

    Unchanged text keeps its rows' `id`, `text` and `spoken`, and so its takes. Where a row stands (chapter,
    pause, place in the source), its `skip` and its `voice` are the draft's. `replan` takes the draft's cuts
    and spoken forms too, for all rows or for the texts that it picks, such as `lexicon.changes(old, new)`.
    A new row gets no id that is in `old` or `retired`, the ids of rows that earlier revisions removed.
    """
    afresh = replan if callable(replan) else lambda _: replan
    olds, news = old.select([n for n in _NEEDED if n in old.column_names]).to_pylist(), draft.to_pylist()
    standing: dict[int, list[Cells]] = {}
    corrected, held, earlier = [], [], {}
    for before, places, same in match_cells(olds, news):
        after = [news[place] for place in places]
        if same and not any(afresh(row["text"]) for row in (*before, *after)) and _can_keep(before, after):
            kept = list(_kept(before, after))
            standing |= {place: [] for place in places} | {places[0]: kept}
            if [_said(row) for row in kept] != [_said(row) for row in after]:
                held += [row["id"] for row in kept]
        elif len(before) == len(after) == 1:
            standing[places[0]] = [after[0] | {"id": before[0]["id"]}]
            corrected += [] if same else [before[0]["id"]]
        else:
            for place, overlapped in zip(places, _overlaps(after, before), strict=True):
                earlier[place] = [row["id"] for row in overlapped]
    taken = {row["id"] for row in olds}.union(retired)
    rows, added, recut = [], [], {}
    for place, row in enumerate(news):
        if place not in standing:
            added.append(unused_id(row["id"], taken))
            standing[place] = [row | {"id": added[-1]}]
            if place in earlier:
                recut[added[-1]] = earlier[place]
        rows += standing[place]
    left = {row["id"] for row in rows}
    return Revision(
        table=pa.Table.from_pylist(rows, draft.schema),
        added=added,
        corrected=corrected,
        removed=[row["id"] for row in olds if row["id"] not in left],
        held=held,
        recut=recut,
    )


def match_cells(olds: list[Cells], news: list[Cells]) -> Iterator[tuple[list[Cells], list[int], bool]]:
    """Old rows, the positions of the new rows that they became, and whether their text is the same."""
    # A mark, such as a page number, lies inside another row, and would part the text around it.
    for marks in (False, True):
        old = [row for row in olds if (row.get("kind") == "mark") == marks]
        new = [place for place, row in enumerate(news) if (row.get("kind") == "mark") == marks]
        for match in match_rows([row["text"] or "" for row in old], [news[place]["text"] for place in new]):
            yield [old[i] for i in match.old], [new[j] for j in match.new], match.same


def _can_keep(before: list[Cells], after: list[Cells]) -> bool:
    if len({bool(row.get("skip")) for row in (*before, *after)}) > 1:
        return False
    if len(before) == len(after) == 1:
        return bool(before[0]["text"] == after[0]["text"])
    # Where the length in the source differs, it is the author who cut it differently.
    placed = all(row.get(name) is not None for row in before for name in _PLACE)
    return placed and len({rows[-1]["source_end"] - rows[0]["source_start"] for rows in (before, after)}) == 1


def _kept(before: list[Cells], after: list[Cells]) -> Iterator[Cells]:
    for row, overlapped in zip(before, _overlaps(before, after), strict=True):
        kept = overlapped[0] | {name: row.get(name) for name in ("id", "text", "spoken")}
        kept[SPOKEN_KEY] = spoken_key(kept["text"], kept["spoken"])
        if len(before) > 1 or len(after) > 1:
            shift = after[0]["source_start"] - before[0]["source_start"]
            kept |= {name: row[name] + shift for name in _PLACE}
            kept["pause_after"] = (after[-1] if row is before[-1] else row).get("pause_after")
        yield kept


def _overlaps(rows: list[Cells], others: list[Cells]) -> Iterator[list[Cells]]:
    """For each row, those that share text with it. Both lists hold the same text."""
    spans = list(zip(_spans(others), others, strict=True))
    for start, end in _spans(rows):
        yield [other for (a, b), other in spans if a < end and start < b] or others[:1]


def _spans(rows: list[Cells]) -> Iterator[tuple[int, int]]:
    end = 0
    for row in rows:
        yield end, (end := end + len("".join((row["text"] or "").split())))


def _said(row: Cells) -> str:
    return str(row["spoken"] or row["text"])


def unused_id(made: str, taken: set[str]) -> str:
    stem = made.partition("-")[0]
    free = (
        next(name for name in (f"{stem}-{n}" for n in count(2)) if name not in taken)
        if made in taken
        else made
    )
    taken.add(free)
    return free
