"""Says how far a long pass over a manifest has come."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator

import pyarrow as pa

log = logging.getLogger(__name__)

LINE_SECONDS = 10.0


def with_progress(batches: Iterable[pa.RecordBatch], verb: str, total: int = 0) -> Iterator[pa.RecordBatch]:
    rows, said_at = 0, time.monotonic()
    for batch in batches:
        yield batch
        rows += len(batch)
        if time.monotonic() >= said_at + LINE_SECONDS:
            said_at = time.monotonic()
            log.info("%s %s%s rows.", verb, f"{rows:,}", f" of {total:,}" if total else "")
