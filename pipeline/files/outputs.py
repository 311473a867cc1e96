"""Quire replaces only what it made and nobody has changed since.

An output's SHA-256 is noted in a hidden folder beside it, so the note goes along when the folder is copied.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import logging
import posixpath
from collections.abc import Iterator

from pipeline.errors import Refusal
from pipeline.files.location import COPY_BYTES, Location, explain

log = logging.getLogger(__name__)

FOLDER = ".quire"
KEEP_IT = "Choose another name, or move the file away."
_UNFINISHED = "unfinished"


def digest_of(file: Location) -> str:
    digest = hashlib.sha256()
    with file.open() as stream:
        while data := stream.read(COPY_BYTES):
            digest.update(data)
    return digest.hexdigest()


class Output:
    """`looks_ours` says that a file with no note may be Quire's all the same: the first release kept none."""

    def __init__(self, file: Location, *, looks_ours: bool = False) -> None:
        self.file, self._looks_ours = file, looks_ours
        self._note = file.parent / FOLDER / f"{_short(file.name)}.sha256"

    def check(self) -> bool:
        """Refuses a file that is somebody's work. Tells whether there is one that might be."""
        try:
            found = self.file.info()
            if not (found.is_file and found.size):
                return False
            noted = self._noted()
            if noted and digest_of(self.file) in noted:
                return False
        except OSError as error:
            raise Refusal(explain(self.file, error)) from error
        if _UNFINISHED in noted or (self._looks_ours and not noted):
            return True
        why = "has been changed since Quire made it" if noted else "Quire did not make"
        raise Refusal(f"This would overwrite {self.file}, which {why}. {KEEP_IT}")

    def is_untouched(self) -> bool:
        """Whether to replace it would lose nothing of anybody's."""
        try:
            return not self.check()
        except Refusal:
            return False

    @contextlib.contextmanager
    def replacing(self) -> Iterator[None]:
        """Write the file in the block. A copy is kept of one that might be somebody's work."""
        copy = self._keep_copy() if self.check() else None
        noted = self._noted()
        self._write_note(*noted, _UNFINISHED)
        is_written = False
        try:
            yield
            is_written = True
        finally:
            now = [digest_of(self.file)] if self.file.info().is_file else []
            if copy and [digest_of(copy)] == now:
                copy.delete()
                now = now if is_written else noted
            elif copy:
                self._tell_of(copy)
            self._write_note(*now)

    def remove(self) -> None:
        if self.check():
            self._tell_of(self._keep_copy())
        self.file.delete()
        self._note.delete()

    def _noted(self) -> list[str]:
        return self._note.read_bytes().decode(errors="replace").split() if self._note.exists() else []

    def _write_note(self, *words: str) -> None:
        if words:
            self._note.write_bytes(" ".join(dict.fromkeys(words)).encode(), b"\n")
        else:
            self._note.delete()

    def _keep_copy(self) -> Location:
        copy = next(
            copy for copy in copy_names(self._note.parent / _short(self.file.name)) if not copy.exists()
        )
        with self.file.open() as source, copy.writing() as sink:
            sink.upload(source)
        return copy

    def _tell_of(self, copy: Location) -> None:
        log.warning("Quire has no record of making %s, so the old file is kept as %s.", self.file.name, copy)


def copy_names(file: Location) -> Iterator[Location]:
    """`novel.old-1.csv`, `novel.old-2.csv` and so on."""
    stem, suffix = posixpath.splitext(file.name)
    return (file.parent / f"{stem}.old-{number}{suffix}" for number in itertools.count(1))


def _short(name: str) -> str:
    """Leaves room for an ending within a file system's 255 bytes."""
    data = name.encode(errors="surrogateescape")
    return name if len(data) < 200 else hashlib.sha256(data).hexdigest() + posixpath.splitext(name)[1]
