"""The columns that say who speaks a row, and in which conversation."""

from __future__ import annotations

from collections.abc import Collection

SPEAKER, CONVERSATION, TURN = "speaker", "conversation", "turn"


def has_conversations(columns: Collection[str]) -> bool:
    return SPEAKER in columns and CONVERSATION in columns


def label(cell: object) -> str:
    """A speaker's or a conversation's name, from a cell of any type. Empty if there is none."""
    if isinstance(cell, float):  # pandas makes these of whole numbers, and NaN of a gap.
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()
