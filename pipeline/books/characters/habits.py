"""Learns from a book's surer lines how each character talks, and what the narration calls them."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict

from pipeline.books.characters.clues import Clues
from pipeline.books.characters.records import STRANGERS, Character
from pipeline.books.characters.weighing import Chances, Shares

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_SURE = 0.85
_DOUBT = 4
"""So many uses of a word are needed before they count as much as the speakers' shares of all words."""
_TRUST = 0.35
"""Words are not independent clues, so each counts for less than a whole one."""
_MOST = math.log(15)


def odds(clues: list[Clues], found: list[Chances]) -> list[Shares]:
    """For each quotation, how well its words fit each likely speaker, judged by the other quotations."""
    marks = [_marks(one) for one in clues]
    speakers = [
        next((who for who, share in one.speaker.items() if share > _SURE and who not in STRANGERS), None)
        for one in found
    ]
    users: dict[str, Counter[Character]] = defaultdict(Counter)
    sizes = Counter[Character]()
    for own, speaker in zip(marks, speakers, strict=True):
        if speaker:
            sizes[speaker] += len(own)
            for mark in own:
                users[mark][speaker] += 1
    totals, whole = {mark: counts.total() for mark, counts in users.items()}, sizes.total()
    fits: list[Shares] = []
    for one, own, speaker, chances in zip(clues, marks, speakers, found, strict=True):
        fits.append({})
        for person in () if one.named else chances.speaker.keys() & sizes.keys():
            score, share = 0.0, (sizes[person] + 1) / (whole + 1)
            for mark in own:
                if mark in totals:
                    expected = share * (totals[mark] - bool(speaker))
                    uses = users[mark][person] - (person is speaker)
                    weight, doubt = (1.0, 0.7) if mark[0] == "@" else (_TRUST, _DOUBT * 0.5)
                    score += weight * math.log((uses + doubt) / (expected + doubt))
            fits[-1][person] = math.exp(max(-_MOST, min(_MOST, score)))
    return fits


def _marks(clues: Clues) -> list[str]:
    """Forms of address and descriptions start with `@`."""
    phrase = [clues.tag.phrase] if clues.tag and clues.tag.phrase else []
    telling = [f"@{mark}" for mark in (*clues.addresses, *clues.hearers, *phrase)]
    return sorted({*_WORD.findall(clues.text.lower()), *telling})
