"""What the listener has done: flags, the takes that were heard, the place, and the changes to undo."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location

FOLDER = "studio"


class Note:
    """A JSON object in a file of its own. `value` is only ever replaced, so any thread may read it."""

    def __init__(self, file: Location) -> None:
        self._file, self._changing = file, threading.Lock()
        try:
            self.value: dict[str, Any] = dict(json.loads(file.read_bytes())) if file.exists() else {}
        except (ValueError, TypeError) as error:
            raise Refusal(f"{file} is damaged: {error}. Mend it, or move it away.") from error

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        with self._changing:
            yield (value := dict(self.value))
            if value != self.value:
                self._file.write_bytes(json.dumps(value, ensure_ascii=False).encode(), b"\n", durable=True)
                self.value = value


class Notes:
    def __init__(self, root: Location) -> None:
        folder = root / FOLDER
        self.flags = Note(folder / "flags.json")
        """By row id: the `note`, and the `text` that the row had."""
        self.heard = Note(folder / "heard.json")
        """The row hash of each take that was played to its end, by the take's name."""
        self.place = Note(folder / "place.json")
        self.history = Note(folder / "history.json")
        """The fields of each `Change`, by its number."""
        self.delivery = Note(folder / "delivery.json")
