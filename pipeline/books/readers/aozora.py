"""Aozora Bunko's notation for Japanese: ruby as `漢字《かんじ》`, and directions as `［＃…］`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.books.book import Block, Skip

_KANJI = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f々〆〇ヶ]"
_DIRECTION = "［＃(?:[^［］\n]|［[^［］\n]*］){0,300}］"
_OTHER_WORD = "[ァ-ヺー]{1,30}+|[A-Za-zＡ-Ｚａ-ｚ]{1,30}+|[0-9０-９]{1,30}+"
_NOTATION = re.compile(
    rf"(?:(?P<bar>[｜|])(?P<marked>[^｜|《\n]{{1,200}})|(?P<base>(?:{_KANJI}|※{_DIRECTION}){{1,20}}+|{_OTHER_WORD}))?"
    rf"《(?P<reading>[ぁ-ゖゝゞァ-ヺー-ヾ・／″＼ ]{{1,60}})》|(?P<direction>※?{_DIRECTION})"
)
_CODE = re.compile(r"([12])-([0-9]{1,2})-([0-9]{1,2})|U\+([0-9A-F]{4,5})")
TITLE_PAGE = re.compile(r"([^\r\n]{1,80})\r?\n([^\r\n]{1,40})\s+-{20,}\s+【テキスト中に現れる記号について】")
"""The title and the author, where no subtitle or translator makes it unclear which line is which."""
_HEADING = re.compile("［＃[^］]*([大中小])見出し］")


class Stretch(NamedTuple):
    start: int
    end: int
    is_text: bool
    say: str = ""
    """For notation: a reading, or the character that it stands for."""
    reads_from: int | None = None
    """Where the text that a reading is for starts."""


def has_notation(text: str) -> bool:
    return "《" in text or "［＃" in text


def pieces(text: str) -> Iterator[Stretch]:
    done = 0
    for match in _NOTATION.finditer(text):
        base = "marked" if match["marked"] else "base"
        if match["reading"] and not match[base]:
            continue  # A title in brackets.
        yield Stretch(done, match.start(), True)
        done = match.end()
        if match["direction"]:
            yield Stretch(*match.span(), False, character(match[0]) if match[0][0] == "※" else "")
            continue
        start, end = match.span(base)
        yield Stretch(match.start(), start, False)
        for inner in pieces(match[base]):
            yield Stretch(start + inner.start, start + inner.end, inner.is_text)
        reading = re.sub("(..)／″?＼", r"\1\1", match["reading"])  # That sign repeats two kana.
        yield Stretch(end, match.end(), False, reading, match.start())
    yield Stretch(done, len(text), True)


def plain(text: str) -> str:
    return "".join(text[p.start : p.end] for p in pieces(text) if p.is_text) if has_notation(text) else text


def character(description: str) -> str:
    """The character that a description gives by its place in JIS X 0213 or Unicode; else nothing."""
    code = _CODE.search(description)
    if not code:
        return ""
    if code[4]:
        return chr(int(code[4], 16)).encode(errors="ignore").decode()
    place = bytes(0xA0 + min(int(number), 95) for number in (code[2], code[3]))
    return (b"\x8f" * (code[1] == "2") + place).decode("euc_jis_2004", "ignore")


def heading_level(line: str) -> int:
    """0 for a line that is no heading."""
    heading = _HEADING.search(line) if "見出し］" in line else None
    return "大中小".index(heading[1]) + 1 if heading else 0


def skip_file_notes(blocks: list[Block]) -> None:
    """The key to the notation, between two rules at the top, and the edition's details at the end."""
    rules = [index for index, block in enumerate(blocks[:40]) if block.text.endswith("-" * 20)]
    if len(rules) > 1 and any("記号について" in block.text for block in blocks[rules[0] : rules[1] + 1]):
        for block in blocks[rules[0] + (blocks[rules[0]].text[0] != "-") : rules[1] + 1]:
            block.skip = Skip.CREDITS
    last = blocks[-60:]
    for block in last[next((i for i, b in enumerate(last) if b.text.startswith("底本：")), len(last)) :]:
        block.skip = Skip.CREDITS
