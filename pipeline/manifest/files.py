"""Finds the files that a path, folder or glob names."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence

import pyarrow.fs as pafs

from pipeline.errors import Refusal
from pipeline.files import Location

_WILDCARD = re.compile(r"[*?\[]")
_PARQUET = (".parquet", ".pq")
_TEXT = (".csv", ".tsv", ".jsonl", ".ndjson", ".lst")
# `datasets` leaves the results of `map` beside a saved set.
_ARROW = re.compile(r"(^|/)(?!cache-)[^/]*\.arrow$")


def find_files(source: Location) -> tuple[Location, dict[str, Location]]:
    """What the manifest is named after, and its files in reading order, by their names in messages."""
    kind = source.info().type
    if kind == pafs.FileType.File:
        return source, {source.name: source}
    if kind == pafs.FileType.Directory:
        root, names = source, files_under(source)
        names = _ending_in(names, _PARQUET) or _ending_in(names, _TEXT) or list(filter(_ARROW.search, names))
        if not names:
            raise Refusal(f"The folder {source} holds no Parquet, CSV or JSONL file, and no Arrow file.")
    elif wildcard := _WILDCARD.search(source.path):
        folder = source.path[: wildcard.start()].rpartition("/")[0]
        root, pattern = Location(source.scheme, folder or "/"), source.path[len(folder) + 1 :].split("/")
        candidates = files_under(root, recursive=len(pattern) > 1 or pattern == ["**"])
        names = [name for name in candidates if _matches(name.split("/"), pattern)]
        if not names:
            raise Refusal(f"No file matches {source}.")
    else:
        raise Refusal(f"There is no manifest at {source}.")
    return root, {name: root / name for name in names}


def files_under(folder: Location, *, recursive: bool = True) -> list[str]:
    """Relative names, with part-2 before part-10, less hidden files and markers such as `_SUCCESS`."""
    start = len(folder.path.rstrip("/")) + 1
    names = (info.path[start:] for info in folder.list(recursive=recursive) if info.is_file)
    return sorted((name for name in names if not re.search(r"(^|/)[._]", name)), key=_natural_order)


def _ending_in(names: list[str], suffixes: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.lower().endswith(suffixes)]


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts) + 1))
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
