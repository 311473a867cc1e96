"""Which recogniser hears which take."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from engine.languages import language_code
from pipeline.checks.words import HAN, HANGUL, KANA, LAST_LATIN

# CTC spells what it hears, where Whisper's decoder mends a cut word and drops a repeat. And it is quick.
ENGLISH = "facebook/wav2vec2-base-960h"
MULTILINGUAL = "openai/whisper-large-v3-turbo"
MULTILINGUAL_ON_CPU = "openai/whisper-small"

_SCRIPTS = [(re.compile(f"[{script}]"), code) for script, code in ((KANA, "ja"), (HANGUL, "ko"), (HAN, "zh"))]
_LETTERS = re.compile(r"[^\W\d_]+")
_ENGLISH_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and of to that it is he she you we they his her for with at not but this have had be on by from "
        "what which my your are were said there would been",
    )
)
# Common in German, French, Spanish, Italian, Portuguese or Dutch, and rare in English.
_OTHER_WORDS = frozenset(
    re.findall(
        r"\w+",
        "der das und ist nicht ich ein eine sie mit zu auf es wir guten danke le la les et est une je vous "
        "il pas que qui dans des du de ce bonjour merci el los las y en un una por con para se del hola "
        "gracias buenos che di non sono della gli ciao grazie um uma com os em da obrigado het een niet ik",
    )
)


def spoken_language(text: str, stated: str | None, *, usual: str | None = "en") -> str | None:
    """The short code of the stated language, or else a guess; None is some language other than English.

    A text that gives too little to go on is in the `usual` one.
    """
    if code := language_code(stated):
        return code
    written = _LETTERS.findall(text)
    english = sum(word.lower() in _ENGLISH_WORDS for word in written)
    if not text.isascii() and english < 2:
        for script, code in _SCRIPTS:
            if script.search(text):
                return code
        if 2 * sum(word[0] > LAST_LATIN for word in written) > len(written):
            return None
    # Past the first word, a capital is likely a name, which tells nothing: "Los Angeles", "Zürich".
    words = [word.lower() for place, word in enumerate(written) if not place or word.islower()]
    other = sum(word in _OTHER_WORDS or not word.isascii() for word in words)
    if other > max(english, 1):
        return None
    return "en" if english > other else usual


def written_language(text: str) -> str:
    """The likeliest of about 100. Slower than `spoken_language`, and as unsure of a short text."""
    import py3langid

    return py3langid.classify(text)[0]


@dataclass
class Guesses:
    """What the rows of no stated language seem to be in, so that their recognisers are loaded up front."""

    english: int = 0
    other: int = 0
    certain: str | None = None
    """The model's only language, which leaves nothing to guess."""

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            guess = spoken_language(text, None, usual="unsure")
            self.english += guess == "en"
            self.other += guess not in ("en", "unsure")

    def language_of(self, text: str, stated: str | None) -> str | None:
        usual = None if self.other > self.english else "en"
        return language_code(stated) or self.certain or spoken_language(text, None, usual=usual)

    @property
    def languages(self) -> set[str | None]:
        if self.certain:
            return {self.certain}
        return {language for language, rows in (("en", self.english), (None, self.other)) if rows} or {"en"}


def default_recogniser(language: str | None, device: str) -> str:
    if language == "en":
        return ENGLISH
    return MULTILINGUAL_ON_CPU if device == "cpu" else MULTILINGUAL
