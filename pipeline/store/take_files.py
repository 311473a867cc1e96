"""The one way to the bytes of a folder's takes, which are named by their paths in the ledger."""

from __future__ import annotations

import itertools
import logging
import posixpath
from dataclasses import dataclass

import pyarrow.fs as pafs

from pipeline.files import Location
from pipeline.store.packs import Packed, read_packed
from pipeline.store.takes import KEPT, REJECTED, moved

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TakeFiles:
    """It can be sent to another process."""

    root: Location

    def read(self, path: str) -> bytes:
        """The take as it is now: a person may have edited it."""
        take = Packed.parse(path)
        return read_packed(self.root, take) if take else (self.root / path).read_bytes()

    def holder(self, path: str) -> Location:
        """The file that the take is, or is in."""
        take = Packed.parse(path)
        return self.root / (take.pack if take else path)

    def exists(self, path: str) -> bool:
        return self.find(path) is not None if Packed.parse(path) else (self.root / path).exists()

    def rejected(self, path: str, data: bytes) -> str:
        """Where the take is as a rejected one: in a copy under `rejected/`, or still in its pack."""
        if Packed.parse(path):
            return path
        self.put(copy := moved(path, REJECTED), data)
        return copy

    def find(self, path: str) -> bytes | None:
        try:
            return self.read(path)
        except FileNotFoundError:
            return None

    def stamp(self, path: str) -> str:
        """For caches: it changes whenever the take is written, by anyone, and reads no audio."""
        file = self.holder(path).info()
        return f"{path} {file.size} {file.mtime_ns}"

    def put(self, path: str, data: bytes) -> None:
        """Writes a take, and keeps any other audio that had its name."""
        if (there := self.find(path)) == data:
            return
        if there:
            self.keep(path)
        (self.root / path).write_bytes(data, durable=True)

    def keep(self, path: str) -> None:
        """Moves a file that may be a person's work out of the way, to a free name under `kept/`."""
        if data := self.find(path):
            stem, suffix = posixpath.splitext(moved(path, KEPT))
            names = (f"{stem}.{number}{suffix}" for number in itertools.count(1))
            kept = next(name for name in names if self.find(name) in (None, data))
            (self.root / kept).write_bytes(data, durable=True)
            log.warning("%s may be your work, so it was moved to %s.", self.root / path, kept)
        (self.root / path).delete()


@dataclass(frozen=True)
class TakeFile:
    """One take, to be read later or elsewhere."""

    files: TakeFiles
    path: str
    checksum: int | None = None
    """Given where an edited file will not do."""

    def __str__(self) -> str:
        return (self.files.root / self.path).url

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    def read_bytes(self) -> bytes:
        return self.files.read(self.path)

    def info(self) -> pafs.FileInfo:
        return self.files.holder(self.path).info()
