"""Lexicons: how to say particular words."""

from __future__ import annotations

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from pipeline.books.book import Reading
from pipeline.books.cutting import UNSPACED
from pipeline.books.readers import read_file
from pipeline.errors import Refusal
from pipeline.manifest.binary import HEAD_BYTES, refuse_binary
from pipeline.manifest.encoding import TextDecoder

_SEPARATORS = ("\t", "=", ";", ",", "|")
_WRITTEN_HEADER = re.compile(
    r"(the |as )?(word|written|text|term|grapheme|from|name|character|place|original|spelling|phrase|find"
    r"|wort|begriff|mot|nom|palabra|nombre|parola|nome|palavra|woord|naam|単語|表記|слово)s?( form| as)?"
)
_SPOKEN_HEADER = re.compile(
    r"(how (to|it is|it's) )?(say|said|speak|spoken|read|reading|pronounced?|pronunciation|alias|to|sounds?"
    r"|replace|replacement|respelling|phonetic|aussprache|prononciation|pronunciación|pronuncia|pronúncia"
    r"|uitspraak|読み|произношение)s?( (it|as|like|with|form|spelling|guide))*"
)
_TAKES_A_PLURAL = re.compile(r"[A-Za-zÀ-ɏ'.-]{3}[A-Za-zÀ-ÿ]$")
_HISSES = re.compile(r"(?i)(?:[sxz]|[cs]h)$")
_LETTER = rf"[^\W_{UNSPACED}]"


class Lexicon:
    """Matches whole words, the longest first. An entry in small letters matches any case; one with
    a capital matches itself and its form in capitals, so `Polish` leaves `polish` alone.
    Possessives and plurals in -s follow their entry, unless they have their own."""

    def __init__(self, entries: Mapping[str, str], *, plurals: bool = True) -> None:
        self._entries = {_key(written): spoken for written, spoken in entries.items() if written.strip()}
        for written, spoken in list(self._entries.items()):
            if not written.islower():
                self._entries.setdefault(written.upper(), spoken)
        self._plurals = {
            plural: spoken
            for written, spoken in self._entries.items()
            for plural in _plurals(written)
            if plurals and plural not in self._entries and plural.lower() not in self._entries
        }
        self._entries |= self._plurals
        self._lengths: dict[str, list[int]] = {}
        for first, length in sorted({(key[0].lower(), len(key)) for key in self._entries}, reverse=True):
            self._lengths.setdefault(first, []).append(length)
        firsts = "".join(re.escape(key[0]) for key in {key[0]: 0 for key in self._entries})
        self._start = re.compile(rf"(?:(?<!{_LETTER})|(?!{_LETTER}))[{firsts}]", re.I) if firsts else None
        self._inside_a_word = re.compile(f"{_LETTER}{{2}}")

    def readings(self, text: str) -> Iterator[Reading]:
        for start, end, key in self._matches(text):
            yield Reading(
                start, end, _plural(self._entries[key]) if key in self._plurals else self._entries[key]
            )

    def entries_in(self, text: str) -> Iterator[str]:
        """The value of each entry that matches, as it was given."""
        return (self._entries[key] for _, _, key in self._matches(text))

    def _matches(self, text: str) -> Iterator[tuple[int, int, str]]:
        text, position = _plain(text), 0
        while self._start and (match := self._start.search(text, position)):
            start, position = match.start(), match.end()
            for length in self._lengths.get(match[0].lower(), ()):
                written, end = text[start : start + length], start + length
                key = written if written in self._entries else written.lower()
                if key in self._entries and end <= len(text) and not self._inside_a_word.match(text, end - 1):
                    yield start, end, key
                    position = end
                    break


def _plurals(written: str) -> list[str]:
    """A short word with an s is too often another: `Mr` and `Mrs`, `new` and `news`."""
    if not (_TAKES_A_PLURAL.search(written) or (len(written) == 3 and written.isupper())):
        return []
    endings = ["es"] if written[-1] in "sS" else ["s", "es"] if _HISSES.search(written) else ["s"]
    return [written + e for e in endings] + [
        written + e.upper() for e in endings if written.isupper() and len(written) > 3
    ]


