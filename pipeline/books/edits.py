"""Tells which rows of a plan have had their `text` edited, but not their `spoken` form."""

from __future__ import annotations

import zlib

import pyarrow as pa

from pipeline.manifest.schema import column

SPOKEN_KEY = "spoken_key"


def spoken_key(text: str | None, spoken: str | None) -> str:
    """The letters keep a spreadsheet from taking it for a number."""
    written, said = (zlib.crc32("".join((cell or "").split()).encode()) for cell in (text, spoken))
    return f"t{written:08x}-s{said:08x}"


def outdated(batch: pa.RecordBatch) -> list[bool]:
    if SPOKEN_KEY not in batch.schema.names:
        return [False] * len(batch)
    cells = (batch[SPOKEN_KEY], batch["text"], column(batch, "spoken"))
    return [
        bool(planned) and (now := spoken_key(text, spoken)) != planned and now[-9:] == str(planned)[-9:]
        for planned, text, spoken in zip(*(values.to_pylist() for values in cells), strict=True)
    ]
