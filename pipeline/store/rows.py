"""The next `rows.parquet`, kept on the local disk until a run has decided to go on."""

from __future__ import annotations

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.files import Location

DIGEST_KEY = b"quire.rows"
RECIPE_KEY = b"quire.recipe"
WRITTEN = "_quire_written"
"""A column that, like those two keys, is the run's own and is not in the results."""
KEY, FRESH = "_quire_key", "_quire_fresh"
"""Two more, of a shard that leaves other rows' spoken forms to their own shards. See `shard_forms`.

`FRESH` is only staged. It is true for a form that was made now, and false for one that is left.
"""
UNEDITED = "_quire_unedited"
"""Another: as JSON, the cells that a row had before the folder's `edits.json` was laid over them."""

_GROUP_ROWS = 32_768
_GROUP_BYTES = 32 << 20


class DamagedFile(Refusal):
    pass


class StoredTable(pq.ParquetFile):
    """A Parquet file of the run's, whose damage is a refusal wherever in the file it lies."""

    def __init__(self, file: Location) -> None:
        self._file = file
        with self._explained():
            super().__init__(file.open(), page_checksum_verification=True)

    def read(self, *arguments: Any, **options: Any) -> pa.Table:
        with self._explained():
            return super().read(*arguments, **options)

    def read_row_group(self, *arguments: Any, **options: Any) -> pa.Table:
        with self._explained():
            return super().read_row_group(*arguments, **options)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            # Arrow reports some bad contents as OSError. If the bytes can be had, the store is not at fault.
            try:
                data = self._file.read_bytes()
            except OSError:
                raise Refusal(f"Cannot read {self._file}: {error}") from error
            try:
                pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
            except (pa.ArrowException, OSError, UnicodeDecodeError):
                raise DamagedFile(
                    f"{self._file} is damaged or cut short. `pipeline run` rebuilds it, and keeps the takes."
                ) from error
            raise


class StagedRows:
    def __init__(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema, digest: bytes = b"") -> None:
        # The file has no name, so a killed run leaves nothing behind.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (open until `close`)
        contents = hashlib.sha256(schema.serialize())
        self.is_a_shards = FRESH in schema.names
        self.count = 0
        held: list[pa.RecordBatch] = []
        try:
            with pq.ParquetWriter(self._file, schema, compression="zstd", write_page_checksum=True) as writer:
                for batch in batches:
                    self.count += len(batch)
                    contents.update(_alike_in_all_shards(batch) if self.is_a_shards else batch.serialize())
                    held.append(batch)
                    if sum(map(len, held)) >= _GROUP_ROWS or sum(b.nbytes for b in held) >= _GROUP_BYTES:
                        writer.write_table(pa.Table.from_batches(held, schema))
                        held.clear()
                if held:
                    writer.write_table(pa.Table.from_batches(held, schema))
                self.digest = digest or contents.hexdigest().encode()
                writer.add_key_value_metadata({DIGEST_KEY: self.digest})
        except OSError as error:
            raise Refusal(f"Cannot copy the manifest to {tempfile.gettempdir()}: {error}") from error

    @classmethod
    def copy_of(cls, file: Location, digest: bytes) -> StagedRows | None:
        """Rows that were saved, unless the file is gone, damaged or of another digest."""
        staged = cls.__new__(cls)
        staged._file, staged.digest, staged.is_a_shards = tempfile.TemporaryFile(), digest, False  # noqa: SIM115
        with contextlib.suppress(OSError, pa.ArrowException), file.open() as stream:
            shutil.copyfileobj(stream, staged._file, 1 << 20)
            footer = pq.read_metadata(staged._file)
            if (footer.metadata or {}).get(DIGEST_KEY) == digest:
                staged.count = footer.num_rows
                return staged
        staged.close()
        return None

    def rows(self) -> pq.ParquetFile:
        return pq.ParquetFile(self._file)

    def save(self, target: Location) -> None:
        self._file.seek(0)
        with target.writing() as file:
            shutil.copyfileobj(self._file, file, 1 << 20)

    def close(self) -> None:
        self._file.close()


def _alike_in_all_shards(batch: pa.RecordBatch) -> bytes:
    """Shards that plan from the same rows have one digest, whichever forms each knows."""
    as_written = batch.select(["spoken", "row_hash"]).filter(batch[KEY].is_null())
    rest = batch.drop_columns(["spoken", "row_hash", FRESH])
    return bytes(rest.serialize()) + repr(as_written.to_pydict()).encode()


Draft = StagedRows  # Its earlier name.


def footer_value(file: Location, key: bytes) -> bytes | None:
    """None also where the file is absent or damaged."""
    try:
        with file.open() as stream:
            return (pq.read_metadata(stream).metadata or {}).get(key)
    except (OSError, pa.ArrowInvalid):
        return None
