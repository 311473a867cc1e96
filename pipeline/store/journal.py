"""A table that only grows, kept as immutable Parquet parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.files import Location
from pipeline.store.schema import conform
from pipeline.store.shard import Shard

ROW_GROUP, ROW_GROUP_BYTES = 16_384, 8 << 20
FULL_PART, FULL_PART_BYTES = 100_000, 32 << 20
"""By entries or by bytes, whichever comes first: an entry with codes is ten times as large as one without."""
SMALL_PARTS = 32

_PART = re.compile(r"(?:\d+of\d+-)?(\d{12})-(\d{12})\.parquet")


@dataclass(frozen=True)
class Part:
    """One file of a journal. Its name holds the range of its sequence numbers."""

    file: Location
    shard: Shard
    first: int
    last: int
    size: int

    def open(self) -> pq.ParquetFile:
        return pq.ParquetFile(self.file.open(), page_checksum_verification=True)

    def read(self, schema: pa.Schema, groups: Iterable[int] | None = None) -> Iterator[pa.Table]:
        """One table a row group. Raises `DamagedPart` for bad contents, and `OSError` for a bad store."""
        return (table for table, _ in self.read_with_sizes(schema, groups))

    def read_with_sizes(
        self, schema: pa.Schema, groups: Iterable[int] | None = None
    ) -> Iterator[tuple[pa.Table, int]]:
        """With the bytes of all of the group's columns, before compression."""
        try:
            with self.open() as file:
                names = [name for name in schema.names if name in file.schema_arrow.names]
                for group in range(file.num_row_groups) if groups is None else groups:
                    table = file.read_row_group(group, columns=names, use_threads=False)
                    yield conform(table, schema), file.metadata.row_group(group).total_byte_size
        except (pa.ArrowInvalid, OSError) as error:
            # Arrow reports some bad contents as OSError. If the bytes can be had, the store is not at fault.
            data = self.file.read_bytes()
            try:
                pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
            except (pa.ArrowInvalid, OSError):
                raise DamagedPart(self) from error
            raise


class DamagedPart(Exception):
    pass


def list_parts(folder: Location) -> tuple[list[Part], list[Part]]:
    """The parts that count, oldest first, and those that a merged part already holds."""
    found = [
        Part(folder / info.base_name, Shard.of_file(info.base_name), int(match[1]), int(match[2]), info.size)
        for info in folder.list()
        if (match := _PART.fullmatch(info.base_name))
    ]
    live, merged = [], []
    reached: dict[Shard, int] = {}
    for part in sorted(found, key=lambda part: (part.first, -part.last, part.file.name)):
        if part.last <= reached.get(part.shard, 0):
            merged.append(part)
        else:
            live.append(part)
            reached[part.shard] = part.last
    return live, merged


class Journal:
    """Appends to one shard's parts. The caller holds that shard's lock."""

    def __init__(self, folder: Location, schema: pa.Schema, shard: Shard) -> None:
        self._folder, self._schema, self._shard = folder, schema, shard
        parts, merged = list_parts(folder)
        for part in merged:
            if shard.overlaps(part.shard):
                part.file.delete()
        # Number on from the highest of any shard: an earlier run may have shared the rows out otherwise.
        self._next = max((part.last for part in parts), default=0) + 1
        self._small: list[tuple[Part, pa.Table]] = []
        """With their contents, so that merging reads nothing back."""

    def append(self, table: pa.Table) -> None:
        """Safe to call again with the same table after an error."""
        if not len(table):
            return
        numbers = pa.array(np.arange(self._next, self._next + len(table)))
        table = conform(table, self._schema)
        part = self._write(table := table.set_column(0, self._schema.field("sequence"), numbers))
        self._next = part.last + 1
        self._small.append((part, table))

    def compact(self, *, fully: bool = False) -> None:
        """Merges this writer's latest parts. The merged part hides them, so a crash doubles nothing."""
        held = [table for _, table in self._small]
        is_full = sum(map(len, held)) >= FULL_PART or sum(table.nbytes for table in held) >= FULL_PART_BYTES
        if not is_full and len(self._small) < (2 if fully else SMALL_PARTS):
            return
        small, self._small = self._small, []
        if len(small) == 1:
            return
        merged = self._write(table := pa.concat_tables(held).combine_chunks())
        if not is_full:
            self._small.append((merged, table))
        for part, _ in small:
            part.file.delete()

    def _write(self, table: pa.Table) -> Part:
        first, last = table["sequence"][0].as_py(), table["sequence"][-1].as_py()
        sink, group = (
            pa.BufferOutputStream(),
            min(ROW_GROUP, ROW_GROUP_BYTES * len(table) // table.nbytes + 1),
        )
        pq.write_table(table, sink, row_group_size=group, compression="zstd", write_page_checksum=True)
        file = self._folder / f"{self._shard.prefix}{first:012d}-{last:012d}.parquet"
        data = sink.getvalue().to_pybytes()
        file.write_bytes(data, durable=True)
        return Part(file, self._shard, first, last, len(data))
