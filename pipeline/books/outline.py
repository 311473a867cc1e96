"""Finds headings that are not marked as such, and joins lines that belong together."""

from __future__ import annotations

import re
from itertools import pairwise

from pipeline.books.book import DROP_CAPITAL, Block, Document, has_words
from pipeline.languages import HAN_NUMBER, in_any
from pipeline.languages.roman import ROMAN, roman_value

_COUNT = in_any("number_words")
_NUMBER = rf"(?:[0-9]{{1,4}}|{ROMAN}|[ivxl]{{1,7}}|(?i:(?:the )?(?:{_COUNT})(?:[- ](?:{_COUNT}))?))\b"
_CHAPTER_WORDS = in_any("chapter_words")
# What may follow a label on its line: nothing, or a title. "Chapter 3 was dull." is a sentence.
_TITLE = r"(?:[.:]?$|\s*[.:—–-]+\s*\S.*|\n.*|\s+(?![a-zß-ÿ]).*[^.!?,\"”]$)"
CHAPTER, PART = (
    re.compile(rf"(?![a-z])(?i:{in_any(words)}) +{_NUMBER}{_TITLE}|{in_any(heading)}", re.DOTALL)
    for words, heading in (("chapter_words", "chapter_heading"), ("part_words", "part_heading"))
)
_SECTION = re.compile(rf"(?![a-z])(?i:{in_any('section_words')})(?:[.:]?|: .*[^.])")
_NUMBERED = re.compile(
    rf"(?P<number>{_NUMBER}|{HAN_NUMBER})(?:[.:]?|(?:[.:]\s|\n| [-–—] )(?P<title>.+))", re.DOTALL
)
_FIRST = re.compile(
    rf"(?i)(?:(?:{_CHAPTER_WORDS}) +(?:the )?)?(?:0*1|I|{in_any('first_words')})(?:$|[.:)]|\s*[-–—] ?|\n)"
    rf"|(?:{_CHAPTER_WORDS}) +(?:0*1|I|one) |{in_any('first_heading')}"
)
_ONLY_A_LABEL = re.compile(rf"(?:(?i:{_CHAPTER_WORDS}) +)?{_NUMBER}[.:]?")
_MARKED = re.compile(r"={2,} ?[^=\n]+ ?={2,}")
_UNDERLINED = re.compile(r"[^\n]+\n(?:={3,}|-{3,})")
_FINISHED = re.compile(r"[.!?…:;。！？][\W_]{0,4}$")
_LONGEST_HEADING = 120
_LONGEST_VERSE = 90


def is_label(text: str) -> bool:
    """Whether the text says by itself that it is a heading."""
    if len(text) > _LONGEST_HEADING * 2:
        return False
    return any(pattern.fullmatch(text) for pattern in (CHAPTER, PART, _SECTION))


def is_first_chapter(title: str) -> bool:
    return _FIRST.match(title) is not None


def is_only_a_label(text: str) -> bool:
    """`Chapter 2`, `II` or `Two`, with no title."""
    return _ONLY_A_LABEL.fullmatch(text) is not None


def find_headings(blocks: list[Block]) -> None:
    """Marks labelled headings; where they are few, numbers; where those are few, titles that stand out."""
    short = [b for b in blocks if not b.skip and b.kind == "text" and 0 < len(b.text) <= _LONGEST_HEADING * 2]
    for block in short:
        text = block.text.strip("_*= ")
        if is_label(text) or _UNDERLINED.fullmatch(block.text) or _MARKED.fullmatch(block.text):
            block.kind, block.level = "heading", 1 if PART.fullmatch(text) else 2
    if sum(bool(CHAPTER.fullmatch(block.text)) for block in blocks if not block.skip) > 1:
        return
    worded = [block for block in blocks if block.text and not block.skip]
    candidates = {block for block in short if not block.stands_alone}
    found = _numbered(worded, candidates)
    if len(found) < 2:
        titles = [
            one
            for one, two in pairwise(worded)
            if one in candidates and _is_prose(two.text) and _is_title(one.text)
        ]
        set_apart = _set_apart(worded)
        found = [b for b in titles if b.text.isupper() or (b in set_apart and b.text[0].isupper())]
    for block in found if len(found) > 1 else ():
        block.kind, block.level = "heading", 2


