"""Finds the files of a set that somebody has changed since they were exported."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator

from pipeline.errors import Refusal
from pipeline.export.shard import RECEIPTS, file_infos, read_receipt
from pipeline.files import Location
from pipeline.files.outputs import digest_of
from pipeline.store.takes import is_cut

_ENDS = {"parquet": b"PAR1", "tar": bytes(1024)}


def refuse_changed_shards(root: Location) -> None:
    for file in _changed(root):
        raise Refusal(
            f"{file} has been changed since Quire made it. Export to another folder, or move the file away. "
            "To correct a take, use `pipeline replace`."
        )


def _changed(root: Location) -> Iterator[Location]:
    for found in (root / RECEIPTS).list():
        try:
            receipt = read_receipt(root / RECEIPTS / found.base_name) if found.is_file else {}
            sizes, digests = receipt["files"], receipt.get("sha256", {})
        except (ValueError, KeyError, TypeError):
            continue
        for (name, size), info in zip(sizes.items(), file_infos(root, list(sizes)), strict=True):
            # To read the whole set on every resume would take as long as to write it.
            if not info.is_file or (info.size == size and info.mtime_ns <= found.mtime_ns):
                continue
            if info.size == size:
                if name in digests and digest_of(root / name) != digests[name]:
                    yield root / name
            elif info.size > size or not _is_cut(root / name):
                yield root / name


def _is_cut(file: Location) -> bool:
    """By a crash or a broken copy, so that it is nobody's work."""
    suffix = file.name.rpartition(".")[2]
    if end := _ENDS.get(suffix):
        with file.open() as stream:
            return (
                bool(stream.read_at(len(end), max(stream.size() - len(end), 0)) != end) or stream.size() < 12
            )
    if suffix != "gz":
        return is_cut(file.read_bytes())
    try:
        return not gzip.decompress(file.read_bytes())
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return True
