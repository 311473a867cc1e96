"""Text as a row of words, each reduced to roughly how it sounds, so that spelling is no error."""

from __future__ import annotations

import functools
import re
import unicodedata
from bisect import bisect_left
from typing import NamedTuple

from pipeline.checks.tags import pronunciations, sound_tags

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff"
KANA = "\u3041-\u3096\u30a1-\u30fa"
LAST_LATIN = "\u024f"
HANGUL = "\uac00-\ud7af"
# Thai, Lao, Tibetan, Myanmar and Khmer have no spaces either; Korean has, but writers differ on where.
UNSPACED = f"{HAN}{KANA}{HANGUL}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0971-\u0dff"
_WORD = re.compile(
    rf"[{UNSPACED}]|\d+(?:[.,:/]\d+)*(?:st|nd|rd|th|s)?|(?:[^\W\d_{UNSPACED}ー]|[{_MARKS}])+|[$€£¥%&+=@°§#]"
    r"|(?<=[a-z0-9]{2})\.(?=[a-z]{2,3}\b)"  # A web address's dot is said.
)
# Read aloud in `example.com`, and hiding whole words in `e.g.` and `z. B.`.
_INNER_DOT = re.compile(r"(?<=[^\W\d_])\.(?=[^\W\d_]| [^\W\d_]\.)")
_APOSTROPHE = re.compile(r"['’ʼ\u00ad]")
_IS_HAN = re.compile(f"[{HAN}]").match
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_KANA = re.compile(f"[{KANA}]").match
_ROMAN = re.compile(r"(?=..|[VX])M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")
_ABBREVIATION = re.compile(
    r"[b-df-hj-np-tv-xz]{2,4}|etc|prof|capt|col|gen|rev|hon|esq|viz|vol|ave|oz|usw|mme|mlle|sra"
)
_READ_AS_A_WORD = {"fr": "[IM]|[IVX]+(?:er|è?re|(?:[èe]m)?e)", "es": "[DI]"} | dict.fromkeys(
    ["de", "it", "pt", "ru"], "I"
)
"""What a spoken form writes out and a recogniser does not: `M.`, `Pedro I`, `XIXe`."""
# The sign is said after the millions.
_SIGN_BEFORE_MILLIONS = re.compile(r"(?:\bR|\bUS)?([$€£¥]) ?([0-9][0-9.,]{0,20} (?:[MmBb]|tr)il\w*)")
_TAG_SOUNDS = 10
"""The most that a recogniser writes for a laugh or a sigh, repeats aside."""
_CAPITALS = re.compile(r"[A-Z]{2,}")
_DOUBLED = re.compile(r"(.)\1+")
_ENGLISH_SPELLINGS = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"^[kg]n", "n"),
        (r"^wr", "r"),
        (r"wh", "w"),
        (r"ph", "f"),
        (r"(?<=.)gh", ""),
        (r"t?ch|sh|[tsc]i(?=[oa])", "ʃ"),
        (r"th", "θ"),
        (r"c(?=[eiy])|z", "s"),
        (r"qu", "kw"),
        (r"[cq]", "k"),
        (r"x", "ks"),
        (r"(?<=..[^aeiou])e(?=[sd]?$)", ""),
        (r"y|e[ae]|ie", "i"),
        (r"o[ouw]|ew", "u"),
        (r"([aeiou])[aeiou]+", r"\1"),
    ]
]


class Word(NamedTuple):
    text: str
    sounds: str
    """About one character a sound, in every script. Empty for numerals and symbols."""
    least: int = 0
    most: int = 0
    """How many sounds it has beyond those, which its spelling does not show: `1984`, `Dr`, `%`."""
    leeway: int = 0
    """How many of its sounds may be written otherwise, as in a name."""
    is_tag: bool = False
    """A sound such as `[laughter]`, for which a recogniser may write nothing, or "ha ha"."""

    @property
    def key(self) -> str:
        """`AA` and `www` must not match the first of the letters that spell them."""
        return self.text.lower() if self.most and len(self.sounds) < 2 else self.sounds or self.text

    @property
    def size(self) -> int:
        return len(self.sounds) + self.least

    @property
    def is_han(self) -> bool:
        return _IS_HAN(self.text) is not None

    @property
    def is_latin(self) -> bool:
        return self.text[0].isalpha() and self.text[0] <= LAST_LATIN

    @property
    def is_unspaced(self) -> bool:
        return _IS_UNSPACED(self.text) is not None


