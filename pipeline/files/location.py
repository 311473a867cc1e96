"""One way to name and open a file, on disk or in an object store."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import posixpath
import re
import secrets
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

import pyarrow as pa
import pyarrow.fs as pafs

from pipeline.files.object_store import Bucket, bucket_of
from pipeline.files.waiting import is_denial

T = TypeVar("T")

COPY_BYTES = 1 << 20
_PARTIAL_NUMBERS = itertools.count(secrets.randbits(48))
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A file or folder. It holds no connection, so it can be sent to a worker. Every write is atomic.

    In an object store, every method waits out an outage.
    """

    scheme: str
    """Empty for the local disk."""
    path: str
    """As `fs` takes it: absolute on disk, `bucket/key` in an object store."""

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> Location:
        return Location(self.scheme, posixpath.normpath(posixpath.join(self.path, name)))

    @property
    def url(self) -> str:
        """What `locate` turns back into this location."""
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    @property
    def fs(self) -> pafs.FileSystem:
        """Arrow's own, which waits for nothing."""
        return pafs.LocalFileSystem() if self.is_local else self._bucket.fs

    @property
    def is_local(self) -> bool:
        return not self.scheme

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return Location(self.scheme, posixpath.dirname(self.path))

    def info(self) -> pafs.FileInfo:
        return self._ask(lambda: self.fs.get_file_info(self.path))

    def exists(self) -> bool:
        return bool(self.info().type != pafs.FileType.NotFound)

    def list(self, *, recursive: bool = False) -> list[pafs.FileInfo]:
        """The entries of this folder, by path; none if it is not there."""
        selector = pafs.FileSelector(self.path, recursive=recursive, allow_not_found=True)
        return sorted(self._ask(lambda: self.fs.get_file_info(selector)), key=lambda info: info.path)

    def open(self) -> pa.NativeFile:
        return self.fs.open_input_file(self.path) if self.is_local else self._bucket.open(self.path)

    def read_bytes(self) -> bytes:
        def read() -> bytes:
            with self.fs.open_input_file(self.path) as file:
                return bytes(file.read())

        return self._ask(read)

    def delete(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._ask(lambda: self.fs.delete_file(self.path))

    def move(self, target: Location) -> None:
        """Within one disk or bucket. In a bucket it is a copy, of at most 5 GiB."""
        if target.is_local:
            os.makedirs(target.parent.path, exist_ok=True)
        self._ask(lambda: self.fs.move(self.path, target.path))

    def write_bytes(self, *pieces: bytes | memoryview, durable: bool = False) -> None:
        """In the fewest steps, since a worker does it 200 times a second."""
        if not self.is_local:
            self._bucket.put(self.path, b"".join(pieces))
            return
        with self._replacing() as partial, _create(partial) as file:
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    @contextlib.contextmanager
    def writing(self) -> Iterator[pa.NativeFile]:
        """A stream. For an object store it fills a temporary file, so that the upload can be repeated."""
        with self.staged() as path, pa.OSFile(str(path), "wb") as file:
            yield file

    @contextlib.contextmanager
    def staged(self) -> Iterator[Path]:
        """A path on disk, for a tool that needs to seek."""
        if self.is_local:
            os.makedirs(self.parent.path, exist_ok=True)
            with self._replacing() as partial:
                yield Path(partial)
            return
        with tempfile.TemporaryDirectory(prefix="quire-") as folder:
            yield (path := Path(folder, "staged.tmp"))
            self._bucket.upload(self.path, lambda: path.open("rb"))

    @property
    def _bucket(self) -> Bucket:
        return bucket_of(self.scheme, self.path)

    def _ask(self, request: Callable[[], T]) -> T:
        return request() if self.is_local else self._bucket.ask(self.path, request)

    @contextlib.contextmanager
    def _replacing(self) -> Iterator[str]:
        """The atomic write on a disk: a hidden file, which takes this one's place if the block ends well."""
        folder, _, name = self.path.rpartition("/")
        partial = f"{folder}/.{name[-48:]}.{next(_PARTIAL_NUMBERS)}.tmp"
        try:
            yield partial
            os.replace(partial, self.path)
        except BaseException:
            with contextlib.suppress(OSError):
                os.remove(partial)
            raise


put, delete, staged = Location.write_bytes, Location.delete, Location.staged  # Their earlier names.


def _create(path: str) -> BinaryIO:
    try:
        return open(path, "wb")
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "wb")


def explain(place: Location, error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full at {place.url}. Free some space."
    if is_denial(error):
        return f"Access to {place.url} was denied. Check the keys and the bucket's policy. {error}"
    if error.errno in (errno.EACCES, errno.EROFS):
        return f"Cannot use {place.url}: it is read-only, or not yours ({error})."
    return f"Cannot use {place.url}: {error}"


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def locate(source: str | os.PathLike[str] | Location, *, base: Location | None = None) -> Location:
    """Resolves a path or URL; a relative path starts at `base`, or else at the working directory.

    What follows `://` is taken as written: `%`, `?` and `#` are parts of the name.
    """
    if isinstance(source, Location):
        return source
    text = os.fspath(source)
    if match := _URL.match(text):
        scheme, text = match[1].lower(), match[2]
        if scheme != "file":
            return Location(scheme, text.rstrip("/"))
    text = os.path.expanduser(text)
    if base is not None and not os.path.isabs(text):
        return base / text
    return Location("", os.path.abspath(text))