def _numbered(blocks: list[Block], candidates: set[Block]) -> list[Block]:
    """Numbers that count up with text between them, unlike a year or a list's items."""
    matches = [_NUMBERED.fullmatch(block.text) if block in candidates else None for block in blocks]
    found = [
        (block, _value(match["number"]))
        for block, (match, following) in zip(blocks, pairwise(matches), strict=False)
        if match and not following and not block.text[0].islower()
        if not match["title"] or match["title"].isupper() or _is_title(match["title"], shortest=99)
    ]
    counting = {
        block
        for (one, low), (two, high) in pairwise(found)
        if low is None or high is None or 0 < high - low <= 2
        for block in (one, two)
    }
    return [block for block, _ in found if block in counting]


def _value(number: str) -> int | None:
    """None for a number in words."""
    if number.isdecimal():
        return int(number)
    return roman_value(number) if re.fullmatch(ROMAN, number) else None


def _set_apart(blocks: list[Block]) -> set[Block]:
    """The blocks that have more empty lines above them than most."""
    gaps = {
        two: max(two.document.text.count(end, one.offsets[-1], two.offsets[0]) for end in "\r\n")
        for one, two in pairwise(blocks)
        if one.document is two.document
    }
    usual = min(gaps.values(), default=0) if len(gaps) < 20 else sorted(gaps.values())[len(gaps) // 2]
    return {block for block, gap in gaps.items() if gap > max(usual, 1)}


def join_lines(blocks: list[Block]) -> list[Block]:
    """Joins a chapter's number to its title, a stanza's lines, and the halves of a broken sentence."""
    joined: list[Block] = []
    last_line = ""
    stanzas = _stanzas(blocks)
    for block in blocks:
        line = block.text
        if joined and (gap := _gap_between(joined[-1], last_line, block, stanzas)) is not None:
            joined[-1].absorb(block, gap)
        else:
            joined.append(block)
        last_line = line or last_line
    return joined


def _stanzas(blocks: list[Block]) -> set[tuple[Document, int | None]]:
    """The groups whose lines are all short, and often end inside a sentence."""
    lines: dict[tuple[Document, int | None], list[str]] = {}
    for block in blocks:
        if block.group is not None and block.kind == "text" and block.text:
            lines.setdefault((block.document, block.group), []).append(block.text)
    return {
        group
        for group, own in lines.items()
        if max(map(len, own)) <= _LONGEST_VERSE
        and sum(not _FINISHED.search(t[-6:]) for t in own) >= len(own) / 3
    }


def _gap_between(
    one: Block, last_line: str, two: Block, stanzas: set[tuple[Document, int | None]]
) -> str | None:
    if one.document is not two.document or one.skip or two.skip or not has_words(one.text[:200]):
        return None
    if one.kind == "heading":
        return "\n" if _is_title_of(one, two) else None
    if one.kind != "text" or two.kind != "text" or len(one.text) > 20_000:
        return None
    if not two.text:
        return " "  # Only a page number.
    if not has_words(two.text) or one.stands_alone or two.stands_alone:
        return None
    if re.fullmatch(DROP_CAPITAL, one.text) and (rest := re.match(r"[a-z]+|[A-Z]+\b", two.text)):
        is_word = len(re.findall(rf"(?i)\b{rest[0]}\b(?<!['’].)", two.document.text)) > 1
        return " " if one.text[-1] in "AIO" and is_word else ""
    if one.group is not None and one.group == two.group:
        short = max(len(last_line), len(two.text)) <= _LONGEST_VERSE
        if (one.document, one.group) in stanzas or (short and not _FINISHED.search(last_line[-6:])):
            return "\n"
    if not two.text[0].islower():
        return None
    if re.search(r"[^\W\d]-$", last_line[-2:]):
        return ""
    return " " if re.search(r"[^\W\d],?$", last_line[-2:]) else None


def _is_title_of(label: Block, block: Block) -> bool:
    text = block.text
    if not is_only_a_label(label.text) or is_only_a_label(text) or is_label(text):
        return False
    if block.kind == "heading" or (text.isupper() and len(text) < _LONGEST_HEADING):
        return True
    return _is_title(text) and text.lstrip("“\"'_")[:1].istitle()


def _is_title(text: str, *, shortest: int = 5) -> bool:
    """Words of `shortest` letters or more must have a capital."""
    words = re.findall(r"[^\W\d][\w'’]*", text)
    capitalised = all(word[0].isupper() for word in words if len(word) >= shortest)
    return bool(words) and len(text) <= 70 and capitalised and not re.search(r"[,;!?\"”]$|[a-z]\.$", text)


def _is_prose(text: str) -> bool:
    return len(text) > 100 and not text.isupper()
