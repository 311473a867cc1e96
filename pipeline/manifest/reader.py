"""Streams a manifest of any format as batches of one schema."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping

import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.files import find_files
from pipeline.manifest.formats import open_source
from pipeline.manifest.formats.chat import as_turns
from pipeline.manifest.ids import IdMaker
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.normalise import Normaliser
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.schema import COLUMNS, PLACE_COLUMNS
from pipeline.manifest.splits import splits_of

BATCH_ROWS = 8192
_ALWAYS = ("id", "text", "skip")


class Manifest:
    """A manifest that can be read any number of times, never as a whole."""

    def __init__(
        self, location: Location, name: str, files: list[Normaliser], warnings: list[str] | None = None
    ) -> None:
        self.location = location
        self.name = name
        """Names the default run folder."""
        self.schema = _common_schema(files)
        """`id`, `text`, `skip`, the other `COLUMNS` that the files have, the user's own, then the place."""
        self.warnings = [] if warnings is None else warnings
        self._files = files

    @functools.cached_property
    def metadata(self) -> Metadata:
        return self._files[0].source.metadata()

    @property
    def has_ids(self) -> bool:
        """Whether any of its files has an `id` column."""
        return any("id" in file.schema.names for file in self._files)

    def count_rows(self) -> int:
        return sum(file.source.count_rows() for file in self._files)

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        """Batches of at most `size` rows. A cell that cannot be read goes to `report` and becomes null."""
        ids = IdMaker()
        for file in self._files:
            for raw, rows in file.source.batches(size, report):
                if len(raw):
                    yield self._conform(file.columns(raw, rows, ids, report), file.source.name)

    def _conform(self, columns: Mapping[str, pa.Array], file: str) -> pa.RecordBatch:
        arrays = []
        for field in self.schema:
            values = columns.get(field.name)
            try:
                arrays.append((pa.nulls(len(columns["id"])) if values is None else values).cast(field.type))
            except pa.ArrowException as error:
                raise Refusal(
                    f"{file}: {field.name!r} does not fit the other files' type: {error}"
                ) from error
        return pa.record_batch(arrays, schema=self.schema)


def open_manifest(
    source: str | os.PathLike[str] | Location,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | TextDecoder | None = None,
) -> Manifest:
    """Opens a file, folder or glob. `columns` gives the user's own names: `{"text": "sentence"}`."""
    location, mapping = locate(source), columns or {}
    notes: list[str] = []
    decoder = encoding if isinstance(encoding, TextDecoder) else TextDecoder(encoding, notes.append)
    try:
        root, files = find_files(location)
        splits, normalisers = splits_of(files), []
        for name, file in files.items():
            rows = as_turns(open_source(file, name, mapping, decoder), mapping, "" if file == root else name)
            normalisers.append(Normaliser(rows, mapping, splits.get(name)))
    except OSError as error:
        raise Refusal(f"Cannot read {location}: {error}") from error
    return Manifest(location, _name(root, files), normalisers, notes)


def manifest_name(source: str | os.PathLike[str] | Location) -> str:
    """`Manifest.name`, without opening a file."""
    try:
        return _name(*find_files(locate(source)))
    except OSError as error:
        raise Refusal(f"Cannot read {source}: {error}") from error


def _name(root: Location, files: Mapping[str, Location]) -> str:
    name = os.path.splitext(root.name.removesuffix(".gz"))[0] if root in files.values() else root.name
    return name or "manifest"


def _common_schema(files: list[Normaliser]) -> pa.Schema:
    try:
        found = pa.unify_schemas([file.schema for file in files], promote_options="permissive")
    except pa.ArrowException as error:
        raise Refusal(f"The manifest's files disagree about a column's type: {error}") from error
    known = [(name, kind) for name, kind in COLUMNS.items() if name in _ALWAYS or name in found.names]
    own = [(field.name, field.type) for field in found if field.name not in COLUMNS]
    return pa.schema([*known, *own, *PLACE_COLUMNS.items()])
