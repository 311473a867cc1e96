"""Tidies text for the prompt, and cuts a long one where the makers' package does.

The cutter of `pipeline.books` picks other borders, and cannot change: they decide the rows of stored plans.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_HAN = "[\u4e00-\u9fff]"
_SPACE_BESIDE_HAN = re.compile(rf"(?<={_HAN})\s+|\s+(?={_HAN})")
_FINAL_MARKS = frozenset(".,;:!?…)]}\"'“”‘’。，、；：！？）】")

_CLOSERS = "\"'”’）)\\]》>」』】»"
# A Latin mark ends a clause only before a space or a Chinese character, so 3.50 and 10:30 stay whole.
_CLAUSE_END = re.compile(
    rf"[。，；：！？।؟،][。，；：！？.!?{_CLOSERS}]*|[.,;:!?][.,;:!?{_CLOSERS}]*(?=\s|{_HAN})"
)
_SENTENCE_END = re.compile(rf"[.!?。！？।؟][{_CLOSERS}]*$")
# A title, a capitalised word with no vowel (Mr, Sgt), or a lone letter (an initial; the end of e.g.).
_ABBREVIATION = re.compile(
    r"\b(?:Prof|Rev|Hon|Gov|Capt|Gen|Sen|Col|Maj|No|vs|[A-Z][b-df-hj-np-tv-xz]{1,3}|[A-HJ-Za-z])\.$"
)
_SHORTEST_PIECE = 3


def has_chinese(text: str) -> bool:
    return re.search(_HAN, text) is not None


def tidy(text: str) -> str:
    """One line, with the brackets and spacing of the training texts."""
    text = re.sub(r"[ \t\r\n]+", " ", text.strip()).replace("（", "(").replace("）", ")")
    return _SPACE_BESIDE_HAN.sub("", text)


def with_final_mark(transcript: str) -> str:
    """Without a final mark, the model runs the clip's last word into the text's first."""
    transcript = transcript.strip()
    if transcript[-1] in _FINAL_MARKS:
        return transcript
    return transcript + ("。" if has_chinese(transcript) else ".")


def split_evenly(text: str, limit: int) -> list[str]:
    """Runs of whole clauses of about `limit` characters at most."""
    pieces = [""]
    for clause in _clauses(text, limit):
        if len(pieces[-1]) + len(clause) > limit:
            pieces.append("")
        pieces[-1] += clause
    return _without_scraps(pieces, _SHORTEST_PIECE)


def split_sentences(text: str, shortest: int, limit: int) -> list[str]:
    """Sentences, with those under `shortest` characters joined and those over `limit` cut."""
    pieces = [""]
    for clause in _clauses(text, limit):
        if _SENTENCE_END.search(pieces[-1]) or len(pieces[-1]) + len(clause) > limit:
            pieces.append("")
        pieces[-1] += clause
    return _without_scraps(pieces, shortest)


def _clauses(text: str, limit: int) -> Iterator[str]:
    start = 0
    for mark in _CLAUSE_END.finditer(text):
        if not _ABBREVIATION.search(text, max(start, mark.end() - 6), mark.end()):
            yield from _within(text[start : mark.end()], limit)
            start = mark.end()
    yield from _within(text[start:], limit)


def _within(clause: str, limit: int) -> Iterator[str]:
    """Cuts between words only what is more than twice too long: a cut inside a clause is heard."""
    while len(clause) > 2 * limit:
        space = clause.rfind(" ", limit // 2 + 1, limit + 1)
        cut = space if space > 0 else limit
        yield clause[:cut]
        clause = clause[cut:]
    if clause:
        yield clause


def _without_scraps(pieces: Iterable[str], shortest: int) -> list[str]:
    kept: list[str] = []
    for piece in pieces:
        if kept and min(len(piece.strip()), len(kept[-1].strip())) < shortest:
            kept[-1] += piece
        else:
            kept.append(piece)
    return [piece.strip() for piece in kept]
