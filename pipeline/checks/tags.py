"""What a text may hold for the model that no transcript will: `[laughter]`, or a pronunciation."""

from __future__ import annotations

import functools
import re

from engine.catalog.registry import families

_PHONEMES = r"\[(?=[A-Z ]+[012])[A-Z]{1,2}[012]?(?: [A-Z]{1,2}[012]?)*\]"
_PINYIN = r"(?<![A-Za-z])[B-DF-HJ-NP-TW-Z]{0,2}[AEIOUV]{1,3}(?:NG?|R)?[1-5](?![0-9a-z])"
_HAN = re.compile("[\u4e00-\u9fff]")


@functools.cache
def sound_tags() -> re.Pattern[str]:
    """Of every family. A model that does not know one reads it as a word, which passes too."""
    return re.compile("|".join(re.escape(tag) for family in families().values() for tag in family.tags))


def pronunciations(text: str) -> list[tuple[range, int]]:
    """The places of `[B EY1 S]` and, in Chinese, of `ZHE2`, each with its number of sounds."""
    found = [(range(*tag.span()), len(tag[0].split())) for tag in re.finditer(_PHONEMES, text)]
    if _HAN.search(text):
        found += [(range(*tag.span()), 3) for tag in re.finditer(_PINYIN, text)]
    return found
