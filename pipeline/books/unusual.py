"""The words of a book that a model is likeliest to say wrongly, and how a lexicon bears on them."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from pipeline.books.cutting import UNSPACED
from pipeline.books.lexicon import Lexicon

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+(?:'[^\W\d_{UNSPACED}]+)*")
_INSIDE_A_SENTENCE = re.compile(r" (?![a-z])(?:(?<=[^\W\d_] )|(?<=[^\W\d_][,;] ))([^\W\d_]{2,})")
_ENDING = re.compile(r"(?i)'(?:s|ll|d|ve|re|m|t)$")
_ELIDED = re.compile(r"(?i)^(?:[cdjlmnst]|qu|un|[a-z]*ll)'")
_ROMAN = re.compile("[IVXLC]+")
_EVERYDAY = re.compile(
    r"(?i)Mrs|etc|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|(?:Jan|Febr)uary|"
    r"April|June|July|(?:Septem|Octo|Novem|Decem)ber"
)
_COMMON = 4e-6
"""A word with this share of everyday speech is no risk, even as a name."""


@functools.cache
def _frequencies(language: str | None) -> tuple[Mapping[str, int], int]:
    from spellchecker import SpellChecker

    if language is None or language not in SpellChecker.languages():
        return {}, 0
    words = SpellChecker(language=language).word_frequency
    return words.dictionary, words.total_words


def unusual_words(texts: Iterable[str], language: str | None) -> list[tuple[str, int]]:
    """With their counts, the most frequent first: rare names, and words that the dictionary lacks.

    In a language that has no dictionary here, only the names.
    """
    text = "\n".join(texts).replace("’", "'")
    counts: Counter[str] = Counter()
    words_in_text: Counter[str] = Counter()
    for token, count in Counter(text.split()).items():  # The pattern is slow, so it sees each token once.
        for word in [token] if token.isascii() and token.isalpha() else _WORD.findall(token):
            words_in_text[word] += count
    for word, count in words_in_text.items():
        counts[(_ENDING if language == "en" else _ELIDED).sub("", word) if "'" in word else word] += count
    named = set(_INSIDE_A_SENTENCE.findall(text)) if language != "de" else set()  # Its nouns have capitals.
    known, total = _frequencies(language)
    found: dict[str, Counter[str]] = {}
    for word, count in counts.items():
        key = word.lower()
        is_name = key not in counts and key.title() in named
        is_plain = not is_name and known.get(key)
        if is_plain or len(word) < 3 or _ROMAN.fullmatch(word) or _EVERYDAY.fullmatch(word):
            continue
        frequency = max(known.get(form, 0) for form in _spellings(key, language))
        if (is_name and frequency <= _COMMON * total) or (known and not frequency):
            found.setdefault(key, Counter())[word] = count
    for key in sorted(found, key=len, reverse=True):
        ending = 2 if key.endswith("ses") and key[:-2] in found else 1
        if key.endswith("s") and len(key) - ending > 3 and key[:-ending] in found:
            for word, count in found.pop(key).items():
                found[key[:-ending]][word[:-ending]] += count
    # An entry in small letters matches every case, and one with a capital matches the word in capitals too.
    words = [
        (max(word for word in forms if 20 * forms[word] >= max(forms.values())), forms.total())
        for forms in found.values()
    ]
    return sorted(words, key=lambda pair: (-pair[1], pair[0].lower()))


def _spellings(word: str, language: str | None) -> list[str]:
    """The English dictionary is American, and has no halves of contractions."""
    if language != "en":
        return [word]
    american = word.replace("our", "or").replace("ence", "ense").replace("ll", "l")
    return [word, f"{word}'t", american, re.sub(r"is(?=e|ing|ation)", "iz", word), re.sub("re$", "er", word)]


def unmatched(entries: Mapping[str, str], texts: Iterable[str]) -> list[str]:
    """The entries that bear on no text. A longer entry may hide a shorter one."""
    left, lexicon = dict.fromkeys(entries), Lexicon({written: written for written in entries})
    for text in texts if entries else ():
        for written in lexicon.entries_in(text):
            left.pop(written, None)
        if not left:
            break
    return list(left)
