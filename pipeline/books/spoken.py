"""From a text as written to what the model is asked to say."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from html.entities import html5

from pipeline.books.book import Reading, has_words
from pipeline.books.lexicon import Lexicon
from pipeline.books.outline import without_ornaments
from pipeline.languages import rules_of

_PRIVATE_USE = range(0xF0000, 0x10FFFE)
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ſ": "s", "\u00ad": ""})
_RAISED_OR_LOWERED = re.compile("[⁻⁰¹²³⁴-⁹₀-₉]+")
_HEADING_LABEL = re.compile(r"^((?:\w+ )?(?:[0-9]+|[IVXLC]+)|(?i:chapter|part|book) [\w-]+)\n")
# Text that was copied out of a web page may still have these.
_ENTITY = re.compile(r"&(?:#[0-9]{2,5}|#x[0-9A-Fa-f]{2,4}|[A-Za-z]{2,8});")
_HAS_LIGATURE = re.compile(f"[{''.join(map(chr, _LIGATURES))}]")
_HAS_TYPOGRAPHY = re.compile(r"[\[\]{}<>_=*†‡•⁃◦▪\t【】｜]")
# What print needs and speech does not, in any language.
_TYPOGRAPHY = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^\[Footnote ?\w{0,4}: (.*)\]$", r"\1"),
        (r"\n[=-]{3,}$|^={2,}|={2,}$|^[•⁃◦▪]\s*|^[*-] (?=\w)", ""),
        (r"(?<![^\W_])_++|_++(?![^\W_])", ""),
        (r"(?<![\w ])=(?=\W|$)|(?<!\S)=(?=[^\W\d])|(?<=[^\W\d])=(?!\w|-\.?[0-9])", ""),
        (r"(?<=[0-9]) ?\* ?(?=[0-9])", " × "),
        (r"(?<=\w)[*†‡]+(?=[A-Z][a-z])", " "),
        (r"[*†‡]+", ""),
        (r"-{2,}", "—"),
        (r"｜(?=[\u3400-\u9fff])", ""),  # What is left where Aozora's ruby was taken out.
        # OmniVoice takes square brackets for tags, and Qwen3-TTS angle brackets for its own tokens.
        (r"[\[{【]|<\|?(?=[^\W\d])", "("),
        (r"[\]}】]|(?<=[^\W\d])\|?>", ")"),
        (r"(?<=[\w%)])\t", ", "),
    ]
]


class SpokenForm:
    """The user's lexicon comes first, then the publisher's readings and lexicon, then the rules."""

    def __init__(
        self,
        *,
        lexicon: Mapping[str, str] | None = None,
        aliases: Mapping[str, str] | None = None,
        rules: bool = True,
    ) -> None:
        self._lexicon, self._aliases, self._rules = Lexicon(lexicon or {}), Lexicon(aliases or {}), rules

    def readings(self, text: str, marked: Iterable[Reading] = ()) -> list[Reading]:
        """All readings of a text, in order and without overlaps."""
        found = [*self._lexicon.readings(text), *marked, *self._aliases.readings(text)]
        taken = bytearray(len(text) if found else 0)
        chosen = []
        for reading in found:
            if not any(taken[reading.start : reading.end]):
                taken[reading.start : reading.end] = b"\1" * (reading.end - reading.start)
                chosen.append(reading)
        return sorted(chosen, key=lambda reading: reading.start)

    def say(
        self, text: str, language: str, *, readings: Sequence[Reading] | None = None, heading: bool = False
    ) -> str:
        """`language` is a primary code, such as `en`."""
        hidden, restore = _hide(text, self.readings(text) if readings is None else readings)
        if self._rules:
            hidden = _tidy(_HEADING_LABEL.sub(r"\1. ", without_ornaments(hidden)) if heading else hidden)
            if spoken_form := rules_of(language).spoken_form:
                hidden = spoken_form(hidden, heading=heading)
        spoken = _single_spaced(hidden.translate(restore) if restore else hidden)
        return spoken if has_words(spoken) else _single_spaced(text)


def _single_spaced(text: str) -> str:
    """Most rows are already, and asking is quicker than splitting."""
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _tidy(text: str) -> str:
    text = _ENTITY.sub(_character, text) if "&" in text else text
    text = text.translate(_LIGATURES) if _HAS_LIGATURE.search(text) else text
    for pattern, replacement in _TYPOGRAPHY if _has_typography(text) else ():
        text = pattern.sub(replacement, text)
    return text.replace("\n", " ").replace("\u00a0", " ")


def _has_typography(text: str) -> bool:
    return bool(_HAS_TYPOGRAPHY.search(text)) or "--" in text or text.startswith("- ")


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], entity[0])


def _hide(text: str, readings: Sequence[Reading]) -> tuple[str, dict[int, str]]:
    """Puts a private character in each reading's place, so that no rule rewrites the reading."""
    if not readings:
        return text, {}
    present = set(map(ord, text))
    free = (code for code in _PRIVATE_USE if code not in present)
    codes: dict[str, int] = {}
    parts, done = [], 0
    for start, end, say in readings:
        said = _tidy(text[start:end]) if say is None else say
        if _RAISED_OR_LOWERED.fullmatch(said):  # Not hidden: the rules read powers.
            parts += [text[done:start], said]
            done = end
            continue
        if said not in codes:
            codes[said] = next(free)
        parts += [text[done:start], chr(codes[said])]
        done = end
    return "".join(parts) + text[done:], {code: said for said, code in codes.items()}
