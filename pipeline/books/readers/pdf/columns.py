"""Puts a page's lines in reading order."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from itertools import pairwise

from pipeline.books.cutting import speech_length
from pipeline.books.readers.pdf.lines import Line

_NARROWEST_COLUMN = 18
"""In characters. What is narrower is a table, and is read row by row."""


def in_order(lines: list[Line]) -> list[Line]:
    """Column by column, between the lines that cross them. Level pieces of a line are joined."""
    gutter = _gutter(lines)
    if gutter is None:
        return _one_column(lines)
    crossing = [line for line in lines if line.left < gutter < line.right]
    heights = sorted({line.y for line in crossing})
    bands: dict[tuple[int, int], list[Line]] = {}
    for line in lines:
        band = bisect(heights, line.y - line.size / 2)
        crosses = band < len(heights) and heights[band] < line.y + line.size / 2
        bands.setdefault((band, 2 if crosses else line.left >= gutter), []).append(line)
    return [
        line
        for (_, side), own in sorted(bands.items())
        for line in (_one_column if side == 2 else in_order)(own)
    ]


def _gutter(lines: list[Line]) -> float | None:
    """Just left of an edge at which many lines start, with long lines on each side and few across it."""
    wide = [line for line in lines if speech_length(line.text) >= _NARROWEST_COLUMN]
    best, fewest = None, len(wide) * 0.6
    for edge, count in Counter(round(line.left) for line in wide).most_common(6):
        gutter = edge - 2.0
        left, right = (
            [line for line in wide if line.right <= gutter],
            [line for line in wide if line.left >= gutter],
        )
        crossing = len(wide) - len(left) - len(right)
        beside = sum(any(abs(one.y - two.y) < one.size for one in left) for two in right[:100])
        if count >= 2 and beside >= 2 and crossing < fewest:
            best, fewest = gutter, crossing
    return best


def _one_column(pieces: list[Line]) -> list[Line]:
    # A last column may be too short to show a gutter. Then the order of drawing is the best guide.
    if not any(two.y < one.y - 2 * one.size and two.left > one.right for one, two in pairwise(pieces)):
        pieces = sorted(pieces, key=lambda piece: piece.y)
    rows: list[list[Line]] = []
    for piece in pieces:
        if rows and rows[-1][0].is_level_with(piece):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    for row in rows:
        row.sort(key=lambda piece: piece.left)
        for piece in row[1:]:
            row[0].append(piece, " " * (piece.left - row[0].right > 0.15 * piece.size))
    return [row[0] for row in rows]
