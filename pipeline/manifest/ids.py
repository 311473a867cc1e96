"""Ids made from a row's content, so that inserting a row renames no other.

Run folders hold these ids: the recipe must never change.
"""

from __future__ import annotations

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.manifest.schema import column

_CONTENT = ("text", "voice", "ref_audio", "ref_audio_bytes", "ref_text", "language", "instruct", "seed")


def hash_values(values: pa.Array) -> NDArray[np.uint64]:
    """Eight bytes for each string, the same on every machine."""
    start, digests = blake2b(digest_size=8).copy, []  # A copy is quicker than a new one.
    for value in values.cast(pa.binary()).to_pylist():
        digest = start()
        digest.update(value)
        digests.append(digest.digest())
    return np.frombuffer(b"".join(digests), dtype=">u8").astype(np.uint64)


class Occurrences:
    """Counts how often each hash came before, in eight bytes a row."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    def add(self, hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
        order = np.argsort(hashes, kind="stable")
        run = hashes[order]
        earlier = np.arange(len(run)) - np.searchsorted(run, run)
        for older in self._runs:
            earlier += np.searchsorted(older, run, "right") - np.searchsorted(older, run)
        # Merging runs of like size keeps their number logarithmic.
        while self._runs and len(self._runs[-1]) <= 2 * len(run):
            run = np.sort(np.concatenate([self._runs.pop(), run]), kind="stable")
        self._runs.append(run)
        counts = np.empty(len(hashes), np.int64)
        counts[order] = earlier
        return counts


class IdMaker:
    """Fills the gaps in `id`. It must see a manifest's batches in order."""

    def __init__(self) -> None:
        self._occurrences = Occurrences()

    def ids(self, batch: pa.RecordBatch) -> pa.Array:
        given = column(batch, "id").cast(pa.string())
        if not given.null_count:
            return given
        missing = given.is_null()
        hashes = hash_values(_content(batch).filter(missing))
        digits = hashes.astype(">u8").tobytes().hex().encode()
        # The letter keeps a spreadsheet from reading an id such as 12e4 as a number.
        stems = pa.array(np.frombuffer(digits, "S16")).cast(pa.string())
        made = pc.binary_join_element_wise("q", stems, "")
        earlier = self._occurrences.add(hashes)
        repeats = pa.array(earlier + 1, mask=earlier == 0).cast(pa.string())
        made = pc.binary_join_element_wise(made, repeats, "-", null_handling="skip")
        return pc.replace_with_mask(given, missing, made)


def with_ids(table: pa.Table) -> pa.Table:
    """The table with `id` first, made where it is missing just as the reader would make it."""
    maker = IdMaker()
    ids = pa.chunked_array([maker.ids(batch) for batch in table.to_batches() if len(batch)], pa.string())
    return table.select([name for name in table.column_names if name != "id"]).add_column(0, "id", ids)


def _content(batch: pa.RecordBatch) -> pa.Array:
    parts = []
    for name in _CONTENT:
        values = column(batch, name)
        parts.append((values.cast(pa.string()) if name == "seed" else values).cast(pa.binary()))
    return pc.binary_join_element_wise(*parts, b"\x1f", null_handling="replace")
