"""What an export must remember about every item, kept on disk so that memory stays flat."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator


class Scratch:
    def __init__(self) -> None:
        # An empty name is a temporary file, which SQLite removes by itself.
        self._database = sqlite3.connect("")
        self._database.executescript(
            "CREATE TABLE notes (topic, name, value, PRIMARY KEY (topic, name)) WITHOUT ROWID;"
            "CREATE TABLE lines (file, line);"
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

    def by_file(self, lines: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
        """Sorted by file, and within a file as they came."""
        self._database.executemany("INSERT INTO lines VALUES (?, ?)", lines)
        return self._database.execute("SELECT file, line FROM lines ORDER BY file, rowid")
