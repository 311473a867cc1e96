"""One file a format. Each gives a file's cells as they are; `normalise` gives them their meaning."""

from __future__ import annotations

from collections.abc import Mapping

from pipeline.location import Location
from pipeline.manifest.formats.parquet import ParquetSource
from pipeline.manifest.formats.source import Source


def open_source(location: Location, name: str, columns: Mapping[str, str]) -> Source:
    return ParquetSource(location, name)
