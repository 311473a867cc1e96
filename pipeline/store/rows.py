"""The next `rows.parquet`, kept on the local disk until a run has decided to go on."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.files import Location

DIGEST_KEY = b"quire.rows"
RECIPE_KEY = b"quire.recipe"
WRITTEN = "_quire_written"
"""A column that, like those two keys, is the run's own and is not in the results."""

_GROUP_ROWS = 32_768
_GROUP_BYTES = 32 << 20


class StagedRows:
    def __init__(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> None:
        # The file has no name, so a killed run leaves nothing behind.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (open until `close`)
        digest = hashlib.sha256(schema.serialize())
        self.count = 0
        held: list[pa.RecordBatch] = []
        try:
            with pq.ParquetWriter(self._file, schema, compression="zstd") as writer:
                for batch in batches:
                    self.count += len(batch)
                    digest.update(batch.serialize())
                    held.append(batch)
                    if sum(map(len, held)) >= _GROUP_ROWS or sum(b.nbytes for b in held) >= _GROUP_BYTES:
                        writer.write_table(pa.Table.from_batches(held, schema))
                        held.clear()
                if held:
                    writer.write_table(pa.Table.from_batches(held, schema))
                self.digest = digest.hexdigest().encode()
                writer.add_key_value_metadata({DIGEST_KEY: self.digest})
        except OSError as error:
            raise Refusal(f"Cannot copy the manifest to {tempfile.gettempdir()}: {error}") from error

    def rows(self) -> pq.ParquetFile:
        return pq.ParquetFile(self._file)

    def save(self, target: Location) -> None:
        self._file.seek(0)
        with target.writing() as file:
            shutil.copyfileobj(self._file, file, 1 << 20)

    def close(self) -> None:
        self._file.close()


Draft = StagedRows  # Its earlier name.


def footer_value(file: Location, key: bytes) -> bytes | None:
    """None also where the file is absent or damaged."""
    try:
        with file.open() as stream:
            return (pq.read_metadata(stream).metadata or {}).get(key)
    except (OSError, pa.ArrowInvalid):
        return None
