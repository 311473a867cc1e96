"""Opens the zip archive of an EPUB, Word or OpenDocument file, within the limits."""

from __future__ import annotations

import contextlib
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import Self

from pipeline.books import limits
from pipeline.books.readers.markup import Element, parse
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder


class Archive:
    """Files are only ever read from the archive into memory, so no name can lead outside it."""

    def __init__(self, path: Path, kind: str, decoder: TextDecoder | None = None) -> None:
        """`kind` is what the file should be, such as `an EPUB`."""
        self.path, self._decoder = path, decoder or TextDecoder()
        self._archive = _open_archive(path, kind)
        self.names = [name for name in self._archive.namelist() if not name.endswith("/")]
        self.has_password = any(entry.flag_bits & 1 for entry in self._archive.infolist())
        self._exact = set(self.names)
        self._loose = {_loosely(name): name for name in self.names}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def find(self, name: str) -> str | None:
        """The archive's own spelling of a name: links often differ in case or in Unicode form."""
        return name if name in self._exact else self._loose.get(_loosely(name))

    def read(self, name: str, *, limit: int = limits.FILE_BYTES) -> bytes:
        entry = self._entry(name)
        if entry.file_size > limit:
            raise Refusal(f"{self.path}: {name} unpacks to more than the limit, {limit // limits.MIB} MiB.")
        try:
            with self._archive.open(entry) as file:
                return file.read(entry.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
            raise Refusal(f"{self.path} is damaged: {name} cannot be unpacked ({error}).") from None

    def parse(self, name: str, *, strict: bool = False) -> Element:
        place = f"{self.path}: {name}"
        return parse(self._decoder.text(self.read(name), place), place, strict=strict)

    def _entry(self, name: str) -> zipfile.ZipInfo:
        found = self.find(name)
        if found is None:
            raise Refusal(f"{self.path} is incomplete: it names {name}, which is not in the archive.")
        return self._archive.getinfo(found)


def _loosely(name: str) -> str:
    if not name.isascii():
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()  # Many zip tools write UTF-8 without saying so.
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()


def _open_archive(path: Path, kind: str) -> zipfile.ZipFile:
    too_many = f"{path} holds too many files: the limit is {limits.ARCHIVE_ENTRIES:,}."
    try:
        if _directory_size(path) > limits.ARCHIVE_DIRECTORY_BYTES:
            raise Refusal(too_many)
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal(f"{path} is not {kind}: it is not a zip archive, or is cut short.") from None
    entries = archive.infolist()
    if len(entries) > limits.ARCHIVE_ENTRIES:
        problem = too_many
    elif sum(entry.file_size for entry in entries) > limits.ARCHIVE_UNPACKED_BYTES:
        problem = f"{path} unpacks to more than the limit, {limits.ARCHIVE_UNPACKED_BYTES // limits.MIB} MiB."
    elif any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        problem = f"{path} is not {kind}: its files are packed by another method than Deflate."
    else:
        return archive
    archive.close()
    raise Refusal(problem)


def _directory_size(path: Path) -> int:
    """The size of the zip's list of files, which `zipfile` would load whole before we could count it."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - (1 << 17)))
        tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0:
        return 0
    if (wide := tail.rfind(b"PK\x06\x06", max(0, end - 76), end)) >= 0:  # Zip64
        return int.from_bytes(tail[wide + 40 : wide + 48], "little")
    return int.from_bytes(tail[end + 12 : end + 16], "little")
