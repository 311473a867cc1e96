"""Makes the packs and the ledger agree. A pack's name holds its size, so a listing shows any that changed."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import Ledger
from pipeline.store.packs import PACKS, sealed_size
from pipeline.store.reader import RunReader
from pipeline.store.results import row_batches
from pipeline.store.rows import DamagedFile, StoredTable
from pipeline.store.shard import Shard
from pipeline.store.takes import KEPT

log = logging.getLogger(__name__)


def is_packed(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.starts_with(paths, f"{PACKS}/").fill_null(False)


def packs_in(columns: Iterable[pa.ChunkedArray]) -> set[str]:
    """The names of the packs that these takes' paths lead to."""
    return {
        name for paths in columns for name in _pack_of(paths.filter(is_packed(paths))).unique().to_pylist()
    }


def _pack_of(paths: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.list_element(pc.split_pattern(paths, "/", max_splits=2), 1)


def sweep_packs(
    folder: RunReader, ledger: Ledger, shard: Shard, named: set[str]
) -> Iterator[tuple[Entry, bool]]:
    """Clears away what a kill left. Gives each take in use whose pack changed, and whether that is gone."""
    sizes = {info.base_name: info.size for info in (folder.root / PACKS).list() if info.is_file}
    ours = {name for name in sizes.keys() - named if shard.overlaps(Shard.of_file(name.lstrip(".")))}
    for name in ours:
        if name.startswith(".") and name.endswith(".tmp"):
            (folder.root / PACKS / name).delete()
    if strays := set(filter(sealed_size, ours)):
        shown = _shown(folder)
        for name in strays:
            if ledger.damaged or name in shown or sizes[name] != sealed_size(name):
                _keep(folder, name)
            else:
                (folder.root / PACKS / name).delete()
    odd = pa.array([name for name in named if sizes.get(name) != sealed_size(name)], pa.string())
    for table in ledger.history() if len(odd) else ():
        table = table.filter(pc.and_(is_packed(table["audio_path"]), pc.equal(table["status"], "ok")))
        table = table.filter(pc.is_in(_pack_of(table["audio_path"]), odd))
        in_use = ledger.states(table["row_hash"].to_numpy()).sequence == table["sequence"].to_numpy()
        table = table.filter(in_use & shard.holds(table["id"].to_pylist()))
        are_gone = (name not in sizes for name in _pack_of(table["audio_path"]).to_pylist())
        yield from zip(from_table(table), are_gone, strict=True)


def _shown(folder: RunReader) -> set[str]:
    """Those that the last results name: a person has had them, and the ledger has lost a part."""
    with contextlib.suppress(OSError, DamagedFile), StoredTable(folder.root / "results.parquet") as results:
        return packs_in(c for t in row_batches(results, ["audio_path", "rejected_path"]) for c in t.columns)
    return set()


def _keep(folder: RunReader, name: str) -> None:
    (folder.root / PACKS / name).move(folder.root / KEPT / name)
    log.warning("The ledger lacks %s, so it was moved to %s/.", folder.root / PACKS / name, KEPT)
