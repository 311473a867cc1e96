"""Makes the files and the ledger agree. It reads only the takes that a listing shows to have been touched."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.edits import Unfit, as_it_is
from pipeline.store.entry import Entry, from_table, to_table
from pipeline.store.ledger import Ledger, find
from pipeline.store.listing import Listing, path_keys
from pipeline.store.lock import live_shards
from pipeline.store.pack_sweep import is_packed, packs_in, sweep_packs
from pipeline.store.reader import RunReader
from pipeline.store.shard import Shard
from pipeline.store.shard_forms import FORMS
from pipeline.store.strays import clear_strays
from pipeline.store.takes import attempt_of, is_remnant
from pipeline.store.writer import RunWriter

log = logging.getLogger(__name__)

_READ_AT_ONCE = 256
_LISTED = 20
_COLUMNS = ["sequence", "id", "row_hash", "event", "status", "attempts", "audio_path", "audio_bytes"]


def sweep(writer: RunWriter, ledger: Ledger) -> bool:
    """Records takes that were edited, and marks rows whose take is gone or cut as pending.

    Afterwards no file that may be a person's has a name that a run will write. True if the ledger changed.
    """
    folder, shard = writer.folder, writer.shard
    alone = all(other == shard for other in live_shards(folder.root))
    needed, packs, were_lost = _survey(ledger)
    listing = Listing(folder.root, shard, needed)
    clear_strays(folder, ledger, listing)
    if alone:
        _delete_partial_files(folder.root)
    in_odd_packs = sweep_packs(folder, ledger, shard, packs)
    news = [new for take, is_gone in in_odd_packs if (new := take.lost() if is_gone else _news(folder, take))]
    for part in ledger.damaged:
        if shard.overlaps(part.shard):
            part.file.delete()
    gone, touched = _compare(ledger, shard, listing) if len(needed) else ([], needed)
    news += _examine(folder, ledger, touched)
    edited = [entry for entry in news if entry.status == "ok"]
    lost = pa.concat_tables([*gone, to_table([entry for entry in news if entry.status != "ok"])])
    for entry in edited[:_LISTED]:
        log.warning("The take of %r was edited, and stays as it is now: %s", entry.id, entry.audio_path)
    if len(edited) > _LISTED:
        log.warning("So do %d more.", len(edited) - _LISTED)
    if len(lost):
        log.warning("%d finished row(s) have lost their audio, and will be made again.", len(lost))
    if changed := bool(edited or len(lost)):
        writer.append(pa.concat_tables([lost, to_table(edited)]))
    if len(to_remake := np.concatenate([were_lost, lost["row_hash"].to_numpy()])):
        _make_way(folder, folder.ledger() if changed else ledger, shard, listing, to_remake)
    return changed


def _survey(ledger: Ledger) -> tuple[NDArray[np.int64], set[str], NDArray[np.int64]]:
    """The sorted keys of the files that entries name, less the originals of takes that were set aside;
    the packs that they name; and the rows that have lost a take."""
    named, lost = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    set_aside, accepted, packs = set[str](), set[str](), set[str]()
    for table in ledger.history(["row_hash", "event", "audio_path", "rejected_path"]):
        for column in (table["audio_path"].drop_null(), table["rejected_path"].drop_null()):
            named.append(path_keys(column.filter(pc.invert(is_packed(column))).to_pylist()))
            packs |= packs_in([column])
        for paths, event in ((set_aside, "set_aside"), (accepted, "accept")):
            paths.update(table["audio_path"].filter(pc.equal(table["event"], event)).to_pylist())
        lost.append(table["row_hash"].filter(pc.equal(table["event"], "lost")).to_numpy())
    keys = np.sort(np.concatenate(named))
    return keys[~find(np.sort(path_keys(list(set_aside - accepted))), keys)[0]], packs, np.concatenate(lost)


def _compare(ledger: Ledger, shard: Shard, listing: Listing) -> tuple[list[pa.Table], NDArray[np.int64]]:
    """Entries for the rows whose file is gone; and rows whose file was touched, the likeliest edit first."""
    gone, touched, times = [], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for table in ledger.history([*_COLUMNS, "audio_hash", "finished_at"]):
        table = table.filter(pc.and_not(pc.equal(table["status"], "ok"), is_packed(table["audio_path"])))
        sizes, touched_at = listing.facts(table["audio_path"].to_pylist())
        expected = table["audio_bytes"].fill_null(-1).to_numpy()
        touched_at[~table["audio_hash"].is_valid().to_numpy()] = -1
        touched_at[(sizes != expected) & (expected >= 0)] = np.iinfo(np.int64).max
        odd = (sizes < 0) | (touched_at > table["finished_at"].cast(pa.int64()).fill_null(0).to_numpy())
        table, sizes, touched_at = table.filter(odd), sizes[odd], touched_at[odd]
        ours = ledger.states(table["row_hash"].to_numpy()).sequence == table["sequence"].to_numpy()
        ours &= shard.holds(table["id"].to_pylist())
        gone.append(to_table([entry.lost() for entry in from_table(table.filter(ours & (sizes < 0)))]))
        touched.append(table["row_hash"].to_numpy()[ours & (sizes >= 0)])
        times.append(touched_at[ours & (sizes >= 0)])
    return gone, np.concatenate(touched)[np.argsort(-np.concatenate(times))]


def _examine(folder: RunReader, ledger: Ledger, touched: NDArray[np.int64]) -> Iterator[Entry]:
    """Copying a folder touches every file, so the reading ends with the first batch that holds no edit."""
    for start in range(0, len(touched), _READ_AT_ONCE):
        entries = from_table(ledger.latest(touched[start : start + _READ_AT_ONCE]))
        if not (news := [new for entry in entries if (new := _news(folder, entry))]):
            return
        yield from news


def _news(folder: RunReader, entry: Entry) -> Entry | None:
    assert entry.audio_path
    if entry.describes(data := folder.takes.find(entry.audio_path) or b""):
        return None
    with contextlib.suppress(Unfit):
        return as_it_is(folder, entry, entry.audio_path, data)._replace(event="edit")
    return entry.lost()


def _make_way(
    folder: RunReader, ledger: Ledger, shard: Shard, listing: Listing, row_hashes: NDArray[np.int64]
) -> None:
    """A lost take's attempt is repeated, and will write to the names that it and later attempts had."""
    made: dict[str, Entry] = {}
    for table in ledger.history([*_COLUMNS, "rejected_path", "audio_hash"]):
        table = table.filter(np.isin(table["row_hash"].to_numpy(), row_hashes))
        used = ledger.states(table["row_hash"].to_numpy()).attempts
        ahead = (table["attempts"].to_numpy() > used) & shard.holds(table["id"].to_pylist())
        for entry, attempts in zip(from_table(table.filter(ahead)), used[ahead].tolist(), strict=True):
            for path in filter(None, (entry.audio_path, entry.rejected_path)):
                if (attempt_of(path) or 0) > attempts and listing.facts([path])[0][0] >= 0:
                    made.setdefault(path, entry)
    for path, entry in made.items():
        data = folder.takes.find(path) or b""
        is_as_made = entry.event == "take" and entry.audio_hash is not None and entry.describes(data)
        if not (is_as_made or is_remnant(data, entry.audio_bytes)):
            folder.takes.keep(path)


def _delete_partial_files(root: Location) -> None:
    for folder in (root, root / "ledger", root / "intervals", root / "voices", root / FORMS):
        for info in folder.list():
            if info.is_file and info.base_name.startswith(".") and info.base_name.endswith(".tmp"):
                (folder / info.base_name).delete()
