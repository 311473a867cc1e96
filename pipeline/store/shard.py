"""One of several runs that share a manifest and a folder."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import Refusal


@dataclass(frozen=True)
class Shard:
    """Shard `index` of `count`, from 0. The default is the whole manifest."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
        if not match or int(match[1]) >= int(match[2]):
            raise Refusal(f"A shard is I/N with I from 0 to N-1, such as 0/4, not {text!r}.")
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def of_file(cls, name: str) -> Shard:
        """The shard whose prefix a file or folder name starts with."""
        match = re.match(r"(\d+)of(\d+)-", name)
        return cls(int(match[1]), int(match[2])) if match else cls()

    @property
    def prefix(self) -> str:
        return f"{self.index}of{self.count}-" if self.count > 1 else ""

    def overlaps(self, other: Shard) -> bool:
        return self.count != other.count or self.index == other.index

    def holds(self, ids: Sequence[str]) -> NDArray[np.bool_]:
        """Rows are dealt by id, so an edit of the manifest moves no other row."""
        if self.count == 1:
            return np.ones(len(ids), bool)
        sums = np.fromiter((zlib.crc32(id.encode()) for id in ids), np.uint64, len(ids))
        # A CRC is linear, so ids in a pattern would fall in a pattern: mix it first.
        mixed = (sums * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
        return mixed % np.uint64(self.count) == self.index


WHOLE = Shard()
