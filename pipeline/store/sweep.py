"""Makes the files and the ledger agree, by listing folders and never by a request for each row."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.entry import from_table, to_table
from pipeline.store.ledger import Ledger, find
from pipeline.store.lock import live_shards
from pipeline.store.shard import Shard
from pipeline.store.takes import ACCEPTED, REJECTED, is_take_name
from pipeline.store.writer import RunWriter

log = logging.getLogger(__name__)


def sweep(writer: RunWriter, ledger: Ledger) -> bool:
    """Deletes takes that no entry names, and marks rows whose take is gone or cut as pending.

    Files with names that a run would not give are the user's, and stay. True if the ledger changed.
    """
    root, shard = writer.folder.root, writer.shard
    alone = all(other == shard for other in live_shards(root))
    found = _list_takes(root, shard, _needed(ledger))
    if alone:
        _delete_partial_files(root)
    for part in ledger.damaged:
        if shard.overlaps(part.shard):
            part.file.delete()
    lost = list(_lost(ledger, shard, *found))
    if lost:
        log.warning("%d finished row(s) have lost their audio, and will be made again.", sum(map(len, lost)))
        writer.append(pa.concat_tables(lost))
    return bool(lost)


def _keys(paths: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, paths), np.int64, len(paths))


def _needed(ledger: Ledger) -> NDArray[np.int64]:
    """The sorted keys of the files that entries name, less the originals of takes that were set aside."""
    named, set_aside, accepted = [np.empty(0, np.int64)], set[str](), set[str]()
    for table in ledger.history(["event", "audio_path", "rejected_path"]):
        named += [_keys(table[name].drop_null().to_pylist()) for name in ("audio_path", "rejected_path")]
        for paths, event in ((set_aside, "set_aside"), (accepted, "accept")):
            paths.update(table["audio_path"].filter(pc.equal(table["event"], event)).to_pylist())
    keys = np.sort(np.concatenate(named))
    return keys[~find(np.sort(_keys(list(set_aside - accepted))), keys)[0]]


def _list_takes(
    root: Location, shard: Shard, named: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The sorted keys of the files, and their sizes."""
    keys, sizes = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for top in (ACCEPTED, REJECTED):
        for folder in [f"{top}/{info.base_name}" for info in (root / top).list() if not info.is_file]:
            files = _sizes(root / folder)
            keys.append(_keys([f"{folder}/{name}" for name in files]))
            sizes.append(np.fromiter(files.values(), np.int64, len(files)))
            if shard.overlaps(Shard.of_file(folder.partition("/")[2])):
                for name, known in zip(files, find(named, keys[-1])[0].tolist(), strict=True):
                    if not known and is_take_name(name):
                        (root / folder / name).delete()
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys)
    return all_keys[order], np.concatenate(sizes)[order]


def _sizes(folder: Location) -> dict[str, int]:
    if not folder.is_local:
        return {info.base_name: info.size for info in folder.list() if info.is_file}
    # Twice as quick as Arrow's listing, and most of what resuming a million rows costs.
    sizes = {}
    descriptor = os.open(folder.path, os.O_RDONLY)
    try:
        for name in os.listdir(descriptor):
            try:
                sizes[name] = os.stat(name, dir_fd=descriptor).st_size
            except FileNotFoundError:
                continue
    finally:
        os.close(descriptor)
    return sizes


def _delete_partial_files(root: Location) -> None:
    for folder in (root, root / "ledger", root / "intervals", root / "voices"):
        for info in folder.list():
            if info.is_file and info.base_name.startswith(".") and info.base_name.endswith(".tmp"):
                (folder / info.base_name).delete()


def _lost(
    ledger: Ledger, shard: Shard, keys: NDArray[np.int64], sizes: NDArray[np.int64]
) -> Iterator[pa.Table]:
    for table in ledger.history(
        ["sequence", "id", "row_hash", "status", "attempts", "audio_path", "audio_bytes"]
    ):
        table = table.filter(pc.field("status") == "ok")
        whole, places = find(keys, _keys(table["audio_path"].to_pylist()))
        expected = table["audio_bytes"].fill_null(-1).to_numpy()[whole]
        whole[whole] = (sizes[places] == expected) | (expected < 0)
        table = table.filter(~whole)
        deciding = ledger.states(table["row_hash"].to_numpy()).sequence == table["sequence"].to_numpy()
        table = table.filter(deciding & shard.holds(table["id"].to_pylist()))
        if len(table):
            yield to_table([entry.lost() for entry in from_table(table)])
