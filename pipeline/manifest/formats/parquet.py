"""Parquet manifests."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.formats.source import BATCH_BYTES
from pipeline.manifest.metadata import PARQUET_KEY, Metadata
from pipeline.manifest.problems import Report

# Parquet stores a repeated clip once, so a row's size in memory is measured on so many rows.
_FIRST_BATCH_ROWS = 64


class ParquetSource:
    def __init__(self, location: Location, name: str) -> None:
        self.location = location
        self.name = name
        with self._open() as file:
            self.schema = file.schema_arrow
            self._rows: int = file.metadata.num_rows

    def metadata(self) -> Metadata:
        stored = (self.schema.metadata or {}).get(PARQUET_KEY)
        return Metadata.from_json(stored, source=self.name) if stored else Metadata()

    def count_rows(self) -> int:
        return self._rows

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        start = 1
        with self._open() as file:
            size = min(size, max(1, BATCH_BYTES // _bytes_per_row(file)))
            for batch in file.iter_batches(size, use_threads=False):
                yield batch, pa.array(np.arange(start, start + len(batch)))
                start += len(batch)

    @contextlib.contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with self.location.open() as file:
                # A buffer reads page by page; without one, Arrow loads a whole row group.
                yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        except (OSError, pa.ArrowException) as error:
            raise Refusal(f"Cannot read {self.name} as Parquet: {error}") from error


def _bytes_per_row(file: pq.ParquetFile) -> int:
    groups = (file.metadata.row_group(index) for index in range(file.num_row_groups))
    sizes = [group.total_byte_size // group.num_rows for group in groups if group.num_rows]
    if first := next(file.iter_batches(_FIRST_BATCH_ROWS, use_threads=False), None):
        sizes.append(first.nbytes // len(first))
    return max([1, *sizes])
