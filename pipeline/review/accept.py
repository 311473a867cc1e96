"""Finds rows by id, and keeps the take that a person chose for each."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.errors import Refusal
from pipeline.review.takes import list_takes
from pipeline.store import RunFolder
from pipeline.store.edits import as_it_is
from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import Ledger
from pipeline.store.results import find_rows
from pipeline.store.schema import VOUCHING
from pipeline.store.takes import ACCEPTED, HASH_IN_NAME, attempt_of, hash_of, moved


def accept(
    folder: RunFolder, ids: Sequence[str], *, attempt: int | None = None, take: int | None = None
) -> dict[str, str | None]:
    """Makes a take each row's audio, as its file is now, and vouches for it. Gives the paths by id.

    It is that of `attempt`; or number `take` of `list_takes`; or else the row's audio or best rejected take.
    """
    if attempt and take:
        raise Refusal("Name the take with --attempt or with --take, not both.")
    with folder.writing() as writer:
        keys, ledger = _hashes(folder, ids), folder.ledger()
        ids, states = list(dict.fromkeys(ids)), from_table(ledger.latest(keys))
        chosen: list[Entry | None]
        if take:
            numbered = ({each.number: each.entry for each in list_takes(folder, id)} for id in ids)
            chosen, which = [takes.get(take) for takes in numbered], f"take {take}"
        elif attempt:
            chosen, which = _takes_of(ledger, keys, attempt), f"take from attempt {attempt}"
        else:
            pairs = zip(states, from_table(ledger.best_rejected(keys)), strict=True)
            chosen, which = [now if now.status == "ok" else best for now, best in pairs], "rejected take"
        entries = []
        for id, row_hash, state, entry in zip(ids, keys.tolist(), states, chosen, strict=True):
            if not entry or not (source := entry.rejected_path or entry.audio_path):
                raise Refusal(f"The row {id!r} has no {which}. `pipeline redo` makes a new one.")
            entry = entry._replace(row_hash=row_hash, attempts=state.attempts or 0)
            entries.append(_accepted(folder, entry, source))
        writer.append(entries)
    return {entry.id: entry.audio_path for entry in entries}


def latest_entries(folder: RunFolder, ids: Sequence[str]) -> dict[str, Entry]:
    entries = from_table(folder.ledger().latest(_hashes(folder, ids)))
    return dict(zip(dict.fromkeys(ids), entries, strict=True))


def _hashes(folder: RunFolder, ids: Sequence[str]) -> NDArray[np.int64]:
    with folder.rows() as rows:
        return np.array([row_hash for _, row_hash in find_rows(rows, ids)], np.int64)


def is_vouched_for(folder: RunFolder, entry: Entry, data: bytes) -> bool:
    """Whether a person accepted this very file. The first release knew it by its receipt alone."""
    if entry.event not in VOUCHING or not entry.audio_path or not entry.describes(data):
        return False
    try:
        return folder.read_bytes(_receipt(entry.audio_path)) == _digest(data)
    except FileNotFoundError:
        return True


def _receipt(path: str) -> str:
    return f"{moved(path, 'receipts')}.sha256"


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _takes_of(ledger: Ledger, row_hashes: NDArray[np.int64], attempt: int) -> list[Entry | None]:
    """The last that the ledger says of each row's take from that attempt."""
    takes = {
        entry.row_hash: entry
        for table in ledger.history()
        for entry in from_table(table.filter(pc.field("row_hash").isin(pa.array(row_hashes))))
        if attempt_of(path := entry.rejected_path or entry.audio_path or "") == attempt
        and hash_of(path) == entry.row_hash & HASH_IN_NAME
    }
    return [takes.get(row_hash) for row_hash in row_hashes.tolist()]


def _accepted(folder: RunFolder, take: Entry, source: str) -> Entry:
    """Copies the take under `audio/`, also from a pack, as it is now: the person may have mended it."""
    path = moved(source, ACCEPTED)
    if take.event == "check" and source != take.audio_path and folder.takes.exists(path):
        source = path  # They have put a file back since the check took it away.
    try:
        data = folder.takes.read(source)
    except OSError as error:
        raise Refusal(f"Cannot read the take {(folder.root / source).url}: {error}") from error
    take = as_it_is(folder, take, source, data)._replace(event="accept")
    if take.audio_path != source:
        return take
    folder.takes.put(path, data)
    (folder.root / _receipt(path)).write_bytes(_digest(data), durable=True)
    return take._replace(audio_path=path)
