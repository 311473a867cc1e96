"""Finds rows by id, and keeps the take that a person chose for each."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import soundfile
from numpy.typing import NDArray

from pipeline.errors import Refusal
from pipeline.store import RunFolder, decode_take
from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import Ledger
from pipeline.store.results import find_rows
from pipeline.store.takes import ACCEPTED, attempt_of, checksum, is_cut, moved


def accept(folder: RunFolder, ids: Sequence[str], *, attempt: int | None = None) -> dict[str, str | None]:
    """Makes each row's best rejected take, or that of `attempt`, its audio. Gives the paths by id."""
    with folder.writing() as writer:
        keys, ledger = _hashes(folder, ids), folder.ledger()
        takes = (
            from_table(ledger.best_rejected(keys)) if attempt is None else _takes_of(ledger, keys, attempt)
        )
        paths, entries = {}, []
        for id, latest, take in zip(dict.fromkeys(ids), from_table(ledger.latest(keys)), takes, strict=True):
            if attempt is None and latest.status == "ok":
                paths[id] = latest.audio_path
                continue
            if not take or not (source := take.rejected_path or take.audio_path):
                which = "no rejected take" if attempt is None else f"no take from attempt {attempt}"
                raise Refusal(f"The row {id!r} has {which}. `pipeline redo` makes a new one.")
            entries.append(_accepted(folder, take._replace(attempts=latest.attempts), source))
            paths[id] = entries[-1].audio_path
        writer.append(entries)
    return paths


def latest_entries(folder: RunFolder, ids: Sequence[str]) -> dict[str, Entry]:
    entries = from_table(folder.ledger().latest(_hashes(folder, ids)))
    return dict(zip(dict.fromkeys(ids), entries, strict=True))


def _hashes(folder: RunFolder, ids: Sequence[str]) -> NDArray[np.int64]:
    with folder.rows() as rows:
        return np.array([row_hash for _, row_hash in find_rows(rows, ids)], np.int64)


def is_vouched_for(folder: RunFolder, entry: Entry, data: bytes) -> bool:
    """Whether a person accepted this very file. Where there is no receipt, its size has to do."""
    if entry.event != "accept" or not entry.audio_path or len(data) != entry.audio_bytes:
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
        if attempt_of(entry.rejected_path or entry.audio_path) == attempt
    }
    return [takes.get(row_hash) for row_hash in row_hashes.tolist()]


def _accepted(folder: RunFolder, take: Entry, source: str) -> Entry:
    """Copies the take under `audio/`, as it is now: the person may have mended it."""
    try:
        data = folder.read_bytes(source)
        if is_cut(data):
            raise Refusal(
                f"The file {(folder.root / source).url} is cut short. `pipeline redo` makes a new take."
            )
        pcm, sample_rate = decode_take(data)
    except OSError as error:
        raise Refusal(f"Cannot read the take {(folder.root / source).url}: {error}") from error
    except soundfile.SoundFileError as error:
        raise Refusal(f"The take {(folder.root / source).url} is not a sound file.") from error
    if not len(pcm):
        raise Refusal(f"The take {(folder.root / source).url} is empty. `pipeline redo` makes a new one.")
    if (path := moved(source, ACCEPTED)) != source:
        (folder.root / path).write_bytes(data, durable=True)
    (folder.root / _receipt(path)).write_bytes(_digest(data), durable=True)
    return take._replace(
        event="accept",
        status="ok",
        audio_path=path,
        rejected_path=None,
        error_kind=None,
        error=None,
        audio_bytes=len(data),
        audio_crc=checksum(data),
        sample_rate=sample_rate,
        duration_s=len(pcm) / sample_rate,
        finished_at=datetime.now(UTC),
    )
