"""Gathers a page's glyphs into lines, with their places and sizes."""

from __future__ import annotations

import ctypes
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.books.book import Skip
from pipeline.books.cutting import UNSPACED

# PDFium gives the code 2 for a hyphen that ends a line. Digits stand apart, since they may be raised.
_TOKEN = re.compile(
    rf"[0-9]+|[*†‡]+|[{UNSPACED}\u3001-\u303f]|[^\s0-9*†‡\x02{UNSPACED}\u3001-\u303f]+\x02?|\x02"
)
_TAKES_A_POWER = re.compile(r"(?:[0-9]|\b(?:[a-z]|[ckm]m|ft))$")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LETTERS = str.maketrans(
    {"\x02": "-", "‐": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": "\ufffd"}
)
_BOLD = re.compile(rb"(?i:bold|black)|-Medi|BX[0-9]")
_GUTTER = 0.8
"""A wider gap, in font sizes, may lie between two columns."""


@dataclass(slots=True, eq=False)
class Line:
    """`left` and `right` run along the writing, and `y`, the baseline, grows from each line to the next."""

    text: str
    left: float
    right: float
    y: float
    size: float
    first_word: float = 0
    """Its width."""
    bold: bool = False
    page: int = 0
    marks: list[tuple[int, int]] = field(default_factory=list)
    """The spans of raised note marks."""
    skip: Skip | None = None

    def is_level_with(self, other: Line) -> bool:
        return abs(self.y - other.y) < 0.55 * max(self.size, other.size)

    def append(self, other: Line, gap: str) -> None:
        shift = len(self.text) + len(gap)
        if _is_raised(other, self) and other.text.isdecimal() and _TAKES_A_POWER.search(self.text[-4:] + gap):
            other.text = other.text.translate(_RAISED)
        elif _is_raised(other, self):
            self.marks.append((shift, shift + len(other.text)))
        elif _is_raised(self, other):
            self.marks, self.y, self.size = [(0, len(self.text))], other.y, other.size
        elif len(other.text) > len(self.text):
            self.size = other.size
        self.marks += [(start + shift, end + shift) for start, end in other.marks]
        self.text += gap + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.bold &= other.bold


def read_lines(page: pdfium.PdfTextPage, number: int) -> list[Line]:
    """In the order in which they are drawn. A line ends at any wide gap."""
    glyphs = _Glyphs(page)
    lines: list[Line] = []
    end = 0
    for token in _TOKEN.finditer(glyphs.text):
        word, line = glyphs.word(token), lines[-1] if lines else None
        gap, end = " " * (" " in glyphs.text[end : token.start()]), token.end()
        apart = max(word.left - line.right, line.left - word.right) / word.size if line else math.inf
        if line and apart < _GUTTER * 2 and _is_drop_capital(line, word):
            line.y, line.size, line.bold = word.y, word.size, False
            line.append(word, " " * (line.text[-1] in "AIO" and apart > 0.4))
        elif line and apart < _GUTTER and line.is_level_with(word):
            word.bold = line.bold and glyphs.is_bold(token.start())
            line.append(word, gap or " " * (apart > 0.15 and token[0].isascii()))
            if " " not in line.text and line.text.isascii():
                line.first_word = line.right - line.left
        else:
            word.page, word.bold = number, glyphs.is_bold(token.start())
            lines.append(word)
    for line in lines:
        line.text = line.text.translate(_LETTERS)
        if glyphs.direction and line.text.isdecimal():
            line.skip = Skip.PAGE_NUMBER  # It lies across the writing, so no edge of that would find it.
    return lines


def _is_raised(mark: Line, text: Line) -> bool:
    is_label = len(mark.text) <= 3 and (mark.text.isdecimal() or mark.text[0] in "*†‡")
    return is_label and mark.size < 0.9 * text.size and mark.y < text.y - 0.15 * text.size


def _is_drop_capital(line: Line, word: Line) -> bool:
    is_capital = len(line.text) <= 2 and line.text[-1].isupper()
    return is_capital and line.size > 1.7 * word.size and -1 < line.y - word.y < line.size


class _Glyphs:
    def __init__(self, page: pdfium.PdfTextPage) -> None:
        self._page = page.raw
        codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(page.count_chars()))
        self.text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._x, self._y, self._font = ctypes.c_double(), ctypes.c_double(), ctypes.create_string_buffer(256)
        places = [self._origin(match.start()) for match in re.finditer(r"\S", self.text[:300])]
        moves = Counter(
            (1 if y2 > y1 else -1) if abs(y2 - y1) > abs(x2 - x1) else 0
            for (x1, y1), (x2, y2) in pairwise(places)
        )
        self.direction = max((0, -1, 1), key=lambda move: moves[move])
        """0 across the page, -1 down it, as in Japanese, and 1 up it."""

    def word(self, token: re.Match[str]) -> Line:
        first = token.start()
        x, y = self._origin(first)
        edges = self._edges(first) + self._edges(token.end() - 1)
        raw.FPDFText_GetMatrix(self._page, first, self._matrix)
        size = raw.FPDFText_GetFontSize(self._page, first) * math.hypot(self._matrix.c, self._matrix.d)
        text = (
            token[0]
            if token[0].isascii()
            else token[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
        left, right = min(edges), max(edges)
        return Line(
            text, left, right, x * self.direction if self.direction else -y, max(abs(size), 1), right - left
        )

    def is_bold(self, index: int) -> bool:
        raw.FPDFText_GetFontInfo(self._page, index, self._font, len(self._font), None)
        return _BOLD.search(self._font.value) is not None

    def _origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._page, index, self._x, self._y)
        return self._x.value, self._y.value

    def _edges(self, index: int) -> tuple[float, float]:
        box, way = self._box, self.direction
        raw.FPDFText_GetLooseCharBox(self._page, index, box)
        return (box.top * way, box.bottom * way) if way else (box.left, box.right)
