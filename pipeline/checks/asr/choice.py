"""Which recogniser hears which take."""

from __future__ import annotations

import re

from engine.languages import language_code
from pipeline.checks.words import HAN, HANGUL, KANA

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


def spoken_language(text: str, stated: str | None) -> str | None:
    """The short code of the stated language, or else a guess; None is some language other than English."""
    if code := language_code(stated):
        return code
    words = _LETTERS.findall(text.lower())
    english = sum(word in _ENGLISH_WORDS for word in words)
    if not text.isascii() and english < 2:
        for script, code in _SCRIPTS:
            if script.search(text):
                return code
    other = sum(word in _OTHER_WORDS or not word.isascii() for word in words)
    return "en" if english >= other else None


def default_recogniser(language: str | None, device: str) -> str:
    if language == "en":
        return ENGLISH
    return MULTILINGUAL_ON_CPU if device == "cpu" else MULTILINGUAL
