"""From text to the symbols that Kokoro was trained on: espeak's phonemes, respelt, and the punctuation."""

from __future__ import annotations

import functools
import re
from typing import Any

from piper import PhonemeType, PiperConfig, PiperVoice

from engine.runtime.sentences import for_espeak

ESPEAK_VOICES = {"en": "en-us", "es": "es", "fr": "fr", "hi": "hi", "it": "it", "pt": "pt-br"}
BRITISH = "en"

# espeak drops dashes and quotation marks, so it gets only the words between the marks. A stop within a
# number or after a short title is no mark.
_STOP = r"(?<!\b(?:Mr|Ms|Dr|St|Sr))(?<!\b(?:Mrs|Sra|Mme))(?<!\b[A-HJ-Z])\.(?!\w)"
_MARKS = re.compile(rf"""([;!?—…"“”()]|(?<!\d)[,:]|[,:](?!\d)|{_STOP}|\.$)""")
_SPELLINGS = {r"\.{3,}|\. \. \.": "…", r"--+|[―]| [–-] |–(?!\d)": "—", "[«„] ?": "“", " ?»": "”", "[।॥]": "."}
_SENTENCE_END = re.compile(rf"""((?:[!?]|{_STOP})[”"’')]*) (?=[^a-zà-ÿ])""")

_VOWEL = "aeiouæɐɑɒɔəɚɛɜɪʊʌᵻAIOQWY"
# Kokoro has one symbol for each of these pairs.
_PAIRS = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "tʃ": "ʧ", "dʒ": "ʤ"}
_ENGLISH = {
    "ʔˌ?n\u0329": "ʔn",
    r"(\S)\u0329": r"ᵊ\1",
    f"(?<=[^ ˈˌ{_VOWEL}])əl(?![ˈˌ{_VOWEL}])": "ᵊl",
    "eə": "ɛː",
    **_PAIRS,
    # Two words as the makers' dictionary has them. With no stress at all, `I` is swallowed.
    r"^I|(?<= )I(?=[mlvd]?(?: |$))": "ˌI",
    r"(?<=\S)ɐ|ɐ(?=\S)": "ə",
    **{"e": "A", "ɚɹ?": "əɹ", "r": "ɹ", "[xç]": "k", "ɬ": "l", "[ʲ\u0303]": ""},
}
_LAST = {"o": "ɔ", "ɾ": "T", "ʔ": "t"}
_OTHERS = _PAIRS | {"oʊ": "O", "əʊ": "Q", "ʲ": ""}
# Later releases of espeak write it otherwise than 1.52 does, which Kokoro learnt from.
_PORTUGUESE = {
    "(?<=[eiou])\u0303[nmŋ]|(?<=eɪ)[nm](?![ˈˌaeiouɐɛɔ])": "ŋ",
    "ɐ\u0303n(?=[td])": "ɐ\u0303ŋ",
    "ɐ(?!\u0303)": "æ",
    "(?<=[ʃʒ])ɪ(?=s?(?: |$))": "y",
    "oʊ": "ow",
    "(?<=[bdfɡkptv])ɾ": "r",
}
_RULES = {
    "en-us": _ENGLISH | {"oʊ": "O", "ɜːɹ?": "ɜɹ", "ɪə": "iə", "ː": ""} | _LAST,
    BRITISH: _ENGLISH | {"iə": "ɪə", "əʊ": "Q"} | _LAST,
    "it": _OTHERS | {"ts": "ʦ", "dz": "ʣ", "ss": "S", "ɾ": "r"},
    "pt-br": _PORTUGUESE | _PAIRS | {"ʲ": "", "e(?=ŋ)": "A"},
}


def sentences(text: str) -> list[str]:
    text = for_espeak(text)
    for pattern, mark in _SPELLINGS.items():
        text = re.sub(pattern, mark, text)
    return _SENTENCE_END.sub("\\1\n", text).split("\n")


def phonemise(sentence: str, voice: str) -> str:
    """`voice` is espeak's."""
    parts = _MARKS.split(sentence)
    parts[::2] = [_spoken(words, voice) for words in parts[::2]]
    return " ".join("".join(parts).split())


def _spoken(words: str, voice: str) -> str:
    if not words.strip():
        return words
    said = " ".join(map("".join, _phonemiser(voice).phonemize(words)))
    said = re.sub("[.,;:!?-]", "", said).replace("c\u0327", "ç").strip()
    for pattern, symbols in _RULES.get(voice, _OTHERS).items():
        said = re.sub(pattern, symbols, said)
    return " " * words.startswith(" ") + said + " " * words.endswith(" ")


@functools.cache
def _phonemiser(voice: str) -> PiperVoice:
    """A Piper voice with no model. espeak has one state a process, and Piper holds the lock on it."""
    no_model: Any = None
    config = PiperConfig(0, 1, 0, espeak_voice=voice, phoneme_id_map={}, phoneme_type=PhonemeType.ESPEAK)
    return PiperVoice(session=no_model, config=config)
