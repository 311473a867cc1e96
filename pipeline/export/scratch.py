"""What an export must remember about every item, kept on disk so that memory stays flat."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any


class Scratch:
    def __init__(self) -> None:
        # An empty name is a temporary file, which SQLite removes by itself.
        self._database = sqlite3.connect("")
        self._database.executescript(
            "CREATE TABLE notes (topic, name, value, PRIMARY KEY (topic, name)) WITHOUT ROWID;"
            "CREATE TABLE lines (file, line);"
            "CREATE TABLE held (topic, place, value);"
        )

    def close(self) -> None:
        self._database.close()

    def note(self, topic: str, name: str | bytes, value: str = "") -> bool:
        """Whether the name is new. If not, its first value stays."""
        return bool(
            self._database.execute(
                "INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", (topic, name, value)
            ).rowcount
        )

    def recall(self, topic: str, name: str | bytes) -> str | None:
        found = self._database.execute("SELECT value FROM notes WHERE topic = ? AND name = ?", (topic, name))
        return next((value for (value,) in found), None)

    def first(self, topic: str, name: str, value: str) -> str:
        """The value that was first noted for the name, which may be this one."""
        return value if self.note(topic, name, value) else self.recall(topic, name) or ""

    def forget(self, topic: str) -> None:
        self._database.execute("DELETE FROM notes WHERE topic = ?", (topic,))

    def hold(self, topic: str, place: float, value: object) -> None:
        self._database.execute("INSERT INTO held VALUES (?, ?, ?)", (topic, place, pickle.dumps(value)))

    def in_order(self, topic: str) -> Iterator[Any]:
        """Gives back what is held, by place, and within a place as it came."""
        found = self._database.execute(
            "SELECT value FROM held WHERE topic = ? ORDER BY place, rowid", (topic,)
        )
        yield from (pickle.loads(value) for (value,) in found)
        self._database.execute("DELETE FROM held WHERE topic = ?", (topic,))

    def by_file(self, lines: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        """Sorted by file, and within a file as they came."""
        self._database.executemany("INSERT INTO lines VALUES (?, ?)", lines)
        return self._database.execute("SELECT file, line FROM lines ORDER BY file, rowid")