def split_words(text: str, language: str | None) -> list[Word]:
    """In a script without spaces, each character is a word."""
    text = _APOSTROPHE.sub("", unicodedata.normalize("NFKC", text))
    if language != "en":
        text = _SIGN_BEFORE_MILLIONS.sub(r"\2 \1", text)
    tags = [(range(*tag.span()), 0) for tag in sound_tags().finditer(text)] + pronunciations(text)
    if text.isupper():
        text = _lower_but_numerals(text)
    words = [_word(written, language) for written in _WORD.findall(text)]
    if dots := {dot.start() for dot in _INNER_DOT.finditer(text)}:
        for place, found in enumerate(_WORD.finditer(text)):
            if dots & {found.end(), found.start() - 1}:
                words[place] = words[place]._replace(most=words[place].most + 9)
    starts = [found.start() for found in _WORD.finditer(text)] if tags else []
    for span, sounds in reversed(tags):
        first, stop = bisect_left(starts, span.start), bisect_left(starts, span.stop)
        words[first:stop] = [Word(word.text, "", is_tag=not sounds) for word in words[first:stop]]
        words[first] = words[first]._replace(least=2 * sounds // 3, most=2 * sounds or _TAG_SOUNDS)
    return words


def _lower_but_numerals(text: str) -> str:
    return _WORD.sub(lambda word: word[0] if _ROMAN.fullmatch(word[0]) else word[0].lower(), text)


@functools.lru_cache(maxsize=50_000)
def _word(text: str, language: str | None) -> Word:
    if text[0].isdigit():
        # A looser bound would let `5` stand for the skipped words beside it.
        most = 11 * len(text) if len(text) <= 2 else 12 * len(text) + 8
        return Word(text, "", least=min(2 * len(re.findall("[1-9]", text)) + 1, 8), most=most)
    if text in "$€£¥%&+=@°§#.":
        return Word(text, "", most=14)
    if _IS_HAN(text):
        # Recognisers write Chinese in simplified or traditional characters as they please.
        traditional = language != "ja" and not text.encode("gb2312", "ignore")
        return Word(text, text * 3, leeway=3 * traditional)
    if _IS_KANA(text):
        return Word(text, chr(ord(text) - 0x60 * (text >= "\u30a1")) * 2)
    if _ROMAN.fullmatch(text):
        return Word(text, "", least=2, most=8 * len(text) + 6)
    sounds = _sounds(text, language)
    if language in _READ_AS_A_WORD and re.fullmatch(_READ_AS_A_WORD[language], text):
        return Word(text, sounds, most=6 * len(text) + 2, leeway=len(sounds))
    if _ABBREVIATION.fullmatch(text.lower()):
        return Word(text, sounds, most=7 + 5 * text.lower().count("w"), leeway=1)
    if text.isupper() and 2 <= len(text) <= 5:
        return Word(text, sounds, most=2 * len(text), leeway=len(text) // 2)
    spelt = 0 if text.isupper() else sum(map(len, _CAPITALS.findall(text)))  # As in `RMSNorm`.
    return Word(text, sounds, most=2 * spelt, leeway=len(sounds) // 2 if text[0].isupper() else 0)


def _sounds(word: str, language: str | None) -> str:
    sounds = "".join(
        char for char in unicodedata.normalize("NFD", word.casefold()) if not unicodedata.combining(char)
    )
    if language == "en":
        for spelling, sound in _ENGLISH_SPELLINGS:
            sounds = spelling.sub(sound, sounds)
    return _DOUBLED.sub(r"\1", sounds)
