"""Arrow files and streams, such as those that `datasets` writes with `save_to_disk`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.problems import Report

_FILE = b"ARROW1\0\0"
ARROW_STARTS = (_FILE, b"\xff\xff\xff\xff")


class ArrowSource:
    def __init__(self, location: Location, name: str) -> None:
        self.location, self.name = location, name
        with self._open() as (schema, _):
            self.schema = schema

    def metadata(self) -> Metadata:
        return Metadata()

    def count_rows(self) -> int:
        with self._open() as (_, batches):
            return sum(map(len, batches))

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        start = 1
        with self._open() as (_, batches):
            for stored in batches:
                for offset in range(0, len(stored), size):
                    batch = stored.slice(offset, size)
                    yield batch, pa.array(np.arange(start, start + len(batch)))
                    start += len(batch)

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
        try:
            with self.location.open() as file:
                is_file = file.read(len(_FILE)) == _FILE
                file.seek(0)
                if is_file:
                    reader = pa.ipc.open_file(file)
                    yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
                else:
                    reader = pa.ipc.open_stream(file)
                    yield reader.schema, iter(reader)
        except (OSError, pa.ArrowException) as error:
            raise Refusal(f"Cannot read {self.name} as Arrow: {error}") from error
