"""WORDS IN CAPITALS, which models spell out or garble. Initialisms stay as they are."""

from __future__ import annotations

import re

from pipeline.languages.english.rules import Match


def _set(words: str) -> frozenset[str]:
    return frozenset(words.upper().split())


_MINOR = _set("a an and as at but by for from in into is it of on or the to was with")
_SHORT_WORDS = _MINOR | _set(
    "ah air all am any are arm art ask bad be bed big box boy buy bye can car cat cry cut dad day did die do "
    "dog ear eat end eye far few fly fun get go god got gun ha had has he her hey hi him his hot how ice if "
    "ill its job joy key law let lie lot low mad man may me men mix mom mum my new no nor not now off oh old "
    "one our out own pay put ran red run sad sat saw say sea see set she sin sir sit six sky so son sun ten "
    "too top try two up use war way we who why win won wow ye yes yet you"
)
_INITIALISMS = _set(
    "AI BCE CEO CFO CIA CPU DNA EU FAQ FBI GPU IBM IOU IQ IRS MBA OK RNA UAE UFO UK UN URL USA USB "
    "ACLU ASAP CCTV EPUB ESPN FDIC HDMI IEEE ISBN NAACP NCAA NYPD OECD RSPCA UCLA USSR YMCA"
)
_WORD = r"[A-ZÀ-ÖØ-ÞŒ]++(?:['’][A-Z]++)?"
_RUN = re.compile(rf"(?<!\w)(?<!\w['’]){_WORD}(?!\w)(?:[\s,;:.!?\"“”()—–-]{{1,4}}{_WORD}(?!\w))*")
_TWO_CAPITALS = re.compile(
    "[A-ZÀ-ÖØ-ÞŒ][A-ZÀ-ÖØ-ÞŒ]"
)  # With {2}, the search would not skip ahead to a capital.


def soften_capitals(text: str) -> str:
    return _RUN.sub(_soften_run, text) if _TWO_CAPITALS.search(text) else text


def _is_said_as_a_word(word: str) -> bool:
    return word not in _INITIALISMS and re.search("[AEIOUYÀ-ÖØ-ÞŒ]", word) is not None


def _soften_run(run: Match) -> str:
    words = [word for word in re.findall(_WORD, run[0]) if len(word) > 1]
    # `DC` or `ABC` alone is an initialism; beside a real word, `OAK` is a word too.
    if not any(word in _SHORT_WORDS or (len(word) > 3 and _is_said_as_a_word(word)) for word in words):
        return run[0]
    if words == ["IT"] or (words == ["WHO"] and run.string[: run.start()].endswith("the ")):
        return run[0]

    def soften(match: Match) -> str:
        word, before = match[0], run[0][max(0, match.start() - 4) : match.start()]
        if len(word) == 1 or not _is_said_as_a_word(word) or (word, before) == ("US", "THE "):
            return word
        follows_a_word = before[-2:-1].isalpha() and before.endswith(" ")
        return word.lower() if word in _MINOR and follows_a_word else word.capitalize()

    return re.sub(_WORD, soften, run[0])
