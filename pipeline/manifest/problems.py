"""What is wrong with a row, and where."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from pipeline.errors import Refusal


@dataclass(frozen=True)
class Problem:
    file: str
    row: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}: {self.message}"


Report = Callable[[Problem], None]


def refuse(problem: Problem) -> None:
    raise Refusal(str(problem))


def quote(value: object, limit: int = 60) -> str:
    """A user's value, made short and free of control characters for a message."""
    if isinstance(value, str | bytes) and len(value) > limit:
        return f"{value[:limit]!r}…"
    return repr(value)
