"""Finds rows by id, and keeps the take that a person chose for each."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import soundfile

from pipeline.errors import Refusal
from pipeline.store import RunFolder, decode_take
from pipeline.store.files import put
from pipeline.store.ledger import Ledger
from pipeline.store.results import row_batches
from pipeline.store.takes import ACCEPTED

Entry = dict[str, Any]


class Found(NamedTuple):
    position: int
    row_hash: int


def accept(folder: RunFolder, ids: Sequence[str], *, attempt: int | None = None) -> dict[str, str]:
    """Makes each row's best rejected take, or that of `attempt`, its audio. Gives the paths by id."""
    with folder.writing() as writer:
        hashes, ledger = _hashes(folder, ids), folder.ledger()
        keys = np.array(list(hashes.values()), np.int64)
        takes = (
            ledger.best_rejected(keys).to_pylist() if attempt is None else _takes_of(ledger, keys, attempt)
        )
        paths, entries = {}, []
        for id, latest, take in zip(hashes, ledger.latest(keys).to_pylist(), takes, strict=True):
            if attempt is None and latest["status"] == "ok":
                paths[id] = latest["audio_path"]
                continue
            if not (source := take.get("rejected_path") or take.get("audio_path")):
                which = "no rejected take" if attempt is None else f"no take from attempt {attempt}"
                raise Refusal(f"The row {id!r} has {which}. `pipeline redo` makes a new one.")
            entries.append(take | _as_accepted(folder, source) | {"attempts": latest["attempts"]})
            paths[id] = entries[-1]["audio_path"]
        writer.append(entries)
    return paths


def latest_entries(folder: RunFolder, ids: Sequence[str]) -> dict[str, Entry]:
    hashes = _hashes(folder, ids)
    return dict(zip(hashes, folder.ledger().latest(np.array(list(hashes.values()))).to_pylist(), strict=True))


def find_rows(rows: pq.ParquetFile, ids: Sequence[str]) -> dict[str, Found]:
    """Refuses them all if one is unknown or skipped."""
    found, start, wanted = {}, 0, pa.array(ids, pa.string())
    for batch in row_batches(rows, ["id", "row_hash", "skip"]):
        places = np.flatnonzero(pc.is_in(batch["id"], wanted).to_numpy())
        for place, row in zip(places.tolist(), batch.take(places).to_pylist(), strict=True):
            if row["skip"] is not None:
                raise Refusal(
                    f"The row {row['id']!r} is skipped ({row['skip']}). Empty its `skip` cell first."
                )
            found[row["id"]] = Found(start + place, row["row_hash"])
        start += len(batch)
    if unknown := [id for id in ids if id not in found]:
        raise Refusal(f"No row has the id {', '.join(map(repr, unknown))}. The ids are in results.parquet.")
    return {id: found[id] for id in ids}


def _hashes(folder: RunFolder, ids: Sequence[str]) -> dict[str, int]:
    with folder.rows() as rows:
        return {id: row.row_hash for id, row in find_rows(rows, ids).items()}


def moved(path: str, top: str) -> str:
    """A take's path under the other top folder."""
    return f"{top}/{path.partition('/')[2]}"


def is_vouched_for(folder: RunFolder, entry: Entry, data: bytes) -> bool:
    """Whether a person accepted this very file. Where there is no receipt, its size has to do."""
    if entry["event"] != "accept" or len(data) != entry["audio_bytes"]:
        return False
    try:
        return folder.read_bytes(_receipt(entry["audio_path"])) == _digest(data)
    except FileNotFoundError:
        return True


def _receipt(path: str) -> str:
    return f"{moved(path, 'receipts')}.sha256"


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _takes_of(ledger: Ledger, row_hashes: np.ndarray, attempt: int) -> list[Entry]:
    """The last that the ledger says of each row's take from that attempt, whose name ends with it."""
    takes = {}
    for table in ledger.history():
        for entry in table.filter(pc.field("row_hash").isin(pa.array(row_hashes))).to_pylist():
            path = entry["rejected_path"] or entry["audio_path"] or ""
            if path.rpartition(".")[0].endswith(f"-{attempt}"):
                takes[entry["row_hash"]] = entry
    return [takes.get(row_hash, {}) for row_hash in row_hashes.tolist()]


def _as_accepted(folder: RunFolder, source: str) -> Entry:
    """Copies the take under `audio/`, as it is now: the person may have mended it."""
    try:
        data = folder.read_bytes(source)
        pcm, sample_rate = decode_take(data)
    except OSError as error:
        raise Refusal(f"Cannot read the take {(folder.root / source).url}: {error}") from error
    except soundfile.SoundFileError as error:
        raise Refusal(f"The take {(folder.root / source).url} is not a sound file.") from error
    if not len(pcm):
        raise Refusal(f"The take {(folder.root / source).url} is empty. `pipeline redo` makes a new one.")
    if (path := moved(source, ACCEPTED)) != source:
        put(folder.root / path, data, durable=True)
    put(folder.root / _receipt(path), _digest(data), durable=True)
    return {
        **dict.fromkeys(["rejected_path", "error_kind", "error"]),
        "event": "accept",
        "status": "ok",
        "audio_path": path,
        "audio_bytes": len(data),
        "sample_rate": sample_rate,
        "duration_s": len(pcm) / sample_rate,
        "finished_at": datetime.now(UTC),
    }
