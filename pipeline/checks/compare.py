"""Does a transcript say what the text says?

Words that agree anchor the two. Each stretch between anchors is then measured in sounds: a recogniser that
mishears a word still writes about as many, while a phrase skipped or said twice changes their number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from pipeline.checks.numbers import is_number_word, misread
from pipeline.checks.verdict import FLAWLESS, Finding
from pipeline.checks.words import Word, split_words

# In sounds. scripts/evaluate_checks.py measures what they catch.
MAX_MISSING = 4
MAX_SKIPPED = 3
"""Where nothing at all is heard in their place, as of a lost "not"."""
MAX_EXTRA = 5
MAX_WRONG = 11
MAX_ERROR_RATE = 0.3
MAX_EDGE_SHARE = 0.4
"""Of the first or the last word."""

_SHORT_TEXT = 8
"""Added to a text's size, so that one misheard word does not fail a text of two."""
_CHANCE_MATCH = 3
"""An anchor of no more sounds than this, between two differences, may be a coincidence."""
_LONGEST_STUTTER = 4
"""Words. More than so many are too many sounds anyway."""
_REPEATS = re.compile(r"(.{2,4}?)\1{2,}")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    error_rate: float
    """The share of the text's sounds that are wrong, missing or added."""
    worst: Finding
    ending_errors: int = 0
    """Sounds that are wrong or missing at the text's end: none if the transcript has the whole last word."""
    written_errors: frozenset[int] = frozenset()
    heard_errors: frozenset[int] = frozenset()
    """The places of the words that differ."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    written: list[Word]
    heard: list[Word]
    written_places: range
    heard_places: range


def compare(
    text: str, transcript: str, *, language: str | None = None, truncated: bool = False
) -> Comparison:
    """`language` is a short code. With `truncated`, the end of the text may be missing."""
    written, heard = split_words(text, language), split_words(transcript, language)
    spoken = [place for place, word in enumerate(written) if not word.is_tag]
    if not spoken:
        return Comparison(error_rate=0.0, worst=FLAWLESS)
    size = sum(word.size for word in written)
    findings, errors, faulty = [FLAWLESS], 0, []
    ending_errors = 0
    foreign_latin = 2 * sum(word.is_latin for word in written) < sum(bool(word.sounds) for word in written)
    for difference in _differences(written, heard):
        missing, extra, wrong = _measure(difference, language, foreign_latin)
        if truncated and difference.written_places.stop == len(written):
            missing, wrong = 0, wrong - missing
        ending_errors += wrong * (spoken[-1] in difference.written_places)
        found = list(_findings(difference, missing, extra, wrong, written, spoken))
        if extra and (repeated := _stutter(difference, extra, heard)):
            found.append(Finding(1.5, "repeated_words", f"The take repeats {_quote(repeated)}."))
        if found:
            findings += found
            faulty.append(difference)
        errors += wrong
    rate, worst = errors / max(size, 1), max(findings)
    score = errors / (size + _SHORT_TEXT) / MAX_ERROR_RATE
    if score > worst.score or (rate > 0.5 and worst.kind == "wrong_words"):
        message = f"The transcript differs from the text by {min(rate, 1):.0%}."
        worst = Finding(max(score, worst.score), "mismatch", message)
    return Comparison(
        error_rate=rate,
        worst=worst,
        ending_errors=ending_errors,
        written_errors=frozenset(place for difference in faulty for place in difference.written_places),
        heard_errors=frozenset(place for difference in faulty for place in difference.heard_places),
    )


def _differences(written: list[Word], heard: list[Word]) -> Iterator[Difference]:
    ours, theirs = [word.key for word in written], [word.key for word in heard]
    if ours == theirs:
        return
    spans: list[tuple[int, int, int, int]] = []
    for tag, start, end, heard_start, heard_end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if tag == "equal":
            continue
        if spans and sum(map(len, ours[spans[-1][1] : start])) <= _CHANCE_MATCH:
            start, _, heard_start, _ = spans.pop()
        spans.append((start, end, heard_start, heard_end))
    for start, end, heard_start, heard_end in spans:
        yield Difference(
            written=written[start:end],
            heard=heard[heard_start:heard_end],
            written_places=range(start, end),
            heard_places=range(heard_start, heard_end),
        )


def _measure(difference: Difference, language: str | None, foreign_latin: bool) -> tuple[int, int, int]:
    """Sounds that are missing, sounds that were added, and all that are wrong, those included."""
    written, heard = difference.written, difference.heard
    if "".join(word.text for word in written).lower() == "".join(word.text for word in heard).lower():
        return 0, 0, 0
    if any(word.is_tag for word in written):
        once = {word.key: word._replace(sounds=_REPEATS.sub(r"\1", word.sounds)) for word in heard}
        heard = list(once.values())
    if language == "en":
        written, heard = _without_numbers(written, heard)
        heard, written = _without_numbers(heard, written)
    elif language == "ja":
        written, heard = _as_read_in_kana(written, heard), _as_read_in_kana(heard, written)
    if foreign_latin:
        written, heard = _as_transliterated(written, heard), _as_transliterated(heard, written)
    ours, theirs = ("".join(word.sounds for word in words) for words in (written, heard))
    our_room, their_room = (sum(word.most for word in words) for words in (written, heard))
    missing = max(sum(word.size for word in written) - len(theirs) - their_room, 0)
    extra = max(sum(word.size for word in heard) - len(ours) - our_room, 0)
    unmatched = max(len(ours) - their_room, len(theirs) - our_room) - _common_length(ours, theirs)
    leeway = max(sum(word.leeway for word in words) for words in (written, heard))
    if len(written) == len(heard):
        # No word is lost, and a name may be spelt a sound longer or shorter.
        names = sum(word.leeway > 1 for word in written)
        missing, extra = max(missing - names, 0), max(extra - names, 0)
    return missing, extra, max(unmatched - leeway, missing, extra)


def _without_numbers(figures: list[Word], words: list[Word]) -> tuple[list[Word], list[Word]]:
    """Sets figures against the words that read them, so those cannot stand in for a missing neighbour."""
    if not any(word.text[0].isdigit() for word in figures):
        return figures, words
    shared = {word.key for word in figures}
    rest = [word for word in words if word.key in shared or not is_number_word(word.text)]
    if len(rest) == len(words):
        return figures, words
    return [word._replace(least=0) if word.text[0].isdigit() else word for word in figures], rest


def _as_read_in_kana(words: list[Word], others: list[Word]) -> list[Word]:
    """Where one side has kanji and the other only kana, the kanji's reading is unknown."""
    if not others or any(word.is_han for word in others):
        return words
    return [Word(word.text, "", least=2, most=8) if word.is_han else word for word in words]


