"""What the page shows to read along with, and what the listener notes."""

from __future__ import annotations

import functools
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.errors import Refusal
from pipeline.manifest.characters import GUESS
from pipeline.store.ledger import FAILED, PENDING, SKIPPED
from pipeline.studio.changes import Change, expect, record
from pipeline.studio.desk import HELD, Desk
from pipeline.studio.finding import times, with_chapters
from pipeline.studio.index import Index

PAGE = 200
_MOST_CHAPTERS = 1000
_NOTE_CHARACTERS = 2000


def state(desk: Desk) -> dict[str, Any]:
    """The page asks for this every second."""
    index, job, (changed, unplanned) = desk.index(), desk.job, desk.stale()
    counts = np.bincount(index.status, minlength=4).tolist()
    return {
        "version": desk.version,
        "title": index.title,
        "author": index.metadata.author,
        "language": index.metadata.language,
        "has_characters": GUESS in index.names,
        "is_noise": index.folder.is_noise,
        "read_only": HELD if desk.is_held() else None,
        "changed": [] if job else changed,
        "unplanned": [] if job else unplanned,
        "pending": counts[PENDING],
        "failed": counts[FAILED],
        "flags": len(desk.notes.flags.value),
        "job": job and vars(job),
        "place": desk.notes.place.value,
    }


@functools.lru_cache(1)
def _heard(index: Index, desk: Desk) -> NDArray[np.bool_]:
    """`note_heard` keeps it up to date."""
    names, mask = desk.notes.heard.value, np.zeros(len(index), bool)
    maybe = np.flatnonzero(index.is_ok & np.isin(index.hashes, np.array(list(names.values()), np.int64)))
    mask[maybe] = [name in names for name in index.take_names(maybe)]
    return mask


def _flagged(desk: Desk, index: Index) -> dict[str, int]:
    positions = np.flatnonzero(pc.is_in(index.ids, pa.array(desk.notes.flags.value, pa.string())).to_numpy())
    return dict(zip(index.ids.take(positions).to_pylist(), positions.tolist(), strict=True))


def _opening(index: Index, chapter: int) -> int:
    """Its first row that is not skipped."""
    first, end = index.chapter_starts[chapter], index.chapter_ends[chapter]
    return int(first + np.argmax(index.status[first:end] != SKIPPED))


def chapters(desk: Desk, near: int = 0) -> dict[str, Any]:
    """All of a book's; of a run that has more, those around the row at `near`."""
    index = desk.index()
    if not len(index):
        return {"chapters": [], "total": 0, "seconds": 0, "heard": 0}
    heard = _heard(index, desk) * index.seconds
    sums = {"seconds": index.seconds, "heard": heard, "lines": index.status != SKIPPED, "spoken": index.is_ok}
    totals = {
        name: np.add.reduceat(values.astype(float), index.chapter_starts) for name, values in sums.items()
    }
    flags = Counter(map(index.chapter_at, _flagged(desk, index).values()))
    first = max(index.chapter_at(near) - _MOST_CHAPTERS // 2, 0) * (
        len(index.chapter_starts) > _MOST_CHAPTERS
    )
    listed = [
        {"chapter": n, "title": index.chapter_title(n), "at": _opening(index, n), "flags": flags[n]}
        | {name: float(values[n]) for name, values in totals.items()}
        for n in range(first, min(first + _MOST_CHAPTERS, len(index.chapter_starts)))
    ]
    return {"chapters": listed, "seconds": float(index.seconds.sum()), "heard": float(heard.sum())}


def page(desk: Desk, id: str = "", at: int = 0, audible: bool = False) -> dict[str, Any]:
    """The page that has the row `id`, or else the row at `at`. With `audible`, the next with audio."""
    index = desk.index()
    try:
        at = index.position(id) if id else at
    except Refusal:
        id = ""
    if audible and not len(later := np.flatnonzero(index.is_ok[max(at, 0) :])):
        return {"lines": []}
    at = max(at, 0) + int(later[0]) if audible else min(max(at, 0), len(index) - 1)
    chapter = index.chapter_at(at)
    first, end = int(index.chapter_starts[chapter]), int(index.chapter_ends[chapter])
    start = at - (at - first) % PAGE
    positions = np.arange(start, min(start + PAGE, end))
    heard, (timed, starts, _, is_built) = _heard(index, desk), times(index)
    inside = (start <= timed) & (timed < start + PAGE)
    clock = dict(zip(timed[inside].tolist(), starts[inside].tolist(), strict=True))
    lines = [
        line
        | {
            "heard": bool(heard[line["at"]]),
            "flag": desk.notes.flags.value.get(line["id"]),
            "start": clock.get(line["at"]),
        }
        for line in index.lines(positions)
    ]
    return {
        "lines": lines,
        "at": at,
        "chapter": chapter,
        "title": index.chapter_title(chapter),
        "first": first,
        "end": end,
        "size": PAGE,
        "rows": len(index),
        "is_built": is_built,
    }


def note_heard(desk: Desk, id: str, take: str) -> dict[str, Any]:
    index = desk.index()
    position = index.position(id)
    with desk.notes.heard.changing() as heard:
        heard[take[:300]] = int(index.hashes[position])
    _heard(index, desk)[position] |= index.take_names(np.array([position])) == [take]
    return {}


def note_place(desk: Desk, id: str, at: int, seconds: float = 0, speed: float = 1) -> dict[str, Any]:
    with desk.notes.place.changing() as place:
        place.update(id=id, at=at, seconds=seconds, speed=speed)
    return {}


def flag(desk: Desk, id: str, note: str | None) -> dict[str, Any]:
    """With no note at all, the flag is taken off."""
    if note and len(note) > _NOTE_CHARACTERS:
        raise Refusal(f"A note may have {_NOTE_CHARACTERS:,} characters.")
    index, old = desk.index(), desk.notes.flags.value.get(id)
    new = (
        None
        if note is None
        else {"note": note.strip(), "text": (old or index.lines([index.position(id)])[0])["text"]}
    )
    label = "Cleared a flag" if new is None else "Saved a note" if old or note else "Flagged a line"
    if old == new:
        return {"message": f"{label}."}
    change = Change(kind="flag", key=id, old=old, new=new, label=label, line=id)
    swap_flag(desk, change)
    return record(desk, change)


def swap_flag(desk: Desk, change: Change) -> None:
    with desk.notes.flags.changing() as flags:
        expect(flags.pop(change.key, None), change, "That flag")
        flags.update({change.key: change.new} if change.new else {})


def list_flags(desk: Desk) -> dict[str, Any]:
    """In the book's order. One whose line has left the book comes last, with the text that it had."""
    index, flags = desk.index(), desk.notes.flags.value
    found = _flagged(desk, index)
    timed, starts, _, _ = times(index)
    inside = np.isin(timed, list(found.values()))
    clock = dict(zip(timed[inside].tolist(), starts[inside].tolist(), strict=True))
    lines = [
        line | {"start": clock.get(line["at"])}
        for line in with_chapters(index, index.lines(list(found.values())))
    ]
    lines += [{"id": id, "text": flags[id]["text"], "is_gone": True} for id in flags if id not in found]
    return {"lines": [line | {"flag": flags.get(str(line["id"]))} for line in lines]}
