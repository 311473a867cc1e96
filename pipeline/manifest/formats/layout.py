"""Works out, from its first lines, how a delimited file is laid out."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pipeline.errors import Refusal
from pipeline.manifest.formats.textfile import TextFile
from pipeline.manifest.schema import header_key

_HEAD_LINES = 100
_SEPARATORS = "\t,;|"
NO_SEPARATOR = "\0"
_AUDIO_FILE = re.compile(r".+\.(wav|flac|mp3|ogg|opus|m4a)\s*", re.IGNORECASE)
_SEED_TTS = ("id", "ref_text", "ref_audio", "text", "target_audio")
_SEED_TTS_WITHOUT_TRANSCRIPT = ("id", "text", "ref_audio")
_LJSPEECH = ("id", "text", "spoken")


@dataclass(frozen=True, kw_only=True)
class Layout:
    names: tuple[str, ...]
    separator: str
    first_line: int
    """How many lines come before the data."""
    quoted: bool = True
    """Whether quotation marks enclose cells, or are just text."""
    padded: bool = False
    """Whether a space follows each separator."""
    listed: bool = False
    """Whether the names are those of a Seed-TTS or LJSpeech list, which has no header."""


def find_layout(file: TextFile, known: Collection[str]) -> Layout:
    """The header is the line with the most names in `known`; a list of `|` needs none."""
    head = list(itertools.islice(file.lines(), _HEAD_LINES))
    candidates = list(_candidates(head))
    if not candidates:
        raise Refusal(f"{file.name} is empty.")

    def score(layout: Layout) -> tuple[int, int, bool]:
        matches = len({header_key(name) for name in layout.names}.intersection(known))
        return matches, -layout.first_line, layout.separator != NO_SEPARATOR

    best, listed = max(candidates, key=score), _pipe_list(head)
    # A sentence in a list may hold a column's name by chance, as in "with care, speed, and skill".
    by_chance = listed and (
        best.separator != "|" or (score(best)[0] == 1 and best.first_line > listed.first_line + 1)
    )
    if score(best)[0] and not (by_chance and "|" in head[best.first_line - 1]):
        return best
    # With no known name, the widest line is the likeliest header: the refusal will list its names.
    return listed or max(candidates, key=lambda layout: (len(layout.names), -layout.first_line))


def _candidates(head: list[str]) -> Iterator[Layout]:
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE) if head else None
    for number, line in enumerate(head, 1):
        if not line.strip():
            continue
        present = [mark for mark in (declared[1] if declared else _SEPARATORS) if mark in line]
        for separator in present or NO_SEPARATOR:
            with contextlib.suppress(csv.Error):
                cells = next(csv.reader([line.lstrip("#")], delimiter=separator, skipinitialspace=True))
                names = tuple(cell.strip() for cell in cells)
                yield Layout(
                    names=names, separator=separator, first_line=number, padded=f"{separator} " in line
                )


def _pipe_list(head: list[str]) -> Layout | None:
    records = [line.rstrip("\r\n").split("|") for line in head if line.strip()]
    if 2 * sum(len(cells) > 1 for cells in records) <= len(records):
        return None
    cloning = [cells for cells in records if len(cells) > 2 and _AUDIO_FILE.fullmatch(cells[2])]
    names: tuple[str, ...] = _LJSPEECH
    if cloning:
        names = _SEED_TTS if any("".join(cells[3:]) for cells in cloning) else _SEED_TTS_WITHOUT_TRANSCRIPT
    first = next(number for number, line in enumerate(head) if "|" in line)
    return Layout(names=names, separator="|", first_line=first, quoted=False, listed=True)
