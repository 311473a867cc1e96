"""The files that a run read, and whether they still hold the same."""

from __future__ import annotations

import contextlib
import hashlib
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import open_manifest
from pipeline.manifest.files import files_under, find_files
from pipeline.manifest.metadata import sidecar
from pipeline.manifest.row import COLUMNS
from pipeline.manifest.voices_file import read_voices
from pipeline.store.reader import RunReader

NOUNS = {"manifest": "manifest", "voices": "voices file", "cast": "cast", "lexicon": "lexicon"}
UNKNOWN = {"digest": "", "stamp": ""}
"""A fingerprint that no file has."""
_FILLED_IN_BY_A_RUN = ("voice", "language", "spoken")


def sources_in(info: dict[str, Any]) -> dict[str, Location]:
    named = {**info.get("settings", {}), "manifest": info.get("manifest")}
    return {kind: locate(named[kind]) for kind in NOUNS if named.get(kind)}


def fingerprint(kind: str, source: Location, known: dict[str, str] | None = None) -> dict[str, str] | None:
    """None if it cannot be read. Files that nobody has written since `known` was taken are not read again."""
    try:
        files = _files(kind, source)
        stamp = hashlib.sha256(repr(list(map(_stamp, files))).encode()).hexdigest()[:16]
        if known and known["stamp"] == stamp:
            return known
        digest = hashlib.sha256()
        for file in files:
            with file.open() as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return {"digest": digest.hexdigest(), "stamp": stamp}
    except (OSError, Refusal):
        return None


def _stamp(file: Location) -> tuple[object, ...]:
    """With the time of a local file's last change, which unlike that of modification nobody can set back."""
    info = file.info()
    return info.path, info.size, info.mtime_ns, os.stat(file.path).st_ctime_ns if file.is_local else None


def _files(kind: str, source: Location) -> list[Location]:
    if kind == "manifest":
        files = list(find_files(source)[1].values())
        return files + [file for file in [sidecar(files[0])] if file.exists()]
    if kind == "cast" and not source.info().is_file:
        return [source / name for name in files_under(source)]
    clips: list[str] = []
    if kind == "voices":
        with contextlib.suppress(Refusal):
            clips = [voice.get("clip", "") for voice in read_voices(source).values()]
    return [source, *(locate(clip) for clip in clips if clip.startswith("/") and locate(clip).exists())]


def changed_inputs(folder: RunReader) -> list[str]:
    sentences = []
    for kind, source in sources_in(folder.info).items():
        is_book = kind == "manifest" and book_digest(folder) is not None
        verb = None
        if known := folder.info.get("inputs", {}).get(kind):
            now = fingerprint(kind, source, known)
            verb = "has" if now and now["digest"] != known["digest"] else None
        else:
            with contextlib.suppress(OSError, Refusal, pa.ArrowException):
                verb = _judged_without_record(folder, kind, source)
        if verb:
            noun = "book" if is_book else NOUNS[kind]
            sentences.append(f"The {noun} {source} {verb} changed since the last run.")
    return sentences


def is_newer(source: Location, folder: RunReader) -> bool:
    """Whether the file was written after the last run began."""
    return (source.info().mtime_ns or 0) > ((folder.root / "run.json").info().mtime_ns or 0)


def book_digest(folder: RunReader) -> str | None:
    """None unless the run planned the book itself: a plan names its book too."""
    book, suffix = folder.metadata.extra.get("source"), folder.info.get("manifest", "").rpartition(".")[2]
    if isinstance(book, dict) and str(book.get("path")).endswith(f".{suffix}"):
        return book.get("sha256")
    return None


def _judged_without_record(folder: RunReader, kind: str, source: Location) -> str | None:
    """The first release recorded no digests, but the rows tell of the manifest."""
    if kind != "manifest":
        return "may have" if any(is_newer(file, folder) for file in _files(kind, source)) else None
    if digest := book_digest(folder):
        return "has" if hashlib.sha256(source.read_bytes()).hexdigest() != digest else None
    if not any(is_newer(file, folder) for file in _files(kind, source)):
        return None
    settings = folder.info.get("settings", {})
    if settings.get("cast"):
        return "may have"
    manifest = open_manifest(source, columns=settings.get("columns"), encoding=settings.get("encoding"))
    with folder.rows() as rows:
        names = [name for name in manifest.schema.names if name in rows.schema_arrow.names]
        then = rows.read(names)
    now = pa.Table.from_batches(manifest.batches(), manifest.schema)
    added = set(now.column_names) - set(names)
    if len(now) != len(then) or added.intersection(COLUMNS):
        return "has"
    verb = None
    for name in names:
        cells = now[name]
        if name in _FILLED_IN_BY_A_RUN:
            # An empty cell was empty then too, if the run filled all such cells alike.
            filled = then[name].filter(cells.is_null()).drop_null().unique()
            verb = "may have" if len(filled) > (name != "spoken") else verb
            cells = pc.coalesce(cells, then[name])
        if not cells.equals(then[name]):
            return "has"
    return verb
