"""Rows that a person has cut into several, as for two voices."""

from __future__ import annotations

from pipeline.books.plans.sheet import Sheet
from pipeline.books.revision import Cells


def find_splits(sheet: Sheet, origins: list[str | None], planned: dict[str, Cells]) -> dict[str, range]:
    """For each such row, the positions of its parts in the plan: itself, and added rows beside it."""
    texts = [_letters(row.get("text")) for row in sheet.rows]
    is_part = [id is None and text for id, text in zip(origins, texts, strict=True)]
    splits = {}
    for at, id in enumerate(origins):
        if id is None or not texts[at] or texts[at] == (whole := _letters(planned[id]["text"])):
            continue
        start, end, found = at, at + 1, texts[at]
        while start and is_part[start - 1] and texts[start - 1] + found in whole:
            start, found = start - 1, texts[start - 1] + found
        while end < len(texts) and is_part[end] and found + texts[end] in whole:
            end, found = end + 1, found + texts[end]
        if found == whole:
            splits[id] = range(start, end)
    return splits


def _letters(text: str | None) -> str:
    return "".join((text or "").split())