def _as_transliterated(words: list[Word], others: list[Word]) -> list[Word]:
    """In a text of another script, a name may be in Latin letters on one side only: `Labs` and `Лабс`."""
    if not others or any(word.is_latin for word in others):
        return words
    return [
        Word(word.text, "", least=word.size // 2, most=2 * word.size + word.most) if word.is_latin else word
        for word in words
    ]


def _common_length(first: str, second: str) -> int:
    """The length of the longest common subsequence, a whole row of its table in each integer operation."""
    places: dict[str, int] = {}
    for place, char in enumerate(first):
        places[char] = places.get(char, 0) | 1 << place
    row = everywhere = (1 << len(first)) - 1
    for char in second:
        matches = row & places.get(char, 0)
        row = (row + matches | row - matches) & everywhere
    return len(first) - row.bit_count()


def _findings(
    difference: Difference, missing: int, extra: int, wrong: int, text: list[Word], spoken: list[int]
) -> Iterator[Finding]:
    written, heard = _quote(difference.written), _quote(difference.heard)
    message = f"The text has {written} where the take has {heard}."
    if misread([word.text for word in difference.written], [word.text for word in difference.heard]):
        yield Finding(1.5, "wrong_number", message)
    if missing:
        # One character of a script without spaces may be no word, as with the 儿 that writers leave out.
        skipped = not difference.heard and not difference.written[0].is_unspaced
        yield Finding(missing / (MAX_SKIPPED if skipped else MAX_MISSING), "missing_words", message)
        sounds = "".join(word.sounds for word in difference.heard)
        first, last = text[spoken[0]], text[spoken[-1]]
        for kind, at_edge, word, there in (
            ("first_word", spoken[0] in difference.written_places, first, sounds[: first.size]),
            ("last_word", spoken[-1] in difference.written_places, last, sounds[-last.size :]),
        ):
            if at_edge and missing <= word.size + 1:
                # The word may be whole but joined to its neighbour, with the sounds missing from that.
                lacking = missing if not there else word.size - _common_length(word.sounds, there)
                limit = min(max(word.size * MAX_EDGE_SHARE, 2), word.size or 1, MAX_MISSING)
                yield Finding(min(missing, lacking) / limit, kind, message)
    if extra:
        known = {word.key for word in text}
        repeats = 2 * sum(word.key in known for word in difference.heard) > len(difference.heard)
        yield Finding(extra / MAX_EXTRA, "repeated_words" if repeats else "extra_words", message)
    if wrong > 2 * max(missing, extra):
        yield Finding(wrong / MAX_WRONG, "wrong_words", message)


def _stutter(difference: Difference, extra: int, transcript: list[Word]) -> list[Word]:
    """Added words that are said twice running. A recogniser may make up a short word, but hardly a copy."""
    places, keys = difference.heard_places, [word.key for word in transcript]
    for count in range(1, min(len(difference.heard) - len(difference.written), _LONGEST_STUTTER) + 1):
        for start in range(max(places.start - 2 * count + 1, 0), places.stop):
            if keys[start : start + count] != keys[start + count : start + 2 * count]:
                continue
            words = transcript[start : start + count]
            # One character is often doubled in writing alone.
            if (count > 1 or not words[0].is_unspaced) and 2 * extra >= sum(word.size for word in words):
                return words
    return []


def _quote(words: list[Word]) -> str:
    text = " ".join(word.text for word in words)
    return "nothing" if not words else f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'