def _plural(spoken: str) -> str:
    """Letters that are spelt out take an apostrophe, or the last would be read as a word."""
    if not spoken or re.search(r"(?:\b\w|[A-Z]|\W)$", spoken):
        return spoken and f"{spoken}'s"
    return spoken + ("es" if _HISSES.search(spoken) else "s")


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> Callable[[str], bool]:
    """Tells whether a text holds a word whose entry was added, changed or removed."""
    changed = Lexicon({written: written for written, _ in old.items() ^ new.items()})
    return lambda text: any(changed.readings(text))


def _plain(text: str) -> str:
    return text.replace("’", "'").replace("\n", " ")


def _key(written: str) -> str:
    return _plain(" ".join(unicodedata.normalize("NFC", written).split()))


def read_lexicon(path: Path, decoder: TextDecoder | None = None) -> dict[str, str]:
    """Reads two columns (written, spoken), `written = spoken` lines, a JSON object or a PLS file."""
    data = read_file(path)
    refuse_binary(data[:HEAD_BYTES], str(path), "a lexicon", "Save a spreadsheet as CSV UTF-8.")
    text = (decoder or TextDecoder()).text(data, str(path))
    if text.lstrip().startswith("<"):
        from pipeline.books.readers.markup import parse  # Only PLS needs lxml.
        from pipeline.books.readers.pls import read_pls

        entries, _ = read_pls(parse(text, str(path)))
    elif text.lstrip().startswith("{"):
        entries = _read_json(text, path)
    else:
        entries = _read_columns(text, path)
    if not entries:
        raise Refusal(f"{path} has no entries. Each needs a word and its respelling (in PLS, an alias).")
    return entries


def _read_json(text: str, path: Path) -> dict[str, str]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid JSON: {error}.") from None
    for written, spoken in entries.items():
        if not isinstance(spoken, str):
            raise Refusal(f"{path}: the value of {written!r} must be text.")
    return entries


def columns_of(text: str, path: Path) -> tuple[str, tuple[int, int] | None, dict[int, list[str]]]:
    """The separator; the two columns, if a header names them; and the rows, by line number."""
    lines = {
        number: line
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip(' \t;,"') and not line.startswith(("# ", "sep="))
    }
    separator = max(_SEPARATORS, key=lambda sign: sum(sign in line for line in lines.values()))
    try:
        cells = {
            n: next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            for n, line in lines.items()
        }
    except csv.Error as error:
        raise Refusal(f"{path} cannot be read: {error}.") from None
    first, columns = 0, None
    for number, row in cells.items():
        if number <= 10 and (columns := _header(row, is_first=number == min(cells) and separator != "=")):
            first = number
            break
    return separator, columns, {number: row for number, row in cells.items() if number > first}


def _read_columns(text: str, path: Path) -> dict[str, str]:
    (_, columns, rows), entries = columns_of(text, path), {}
    for number, row in rows.items():
        chosen = [row[index] for index in columns if index < len(row)] if columns else row
        pair = [cell.strip() for cell in chosen if cell.strip()]
        if len(pair) != 2:
            line = text.splitlines()[number - 1]
            raise Refusal(f"{path}, line {number}: expected a word and how to say it, not {line[:80]!r}.")
        entries[pair[0]] = pair[1]
    return entries


def _header(row: list[str], *, is_first: bool) -> tuple[int, int] | None:
    """The written and the spoken column, if the row names them."""
    names = [" ".join(re.sub(r"\(.*\)|[_:?-]", " ", cell).lower().split()) for cell in row]
    written, spoken = (
        [at for at, name in enumerate(names) if header.fullmatch(name)]
        for header in (_WRITTEN_HEADER, _SPOKEN_HEADER)
    )
    # No word is respelt as "say as", whatever the first column is called. One may well be as "say".
    if is_first and spoken and spoken[0] and (" " in names[spoken[0]] or len(names[spoken[0]]) > 8):
        written.append(0)
    return (written[0], spoken[0]) if written and spoken else None
