"""Writes manifests that the reader gives back unchanged."""

from __future__ import annotations

import os

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.location import Location, locate
from pipeline.manifest.metadata import PARQUET_KEY, Metadata


def write_manifest(
    table: pa.Table, target: str | os.PathLike[str] | Location, *, metadata: Metadata | None = None
) -> None:
    """The target's suffix chooses the format: `.parquet`, `.csv` or `.tsv`."""
    location = locate(target)
    try:
        stored = {PARQUET_KEY: metadata.to_json()} if metadata else None
        with location.writing() as file:
            pq.write_table(table.replace_schema_metadata(stored), file, compression="zstd")
    except OSError as error:
        raise Refusal(f"Cannot write {location}: {error}") from error
