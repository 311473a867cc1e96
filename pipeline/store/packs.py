"""A pack: a tar file of many takes, which never changes once it has its name.

A take's path is `packs/TOKEN-PACK_SIZE.tar/OFFSET+SIZE/NAME`: the file, the take's bytes in it, and its name.
"""

from __future__ import annotations

import contextlib
import functools
import io
import json
import re
import secrets
import tarfile
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.files import Location
from pipeline.files.draft import DraftFile
from pipeline.store.shard import Shard

PACKS = "packs"

_BLOCK = tarfile.BLOCKSIZE
_PACK_NAME = re.compile(r"(?:\d+of\d+-)?[0-9a-f]{16}-(\d+)\.tar")
_PATH = re.compile(rf"({PACKS}/[^/]+\.tar)/(\d+)\+(\d+)/([^/]+)")
_AFTER_CHECKSUM = (b"0".ljust(101, b"\0") + tarfile.POSIX_MAGIC).ljust(356, b"\0")
_CHECKSUM_OF_THE_REST = sum(b" " * 8 + _AFTER_CHECKSUM)


class Packed(NamedTuple):
    pack: str
    offset: int
    size: int
    name: str

    @classmethod
    def parse(cls, path: str) -> Packed | None:
        """None for a take that is a file of its own."""
        match = _PATH.fullmatch(path)
        return cls(match[1], int(match[2]), int(match[3]), match[4]) if match else None

    @property
    def path(self) -> str:
        return f"{self.pack}/{self.offset}+{self.size}/{self.name}"


def sealed_size(pack: str) -> int | None:
    """How large the pack of this name or path was made. None if Quire gives no such name."""
    match = _PACK_NAME.fullmatch(pack.rpartition("/")[2])
    return int(match[1]) if match else None


class OpenPack:
    """Takes are added by one thread at a time. Nobody can see them until it is sealed."""

    def __init__(self, root: Location, shard: Shard) -> None:
        self._token = f"{shard.prefix}{secrets.token_hex(8)}"
        self._draft = DraftFile(root / PACKS / self._token)
        self.size = 0

    def add(self, name: str, data: Sequence[bytes | memoryview], facts: Mapping[str, object]) -> int:
        """Returns the take's offset. The facts follow it as JSON, so that WebDataset sees one sample."""
        offset = self.size + _BLOCK
        self._append(name, data)
        self._append(f"{name.rpartition('.')[0]}.json", [json.dumps(facts).encode()])
        return offset

    def seal(self) -> str:
        """Returns the pack's path. In an object store it may be called again after an error."""
        name = f"{self._token}-{self.size + 2 * _BLOCK}.tar"
        self._draft.file.seek(self.size)
        self._draft.file.write(bytes(2 * _BLOCK))
        self._draft.publish(name)
        return f"{PACKS}/{name}"

    def _append(self, name: str, data: Sequence[bytes | memoryview]) -> None:
        size = sum(map(len, data))
        self._draft.file.writelines([_header(name, size), *data, bytes(-size % _BLOCK)])
        self.size += _BLOCK + size + -size % _BLOCK


def _header(name: str, size: int) -> bytes:
    """A ustar header with no owner or time. `tarfile` takes ten times as long, beside the stepping thread."""
    start = name.encode().ljust(100, b"\0") + b"0000644\0" + b"0000000\0" * 2 + b"%011o\0%011o\0" % (size, 0)
    # Adler-32's lower half is one more than the sum of the bytes.
    return start + b"%06o\0 " % ((zlib.adler32(start) & 0xFFFF) - 1 + _CHECKSUM_OF_THE_REST) + _AFTER_CHECKSUM


def read_packed(root: Location, take: Packed) -> bytes:
    """In a pack that somebody has cut, added to or built anew, the take is looked for by its name."""
    pack = root / take.pack
    with pack.open() as file:
        if file.size() == sealed_size(take.pack):
            file.seek(take.offset - _BLOCK)
            data = file.read(_BLOCK + take.size)
            if data[:_BLOCK] == _header(take.name, take.size):
                return bytes(data[_BLOCK:])
        if place := _members(pack, file.size(), pack.info().mtime_ns).get(take.name):
            file.seek(place[0])
            return bytes(file.read(place[1]))
    raise FileNotFoundError(f"{pack} no longer holds {take.name}.")


@functools.lru_cache(maxsize=8)
def _members(pack: Location, size: int, mtime: int | None) -> dict[str, tuple[int, int]]:
    """The offset and size of each whole file. Of two with one name, the later counts, as it does for tar."""
    members = {}
    with (
        pack.open() as file,
        contextlib.suppress(tarfile.TarError),
        tarfile.open(fileobj=file, mode="r|", bufsize=16 * io.DEFAULT_BUFFER_SIZE) as tar,
    ):
        for member in tar:
            if member.isfile() and member.offset_data + member.size <= size:
                members[member.name.rpartition("/")[2]] = member.offset_data, member.size
    return members
