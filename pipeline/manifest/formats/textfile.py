"""A manifest in a text format: its lines, whatever their encoding, and the metadata beside it."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from typing import TypeVar

import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.location import COPY_BYTES
from pipeline.manifest.encoding import TextDecoder, misfit
from pipeline.manifest.formats.source import BATCH_BYTES
from pipeline.manifest.metadata import Metadata, sidecar

MAX_LINE_CHARACTERS = 16_000_000
STORED_TYPES = {str(kind): kind for kind in (pa.int64(), pa.float64(), pa.bool_())}
"""The types that a side file can restore to the user's own columns."""

Record = TypeVar("Record")


class TextFile:
    def __init__(self, location: Location, name: str, decoder: TextDecoder) -> None:
        self.location = location
        self.name = name
        with self._open() as stream:
            chunks = iter(lambda: stream.read(1 << 20) + stream.readline(MAX_LINE_CHARACTERS), b"")
            self.encoding = decoder.codec(chunks, name)

    def lines(self) -> Iterator[str]:
        """With their line ends."""
        number = 0
        try:
            with io.TextIOWrapper(self._open(), self.encoding, newline="") as text:
                while line := text.readline(MAX_LINE_CHARACTERS + 1):
                    number += 1
                    if len(line) > MAX_LINE_CHARACTERS:
                        limit = f"{MAX_LINE_CHARACTERS:,} characters"
                        raise Refusal(f"{self.name}, line {number}: the line is over the limit of {limit}.")
                    if "\0" in line:
                        raise Refusal(f"{self.name}, line {number}: this is not text; it has a zero byte.")
                    # Files that were joined carry their byte order marks along; DOS ends with Ctrl-Z.
                    yield line.strip("\ufeff\x1a")
        except UnicodeError as error:
            raise misfit(self.name, self.encoding, error, number) from error
        except OSError as error:
            raise Refusal(f"Cannot read {self.name}: {error}") from error

    def metadata(self) -> Metadata:
        file = sidecar(self.location)
        return Metadata.from_json(file.read_bytes(), source=file.name) if file.exists() else Metadata()

    def column_types(self) -> dict[str, pa.DataType]:
        file = sidecar(self.location)
        if not file.exists():
            return {}
        try:
            stored = json.loads(file.read_bytes()).get("column_types", {})
            return {name: STORED_TYPES[kind] for name, kind in stored.items() if kind in STORED_TYPES}
        except (ValueError, TypeError, AttributeError) as error:
            raise Refusal(f"Cannot read the metadata in {file.name}: {error}.") from error

    def _open(self) -> io.BufferedReader:
        compression = "gzip" if self.location.name.lower().endswith(".gz") else None
        return io.BufferedReader(pa.input_stream(self.location.open(), compression=compression), COPY_BYTES)


def gather(records: Iterable[tuple[int, Record, int]], size: int) -> Iterator[tuple[list[Record], pa.Array]]:
    """Batches records, each given with its row number before it and its length after it."""
    batch: list[Record] = []
    numbers: list[int] = []
    total = 0
    for number, record, length in records:
        batch.append(record)
        numbers.append(number)
        total += length
        if len(batch) == size or total >= BATCH_BYTES:
            yield batch, pa.array(numbers)
            batch, numbers, total = [], [], 0
    if batch:
        yield batch, pa.array(numbers)
