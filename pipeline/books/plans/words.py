"""Merges two people's changes to one sentence."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import pairwise

from pipeline.books.cutting import UNSPACED

_TOKEN = re.compile(rf"[^\W{UNSPACED}]+|.", re.DOTALL)


def merge_words(base: str, ours: str, theirs: str) -> str | None:
    """None if both changed the same words, or words that touch, in different ways."""
    tokens = _TOKEN.findall(base)
    changes = sorted({*_changes(tokens, ours), *_changes(tokens, theirs)})
    if any(one[1] >= two[0] for one, two in pairwise(changes)):
        return None
    for start, end, words in reversed(changes):
        tokens[start:end] = [words]
    return "".join(tokens)


def _changes(base: list[str], text: str) -> list[tuple[int, int, str]]:
    tokens = _TOKEN.findall(text)
    steps = SequenceMatcher(str.isspace, base, tokens, autojunk=False).get_opcodes()
    return [(start, end, "".join(tokens[a:b])) for tag, start, end, a, b in steps if tag != "equal"]
