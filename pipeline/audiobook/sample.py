"""The excerpt that a shop plays to its customers, and what else it asks for beside the chapters."""

from __future__ import annotations

from collections.abc import Sequence

from pipeline.audiobook.book import BookRow, Chapter
from pipeline.errors import Refusal
from pipeline.manifest.row import CREDITS

SAMPLE_TITLE = "Retail sample"
_ENOUGH_S = 180
_MOST_S = 290
"""With the room at its head and tail, under the shops' five minutes."""


def sample_of(chapters: Sequence[Chapter], first_id: str | None, tempo: float) -> Chapter:
    """From that row, or the first after the front matter, to the longest pause after three minutes."""
    story = [chapter for chapter in chapters if chapter.spoken and not chapter.credits]
    if first_id is None:
        story = [chapter for chapter in story if chapter.number != 0] or story
    rows = [row for chapter in story for row in chapter.spoken]
    start = next((at for at, row in enumerate(rows) if first_id in (None, row.id)), None)
    if start is None:
        which = f"the id {first_id!r}" if first_id else "any of the story"
        raise Refusal(f"The sample cannot be made: no row that is heard in the book has {which}.")
    taken: list[BookRow] = []
    seconds, endings = 0.0, []
    for row in rows[start:]:
        if (seconds := seconds + (row.seconds + row.pause) / tempo) > _MOST_S:
            break
        taken.append(row)
        if seconds >= _ENOUGH_S and row.kind != "heading":
            endings.append((row.pause, -len(taken)))
    if not taken:
        raise Refusal(
            f"The row {rows[start].id!r} is too long for a sample. Choose another with --sample-from."
        )
    return Chapter(title=SAMPLE_TITLE, rows=taken[: -max(endings)[1]] if endings else taken)


def missing_for_shops(chapters: Sequence[Chapter], *, has_sample: bool) -> list[str]:
    heard = {chapter.credits for chapter in chapters if chapter.spoken}
    sentences = []
    if absent := [kind for kind in CREDITS if kind not in heard]:
        sentences.append(f"Shops require {' and '.join(absent)}. Plan or run the book with --credits.")
    if not has_sample:
        sentences.append("Shops require a retail sample. Add --sample.")
    return sentences
