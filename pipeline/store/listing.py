"""The files under `audio/` and `rejected/`, at 24 bytes each, by listing folders and opening no file."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.files import Location
from pipeline.store.ledger import find
from pipeline.store.shard import Shard
from pipeline.store.takes import ACCEPTED, REJECTED, is_take_name


def path_keys(paths: Sequence[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, paths), np.int64, len(paths))


class Listing:
    def __init__(self, root: Location, shard: Shard, named: NDArray[np.int64]) -> None:
        """`named` holds the sorted keys of the files that the ledger needs."""
        self.unnamed: list[str] = []
        """This shard's other files that have a take's name."""
        keys, facts = [np.empty(0, np.int64)], [np.empty((0, 2), np.int64)]
        for top in (ACCEPTED, REJECTED):
            for folder in [f"{top}/{info.base_name}" for info in (root / top).list() if not info.is_file]:
                files = _files(root / folder)
                paths = [f"{folder}/{name}" for name in files]
                keys.append(path_keys(paths))
                facts.append(np.array(list(files.values()), np.int64).reshape(-1, 2))
                if shard.overlaps(Shard.of_file(folder.partition("/")[2])):
                    others = (paths[at] for at in np.flatnonzero(~find(named, keys[-1])[0]))
                    self.unnamed += filter(is_take_name, others)
        order = np.argsort(np.concatenate(keys))
        self._keys, self._facts = np.concatenate(keys)[order], np.concatenate(facts)[order]

    def facts(self, paths: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each file's size, and on a disk the microsecond when it was last touched. -1 if it is gone."""
        there, places = find(self._keys, path_keys(paths))
        facts = np.full((len(paths), 2), -1)
        facts[there] = self._facts[places]
        return facts[:, 0], facts[:, 1] // 1000


def _files(folder: Location) -> dict[str, tuple[int, int]]:
    if not folder.is_local:
        return {info.base_name: (info.size, 0) for info in folder.list() if info.is_file}
    # Twice as quick as Arrow's listing, and most of what resuming a million rows costs.
    files = {}
    descriptor = os.open(folder.path, os.O_RDONLY)
    try:
        for name in os.listdir(descriptor):
            try:
                stat = os.stat(name, dir_fd=descriptor)
            except FileNotFoundError:
                continue
            # Not the time of modification, which a program can set back.
            files[name] = stat.st_size, stat.st_ctime_ns
    finally:
        os.close(descriptor)
    return files
