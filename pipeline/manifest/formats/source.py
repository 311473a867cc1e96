"""What every format provides."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from pipeline.files import Location
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.problems import Report

BATCH_BYTES = 32 << 20


class Source(Protocol):
    location: Location
    name: str
    """For messages."""
    schema: pa.Schema

    def metadata(self) -> Metadata: ...

    def count_rows(self) -> int: ...

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        """Batches of at most `size` rows and about `BATCH_BYTES`, each with its row numbers."""
