"""Word and character error rates, as papers report them: edits, divided by the length of the text."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from pipeline.checks.tags import sound_tags
from pipeline.languages.word_times import LETTER_BY_LETTER

_WORD = re.compile(rf"[{LETTER_BY_LETTER}]|[^\s{LETTER_BY_LETTER}]+")


class Edits(NamedTuple):
    """Counts, so that those of a long row's pieces add up."""

    word_errors: int
    words: int
    character_errors: int
    characters: int

    def rates(self) -> dict[str, float | None]:
        if not self.words:
            return {"wer": None, "cer": None}
        return {"wer": self.word_errors / self.words, "cer": self.character_errors / self.characters}


NO_EDITS = Edits(0, 0, 0, 0)


def plain_words(text: str) -> list[str]:
    """In lower case, with no punctuation or sound tags. In a script without spaces each letter is a word."""
    return _WORD.findall(_plain(text))


def count_edits(text: str, transcript: str) -> Edits:
    said, heard = _plain(text), _plain(transcript)
    words = _WORD.findall(said)
    word_errors = Levenshtein.distance(words, _WORD.findall(heard))
    return Edits(word_errors, len(words), Levenshtein.distance(said, heard), len(said))


def _plain(text: str) -> str:
    text = re.sub("['’]", "", unicodedata.normalize("NFKC", sound_tags().sub(" ", text)).lower())
    return " ".join("".join(" " if unicodedata.category(c)[0] == "P" else c for c in text).split())
