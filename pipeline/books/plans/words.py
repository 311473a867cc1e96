"""Merges two people's changes to one sentence."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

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


def correct_parts(base: str, parts: list[str], theirs: str) -> list[str] | None:
    """Cuts `theirs` as `base` was cut into `parts`. None if a change spans a cut, or empties a part."""
    tokens = _TOKEN.findall(base)
    letters = list(accumulate((len(token.strip()) for token in tokens), initial=0))
    ends = list(accumulate(len("".join(part.split())) for part in parts[:-1]))
    if not set(ends) <= set(letters):
        return None
    cuts = [letters.index(end) for end in ends]
    changes = _changes(tokens, theirs)
    tokens.append("")
    for start, end, words in reversed(changes):
        if any(start < cut < end for cut in cuts):
            return None
        if start < end:
            tokens[start:end] = [words] + [""] * (end - start - 1)
        elif start and not words[0].isspace():
            tokens[start - 1] += words
        else:
            tokens[start] = words + tokens[start]
    corrected = ["".join(tokens[a:b]).strip() for a, b in pairwise([0, *cuts, len(tokens)])]
    return corrected if all(any(map(str.isalnum, part)) for part in corrected) else None


def _changes(base: list[str], text: str) -> list[tuple[int, int, str]]:
    tokens = _TOKEN.findall(text)
    steps = SequenceMatcher(str.isspace, base, tokens, autojunk=False).get_opcodes()
    return [(start, end, "".join(tokens[a:b])) for tag, start, end, a, b in steps if tag != "equal"]
