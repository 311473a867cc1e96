"""Finds lines: by their words, by a time in the finished book, and by how doubtful they are."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pipeline.audiobook.timeline import LATEST
from pipeline.manifest.characters import CHARACTER, DIALOGUE, GUESS
from pipeline.store.ledger import FAILED, SKIPPED
from pipeline.studio.index import Index, Positions

_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,5}):([0-5]\d(?:\.\d{1,3})?)")
_HITS = 50
_NEAREST = 10
"""After the real doubts come so many of the takes that were nearest to a limit."""


def rows_with(index: Index, test: Callable[[pa.Table], pa.ChunkedArray]) -> Iterator[Positions]:
    for start, table in index.scan(["id", "text", "spoken"]):
        yield start + np.flatnonzero(test(table).fill_null(False).to_numpy())


def search(index: Index, query: str, near: int = 0) -> dict[str, Any]:
    """`near` is where the listener is: a time may be one within that chapter."""
    if time := _TIME.fullmatch(query := query.strip()):
        return _by_time(index, 3600 * int(time[1] or 0) + 60 * int(time[2]) + float(time[3]), near)
    # A keyboard has straight quotation marks, and a book curly ones.
    alike = {**dict.fromkeys("'‘’", "['‘’]"), **dict.fromkeys('"“”', '["“”]'), " ": r"\s+"}
    pattern = "".join(alike.get(letter, re.escape(letter)) for letter in " ".join(query.split()))

    def matches(table: pa.Table) -> pa.ChunkedArray:
        found = pc.equal(table["id"], query)
        for name in ("text", "spoken"):
            found = pc.or_kleene(found, pc.match_substring_regex(table[name], pattern, ignore_case=True))
        return found

    hits = (
        np.concatenate([np.zeros(0, np.intp), *rows_with(index, matches)]) if query else np.zeros(0, np.intp)
    )
    hits = hits[np.argsort(index.status[hits] == SKIPPED, kind="stable")]
    return {"lines": with_chapters(index, index.lines(hits[:_HITS])), "total": len(hits)}


def with_chapters(index: Index, lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [line | {"chapter_title": index.chapter_title(index.chapter_at(line["at"]))} for line in lines]


@functools.lru_cache(1)
def _built(index: Index, _stamp: object) -> tuple[Positions, NDArray[np.float64], float]:
    """The rows of the last build that are still there, when each starts in the whole book, and its end."""
    with (index.folder.root / LATEST).open() as file:
        table = pq.read_table(file, columns=["id", "file", "start_s", "end_s"]).filter(
            pc.field("file").is_valid()
        )
    starts, ends = table["start_s"].to_numpy(), table["end_s"].to_numpy()
    opens_a_file = np.append(False, pc.not_equal(table["file"][1:], table["file"][:-1]).to_numpy())
    tail = 3.0 if starts[0] > 0.7 else 2.0  # The room at a chapter's ends is longer for shops.
    offsets = np.cumsum(np.where(opens_a_file, np.roll(ends, 1) + tail, 0))
    positions = pc.index_in(table["id"], index.ids.combine_chunks()).fill_null(-1).to_numpy()
    return positions[positions >= 0], (starts + offsets)[positions >= 0], float(ends[-1] + offsets[-1] + tail)


def times(index: Index) -> tuple[Positions, NDArray[np.float64], float, bool]:
    """The rows that are heard, their starts, the book's end, and whether these are of a finished book."""
    if (info := (index.folder.root / LATEST).info()).is_file and len(
        (built := _built(index, info.mtime_ns))[0]
    ):
        return *built, True
    return np.flatnonzero(index.is_ok), index.starts[index.is_ok], float(index.seconds.sum()), False


def _by_time(index: Index, seconds: float, near: int) -> dict[str, Any]:
    positions, starts, end, is_built = times(index)
    chapter = index.chapter_at(near)
    inside = np.flatnonzero(
        (index.chapter_starts[chapter] <= positions) & (positions < index.chapter_ends[chapter])
    )
    moments = {"in the book": seconds} if seconds <= end else {}
    if len(inside) and inside[0]:
        moment = starts[inside[0]] - starts[0] + seconds  # Every chapter opens with the same room.
        if moment <= (starts[inside[-1] + 1] if inside[-1] + 1 < len(starts) else end):
            moments["in this chapter"] = moment
    found = [
        positions[max(int(np.searchsorted(starts, moment, "right")) - 1, 0)]
        for moment in moments.values()
        if len(starts)
    ]
    lines = [
        line | {"where": where}
        for line, where in zip(with_chapters(index, index.lines(found)), moments, strict=False)
    ]
    note = (
        "By the times of the last build."
        if is_built
        else "About: the times are exact once the book is built."
    )
    return {"lines": lines, "total": len(lines), "note": note}


@functools.lru_cache(1)
def doubts(index: Index) -> tuple[Positions, int]:
    """The least sure first: failed rows, doubtful takes, guessed speakers. Also how many those are."""
    scores = index.latest(np.arange(len(index)), ["check_score"])["check_score"].fill_null(0).to_numpy()
    scores = np.where(
        index.is_ok & ~np.isin(index.hashes, index.chosen) & (not index.folder.is_noise), scores, 0
    )
    ranked = np.flatnonzero(scores > 0)
    ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
    is_doubtful = index.states.doubtful[ranked]
    found = [np.flatnonzero(index.status == FAILED), ranked[is_doubtful]]
    for start, table in index.scan([CHARACTER, GUESS, "voice", "skip"]) if GUESS in index.names else ():
        is_open = pc.and_(table[CHARACTER].is_null(), table["skip"].is_null())
        is_open = pc.and_(is_open, pc.equal(table["voice"], DIALOGUE).fill_null(False))
        found.append(start + np.flatnonzero(is_open.to_numpy()))
    real = list(dict.fromkeys(np.concatenate(found).tolist()))
    return np.array(list(dict.fromkeys([*real, *ranked[~is_doubtful][:_NEAREST].tolist()])), np.intp), len(
        real
    )


def next_doubt(index: Index, after: int, rank: int = 0) -> dict[str, Any]:
    """The one after the row at `after`. If that is no longer a doubt, the one that took its `rank`."""
    ranked, real = doubts(index)
    if not len(ranked):
        return {"line": None}
    place = np.flatnonzero(ranked == after)
    number = int(place[0] + 1 if len(place) and rank else max(rank - 1, 0)) % len(ranked)
    return {"line": index.lines(ranked[number : number + 1])[0], "rank": number + 1, "doubts": real}
