"""Builds the book, as `pipeline audiobook` does, into the run folder's `delivery/`."""

from __future__ import annotations

import io
import posixpath
import time
import zipfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.audiobook import AudiobookSettings
from pipeline.audiobook.book import one_line
from pipeline.audiobook.build import Audiobook, build
from pipeline.audiobook.mp3 import safe_title
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.location import COPY_BYTES
from pipeline.manifest.row import CREDITS
from pipeline.studio.desk import Desk

FOLDER = "delivery"
_FORMATS = ("m4b", "retail", "mp3", "flac", "wav", "epub")
_OPTIONS = ("tempo", "chapters", "sample", "title", "author", "narrator", "allow_gaps")


def deliver(desk: Desk, format: str, options: dict[str, Any]) -> dict[str, Any]:
    if format not in _FORMATS or options.keys() - set(_OPTIONS):
        raise Refusal(f"The formats are {', '.join(_FORMATS)}, and the options {', '.join(_OPTIONS)}.")
    index = desk.index(fresh=True)
    name = safe_title(f"{index.title} {options.get('chapters') or ''}") or "book"
    path = f"{FOLDER}/{name}.{format}" if format in ("m4b", "epub") else f"{FOLDER}/{name} ({format})"
    kind: dict[str, Any] = {"retail": True} if format == "retail" else {"format": format}
    settings = AudiobookSettings(out=(desk.root / path).url, **kind, **options)

    def progress(share: float) -> None:
        if not desk.report("Building the book" if share < 1 else "Packing the book", share):
            raise Refusal("Stopped. The chapters that were finished will not be mastered again.")

    book = build(desk.folder, settings, progress=progress)
    files = [f"{path}/{place.file}" for place in book.files] if settings.is_folder else [path]
    with desk.notes.delivery.changing() as delivery:
        delivery.update(_described(book), format=format, options=options, path=path, files=files)
        delivery.update(sound=index.sound_digest)
    return {"message": "The book is built." if book.passed else "The book is built, but misses a limit."}


def _described(book: Audiobook) -> dict[str, Any]:
    limits = []
    for checks in zip(*(place.track.checks for place in book.files), strict=True):
        values, limit = [check.value for check in checks], checks[0].limit
        failed = [
            one_line(p.track.chapter.title) for p, c in zip(book.files, checks, strict=True) if not c.passed
        ]
        limits.append(
            {
                "name": limit.name,
                "unit": limit.unit,
                "limit": str(limit),
                "low": min(values),
                "high": max(values),
                "failed": failed,
            }
        )
    return {
        "time": time.time(),
        "seconds": sum(place.end - place.start for place in book.placed),
        "chapters": len(book.placed),
        "limits": limits,
        "gaps": len(book.gaps),
        "remarks": list(book.mismatches),
    }


def status(desk: Desk) -> dict[str, Any]:
    index, built = desk.index(), desk.notes.delivery.value
    kinds = (
        pc.unique(table["kind"].cast(pa.string()).filter(table["skip"].is_null()))
        for _, table in index.scan(["kind", "skip"])
    )
    has_credits = {kind for found in kinds for kind in found.to_pylist()} >= set(CREDITS)
    if not (built and all((desk.root / file).exists() for file in built["files"])):
        return {"has_credits": has_credits, "built": None}
    name = posixpath.basename(built["path"]) + ".zip" * (built["files"] != [built["path"]])
    about = {
        "name": name,
        "size": sum((desk.root / file).info().size for file in built["files"]),  # A tagger may change it.
        "place": (desk.root / built["path"]).url,
        "is_stale": built["sound"] != index.sound_digest,
    }
    return {"has_credits": has_credits, "built": built | about}


def download(desk: Desk) -> Iterator[bytes]:
    """The one file, or a folder's files as a ZIP that is made as it is sent."""
    built = desk.notes.delivery.value
    if built["files"] == [built["path"]]:
        yield from _blocks(desk.root / built["path"])
        return
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path in built["files"]:
            member = zipfile.ZipInfo(posixpath.basename(path), time.localtime(built["time"])[:6])
            member.file_size = (desk.root / path).info().size
            with archive.open(member, "w") as sink:
                for block in _blocks(desk.root / path):
                    sink.write(block)
                    yield pipe.drain()
    yield pipe.drain()


def _blocks(file: Location) -> Iterator[bytes]:
    with file.open() as stream:
        while block := stream.read(COPY_BYTES):
            yield block


class _Pipe(io.RawIOBase):
    """It cannot seek, so the archive does not go back to its headers."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data
