"""A large file that is written bit by bit, and gets its name at the end."""

from __future__ import annotations

import os
import tempfile
from typing import IO

from pipeline.files.location import Location, locate
from pipeline.files.object_store import bucket_of

_BUFFER_BYTES = 1 << 16


def draft_folder(folder: Location) -> Location:
    """Where the drafts of this folder's files take up room."""
    return folder if folder.is_local else locate(tempfile.gettempdir())


class DraftFile:
    """On a disk it is hidden, as `.NAME.tmp`. For a bucket it has no name, so a kill leaves nothing."""

    def __init__(self, place: Location) -> None:
        self._folder, self._hidden = place.parent, place.parent / f".{place.name}.tmp"
        self.file: IO[bytes]
        if place.is_local:
            os.makedirs(self._folder.path, exist_ok=True)
            self.file = open(self._hidden.path, "wb", _BUFFER_BYTES)  # noqa: SIM115 (open until `publish`)
        else:
            self.file = tempfile.TemporaryFile(buffering=_BUFFER_BYTES)  # noqa: SIM115

    def publish(self, name: str) -> None:
        target = self._folder / name
        if target.is_local:
            self.file.close()
            os.replace(self._hidden.path, target.path)
        else:
            bucket_of(target.scheme, target.path).upload_whole(target.path, self.file)
            self.file.close()
