"""Small file operations, alike on a disk and in an object store."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence

from pipeline.location import Location


def put(file: Location, *pieces: bytes | memoryview, durable: bool = False) -> None:
    """Writes a small file, whole or not at all, in the fewest steps: a worker does it 200 times a second."""
    if not file.is_local:
        with file.fs.open_output_stream(file.path, compression=None) as stream:
            stream.write(b"".join(pieces))
        return
    folder, _, name = file.path.rpartition("/")
    partial = f"{folder}/.{name}.{os.getpid()}.tmp"
    try:
        try:
            _write(partial, pieces, durable)
        except FileNotFoundError:
            os.makedirs(folder, exist_ok=True)
            _write(partial, pieces, durable)
        os.replace(partial, file.path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise


def delete(file: Location) -> None:
    with contextlib.suppress(FileNotFoundError):
        file.fs.delete_file(file.path)


def _write(path: str, pieces: Sequence[bytes | memoryview], durable: bool) -> None:
    with open(path, "wb") as file:
        file.writelines(pieces)
        if durable:
            file.flush()
            os.fsync(file.fileno())
