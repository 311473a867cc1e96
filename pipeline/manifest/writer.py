"""Writes manifests that the reader gives back unchanged."""

from __future__ import annotations

import csv
import io
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest.cells import plain_type
from pipeline.manifest.formats.spreadsheet import guard
from pipeline.manifest.formats.textfile import STORED_TYPES
from pipeline.manifest.metadata import PARQUET_KEY, Metadata, sidecar
from pipeline.manifest.schema import COLUMNS

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
TEXT_SUFFIXES = (*_SEPARATORS, ".jsonl")


def check_suffix(location: Location) -> str:
    suffix = os.path.splitext(location.name)[1].lower()
    if suffix not in (".parquet", *TEXT_SUFFIXES):
        raise Refusal(
            f"Cannot write {location}: a manifest's name must end in .parquet, .csv, .tsv or .jsonl."
        )
    return suffix


def write_manifest(
    table: pa.Table, target: str | os.PathLike[str] | Location, *, metadata: Metadata | None = None
) -> None:
    """The target's suffix chooses the format: `.parquet`, `.csv`, `.tsv` or `.jsonl`."""
    location = locate(target)
    suffix = check_suffix(location)
    try:
        if suffix == ".parquet":
            stored = {PARQUET_KEY: metadata.to_json()} if metadata else None
            with location.writing() as file:
                pq.write_table(table.replace_schema_metadata(stored), file, compression="zstd")
            return
        if suffix in _SEPARATORS:
            _write_delimited(table, location, _SEPARATORS[suffix])
        else:
            _write_json_lines(table, location)
        _write_sidecar(table.schema, sidecar(location), metadata)
    except OSError as error:
        raise Refusal(f"Cannot write {location}: {error}") from error


def _write_delimited(table: pa.Table, location: Location, separator: str) -> None:
    for field in table.schema:
        if pa.types.is_nested(field.type) or plain_type(field.type) == pa.binary():
            raise Refusal(
                f"The column {field.name!r} does not fit in {location.name}. Write Parquet instead."
            )
    with location.writing() as file:
        # Without the byte order mark, Excel reads UTF-8 as the system's code page.
        file.write("\ufeff".encode() + _lines([tuple(table.column_names)], separator))
        for batch in table.to_batches(8192):
            columns = [_cells(values) for values in batch.columns]
            file.write(_lines(list(zip(*columns, strict=True)), separator))


def _write_json_lines(table: pa.Table, location: Location) -> None:
    with location.writing() as file:
        for batch in table.to_batches(8192):
            try:
                lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in batch.to_pylist()]
            except TypeError as error:
                raise Refusal(f"A column does not fit in {location.name}. Write Parquet instead.") from error
            file.write("".join(lines).encode())


def _cells(values: pa.Array) -> list[str | None]:
    text = values.cast(pa.string())
    return list((guard(text) if plain_type(values.type) == pa.string() else text).to_pylist())


def _lines(records: list[tuple[str | None, ...]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(records)
    return text.getvalue().encode()


def _write_sidecar(schema: pa.Schema, file: Location, metadata: Metadata | None) -> None:
    own = {
        field.name: "int64" if pa.types.is_integer(field.type) else str(field.type)
        for field in schema
        if field.name not in COLUMNS
    }
    types = {name: kind for name, kind in own.items() if kind in STORED_TYPES}
    if metadata or types or file.exists():
        fields = json.loads((metadata or Metadata()).to_json()) | {"column_types": types}
        file.write_bytes((json.dumps(fields, ensure_ascii=False, indent=2) + "\n").encode())
