"""What the formats have in common."""

from __future__ import annotations

import contextlib
import io
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from pipeline.export.items import Item
from pipeline.files import Location
from pipeline.store import AudioFormat

SPLIT = "(train|validation|test)"
AUDIO_NAME = r"[\w-]+-[0-9a-f]{16}\.(wav|flac)"


@dataclass(frozen=True)
class SetLayout:
    root: Location
    schema: pa.Schema
    """Of the items."""
    sample_rate: int
    audio_format: AudioFormat
    path_prefix: str | None
    said: str = "spoken"
    """The column that speech synthesisers are to be trained on."""
    channels: int | None = None
    """Set where each item is a conversation."""
    seed: int = 0
    words: str | None = None
    """The column of word times."""
    codes: str | None = None
    codec: str | None = None
    """The columns of the codes, and of their codec's name."""

    @property
    def codes_apart(self) -> str | None:
        """The column of codes, for a format that gives them a file. A conversation's stay in its turns."""
        return None if self.channels else self.codes


class Sample(NamedTuple):
    item: Item
    audio: bytes
    length: int


class Listed(NamedTuple):
    split: str
    item: Item
    path: str


Entries = Callable[[], Iterator[Listed]]


class Format:
    """By default a file for each item, which the format then lists."""

    loading: str
    """For the card, in Markdown."""
    own_files = rf"audio/{SPLIT}-\d+/{AUDIO_NAME}"
    """Matches the paths that `write_shard` returns. No others are deleted: the user may keep files there."""
    audio_formats: tuple[AudioFormat, ...] = ("wav", "flac")
    sample_rate: int | None = None
    """Set where its loaders read only one."""
    lists_paths = False
    holds_conversations = False

    def __init__(self, layout: SetLayout) -> None:
        self.layout = layout

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        """Returns the files' paths within the export."""
        paths = []
        for sample in samples:
            paths.append(f"{self.audio_folder(split, number)}/{self.audio_name(sample)}")
            (self.layout.root / paths[-1]).write_bytes(sample.audio)
        return paths

    def lists(self, entries: Entries) -> Iterable[tuple[str, bytes]]:
        """Lines, each with the name of its file."""
        return ()

    def hub_header(self, splits: Sequence[str]) -> dict[str, Any]:
        """More for the card's front matter."""
        return {}

    def audio_folder(self, split: str, number: int) -> str:
        return f"audio/{split}-{number:05d}"

    def audio_name(self, sample: Sample) -> str:
        return f"{sample.item['key']}.{self.layout.audio_format}"

    def listed(self, path: str) -> str:
        prefix = self.layout.path_prefix
        return f"{prefix.rstrip('/')}/{path}" if prefix else path


def hub_configs(splits: Sequence[str], suffix: str) -> dict[str, Any]:
    files = [{"split": split, "path": f"data/{split}-*.{suffix}"} for split in splits]
    return {"configs": [{"config_name": "default", "data_files": files}]}


@contextlib.contextmanager
def writing_tar(file: Location) -> Iterator[Callable[[str, bytes], None]]:
    """Gives a function that adds a member, with no owner and no date."""
    with file.writing() as stream, tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as tar:

        def add(name: str, data: bytes) -> None:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))

        yield add
