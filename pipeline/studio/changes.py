"""A change swaps one value for another, in a file or in the ledger. To undo it is to swap them back."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import Refusal
from pipeline.studio.desk import Desk
from pipeline.studio.speaking import catch_up, changed_since, take_up


@dataclass(frozen=True, kw_only=True)
class Change:
    kind: str
    key: Any
    old: Any
    new: Any
    label: str
    line: str | None = None
    """The id of the row that it is about."""
    time: float = field(default_factory=time.time)

    def reversed(self) -> Change:
        return dataclasses.replace(self, old=self.new, new=self.old)


Swap = Callable[[Desk, Change], None]
"""Writes `new`. It refuses, and writes nothing, unless it finds `old` there."""


def expect(found: Any, change: Change, what: str) -> None:
    if found != change.old:
        raise Refusal(f"{what} has been changed in the meantime, and was left as it is now.")


def record(desk: Desk, change: Change, number: int | None = None) -> dict[str, Any]:
    """Adds it to the history, or marks that number as undone or redone. Gives the page's answer."""
    with desk.notes.history.changing() as history:
        if number is None:
            number, fields = max(map(int, history), default=0) + 1, dataclasses.asdict(change)
        else:
            fields = history[str(number)] | {"undone": not history[str(number)].get("undone")}
        history[str(number)] = fields
    desk.version += 1
    if fields.get("undone"):
        return {"message": f"Undid: {change.label}.", "undone": number}
    return {"message": f"{change.label}.", "change": number}


def perform(desk: Desk, swap: Swap, change: Change, number: int | None = None) -> dict[str, Any]:
    """Edits a source, and remakes the rows that change. An edit that a run would refuse is taken back.

    With its `number`, the change is one that is being undone or redone.
    """
    before, answer = catch_up(desk), dict[str, Any]()
    swap(desk, change)
    try:
        outcome = take_up(
            desk, changed_since(before, change.line), lambda: answer.update(record(desk, change, number))
        )
    except Exception:
        if not answer:
            swap(desk, change.reversed())
        raise
    return answer | {"message": f"{answer['message']} {outcome}".strip()}
