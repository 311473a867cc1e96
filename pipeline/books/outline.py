"""Finds headings that are not marked as such."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise, takewhile

from pipeline.books.book import Block
from pipeline.books.cutting import CHARACTERS_PER_SECOND, speech_length
from pipeline.languages import HAN_NUMBER, in_any
from pipeline.languages.roman import ROMAN, roman_value

_ORDINAL = in_any("ordinal_words")
_COUNT = rf"(?:{_ORDINAL}|{in_any('number_words')})\b"
_IN_WORDS = rf"(?i:(?:the )?(?=\w)(?:(?:[- ](?:(?:and|et|y|e)[- ])?)?{_COUNT}){{1,5}})"
_NUMBER = rf"(?:[0-9]{{1,4}}[ºª]?|{ROMAN}|[ivxl]{{1,7}}|{_IN_WORDS})\b"
_BEFORE_ITS_WORD = (
    r"(?:(?:[0-9]{1,3}|[IVX]{1,5})(?:\.?[ºª°]|\.|e|[eè]?re|ème) "
    rf"|(?i:(?:the )?(?:\w+-(?:et-)?|\w+дцать )?(?:{_ORDINAL} ){{1,2}}))"
)
_CHAPTER_WORDS = in_any("chapter_words")
_SMALL = "[a-zß-ÿа-яё]"
# What may follow a label on its line: nothing, or a title. "Chapter 3 was dull." is a sentence.
_MARKED_TITLE = r"[.:]?$|\s*[.:—–-]+\s*\S.*|\n.*"
_TITLE = rf"(?:{_MARKED_TITLE}|\s+(?!{_SMALL}).*[^.!?,\"”。]$)"
CHAPTER, PART = (
    re.compile(
        rf"(?!{_SMALL})(?:(?i:{in_any(words)}) +{_NUMBER}{_TITLE}"
        rf"|{_BEFORE_ITS_WORD}(?i:{in_any(words)})(?:{_MARKED_TITLE}))"
        rf"|{in_any(heading)}",
        re.DOTALL,
    )
    for words, heading in (("chapter_words", "chapter_heading"), ("part_words", "part_heading"))
)
_SECTION = re.compile(
    rf"(?!{_SMALL})(?i:{in_any('section_words')})(?:[.:]?|: .*[^.])|{in_any('section_heading')}"
)
_MINOR = re.compile(in_any("minor_heading"))
_NUMBERED = re.compile(
    rf"(?P<word>(?i:{_CHAPTER_WORDS}) +)?(?P<number>{_NUMBER}|{HAN_NUMBER})"
    r"(?:[.:]?|(?:[.:]\s|\n|、| [-–—] |(?<=[0-9]{2}) (?=[\u3040-\ud7a3]))(?P<title>.+))",
    re.DOTALL,
)
_ORNAMENTED = re.compile(
    rf"(?:[-–—~*•·=_#§] ?|[\[(（【〈<]){{1,4}}([0-9]{{1,3}}|{ROMAN}|{HAN_NUMBER})\.?"
    r"(?: ?[-–—~*•·=_#§]|[\])）】〉>]){1,4}(?=$|\n)"
)
_ONE = rf"(?:0*1|I|{in_any('first_words')})"
_FIRST = re.compile(
    rf"(?i)(?:(?:{_CHAPTER_WORDS}) +(?:the )?)?{_ONE}(?:$|[.:)、]| (?=[\u3040-\ud7a3])|\s*[-–—] ?|\n)"
    rf"|(?:{_CHAPTER_WORDS}) +{_ONE} |{_ONE} (?:{_CHAPTER_WORDS})\b|{in_any('first_heading')}"
)
_WORD_LAST = re.compile(rf"(?i)\S+ {_CHAPTER_WORDS}[.:]?|第\S{{1,12}}[章回话話]|제? ?\w{{1,4}} ?[장화]")
_MARKED = re.compile(r"={2,} ?[^=\n]+ ?={2,}")
_UNDERLINED = re.compile(r"[^\n]+\n(?:={3,}|-{3,})")
_OPENS_SPEECH = "\"'“‘„«»「—–"
_LONGEST_HEADING = 120
_LONGEST_LABELLED = 360
_SHORT_STATEMENT = re.compile(r"[¿¡]?\w[^\n]{0,58}[^\n,:;\"”»」]")
# Speech would end with a stop or a comma.
_QUOTED_TITLE = re.compile(r"[“\"«„»](\w[^\n]{0,60}\w)[”\"»“«]")
_PART_OF_A_WORK = re.compile(
    rf"(?!{_SMALL}){_BEFORE_ITS_WORD}(?i:{in_any('part_words')}) "
    rf"(?i:of|d[aeiou]|de[lrs]|della) [^.!?,:;]{{3,70}}"
)
_EXCLAIMED = re.compile(r"[¿¡]?\w[\w ]{1,40}[!?]")
_ENOUGH_TITLES = 8
LONGEST_VERSE = 90
_SENTENCE = re.compile(r"[.!?…。！？][\W_]{0,4}$|[」”]$")
LONGEST_CHAPTER = 2 * 3600 * CHARACTERS_PER_SECOND


def is_label(text: str) -> bool:
    """Whether the text says by itself that it is a heading."""
    return len(text) <= _LONGEST_LABELLED and text[:1] not in _OPENS_SPEECH and _is_label(text)


@lru_cache(maxsize=4096)
def _is_label(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (CHAPTER, PART, _SECTION, _MINOR))


def is_part(title: str) -> bool:
    """For what is known to be a heading."""
    return bool(PART.fullmatch(title) or _PART_OF_A_WORK.fullmatch(title))


def is_in_capitals(text: str) -> bool:
    """Words in italics aside. Japanese prose about a Mr K is not."""
    return re.sub("(?<= )\\W?_[^_]+_", "", text).isupper() and speech_length(text) == len(text)


def is_numbered(text: str) -> bool:
    """Whether it could be a heading such as `3. The Quay`, if other numbers count on from it."""
    return len(text) <= _LONGEST_HEADING and bool(_NUMBERED.fullmatch(text)) and not _SENTENCE.search(text)


def without_ornaments(text: str) -> str:
    """`II` for a first line such as `-II-`, `~ II ~` or `(II)`."""
    match = _ORNAMENTED.match(text)
    return match[1] + text[match.end() :] if match else text


def is_first_chapter(title: str) -> bool:
    return _FIRST.match(without_ornaments(title)) is not None


def is_only_a_label(text: str) -> bool:
    """`Chapter 2`, `II` or `Two`, with no title."""
    if match := _NUMBERED.fullmatch(without_ornaments(text)):
        return not match["title"]
    return bool(_WORD_LAST.fullmatch(text) and CHAPTER.fullmatch(text))


def split_at_labels(blocks: list[Block]) -> list[Block]:
    """Frees headings that only a line break parts from their prose."""
    return [part for block in blocks for part in block.split(_borders_of_labels(block))]


def _borders_of_labels(block: Block) -> list[int]:
    if "\n" not in block.text or block.skip or block.stands_alone or block.linked > len(block.text) / 2:
        return []
    lines = block.text.split("\n")
    borders, start = [], 0
    for index, line in enumerate(lines[:-1]):
        if len(line) <= _LONGEST_HEADING and (is_label(line) or (not index and is_only_a_label(line))):
            following = [text for text in lines[index + 1 : index + 4] if not is_label(text)]
            # One short sentence may be the chapter's title, and a bare number may head a stanza.
            sentences = sum(bool(_SENTENCE.search(text[-6:])) for text in following)
            is_long = any(speech_length(text) > LONGEST_VERSE for text in following)
            is_marked = block.kind == "heading"
            if sentences > is_marked and (is_long or is_label(line)) and not is_label(lines[index + 1]):
                title = lines[index + 1] if is_only_a_label(line) and _is_title(lines[index + 1]) else None
                borders += [start - 1, start + len(line) + (len(title) + 1 if title else 0)]
        start += len(line) + 1
    return sorted({border for border in borders if 0 < border < len(block.text)})


def undivided(blocks: list[Block], is_start: Callable[[Block], bool]) -> list[list[Block]]:
    """The stretches between starts that must be several chapters, if they are most of the book."""
    stretches: list[list[Block]] = []
    for block in blocks:
        if not stretches or is_start(block):
            stretches.append([])
        stretches[-1].append(block)
    sizes = [sum(len(block.text) for block in own if not block.skip) for own in stretches]
    whole = sum(sizes)
    found = [
        (own, size)
        for own, size in zip(stretches, sizes, strict=True)
        if size > min(0.85 * whole, LONGEST_CHAPTER) or len(set(filter(_is_chapter, own))) > 1
    ]
    return [own for own, _ in found] if sum(size for _, size in found) > whole / 2 else []


def _is_chapter(block: Block) -> bool:
    return not block.skip and is_label(block.text) and bool(CHAPTER.fullmatch(block.text))


def find_headings(blocks: list[Block]) -> None:
    """Marks labelled headings; where they are few, numbers; where those are few, titles that stand out."""
    short = [b for b in blocks if not b.skip and b.kind == "text" and 0 < len(b.text) <= _LONGEST_LABELLED]
    for block in short:
        text = block.text.strip("_*= ")
        if is_label(text) or _UNDERLINED.fullmatch(block.text) or _MARKED.fullmatch(block.text):
            block.kind, block.level = (
                "heading",
                1 if PART.fullmatch(text) else 3 if _MINOR.fullmatch(text) else 2,
            )
    # One such line might be prose: "The first part of the night".
    parts = [block for block in short if _PART_OF_A_WORK.fullmatch(block.text)]
    for block in parts if len(parts) > 1 and sum(map(_is_chapter, blocks)) > len(parts) else ():
        block.kind, block.level = "heading", 1
    if sum(map(_is_chapter, blocks)) > 1 or sum(bool(_MINOR.fullmatch(block.text)) for block in short) > 1:
        return
    worded = [block for block in blocks if block.text and not block.skip]
    candidates = {block for block in short if not block.stands_alone}
    found = _numbered(worded, candidates)
    if len(found) < 2:
        set_apart = _set_apart(worded)
        found = [
            block
            for index, block in enumerate(worded[:-1])
            if block in candidates and not block.text[0].islower()
            if (is_in_capitals(block.text) and _is_title(block.text) and _is_prose(worded[index + 1].text))
            or (block in set_apart and _heads_prose(block, worded[index + 1 : index + 6], set_apart))
        ]
        if len(found) >= _ENOUGH_TITLES:  # Then one may end as speech does, if it has space below it too.
            found += [
                block
                for block, below in pairwise(worded)
                if block in candidates and {block, below} <= set_apart and _EXCLAIMED.fullmatch(block.text)
            ]
    for block in found if len(found) > 1 else ():
        block.kind, block.level = "heading", 2


def _numbered(blocks: list[Block], candidates: set[Block]) -> list[Block]:
    """Numbers that count up with text between them, unlike a year or a list's items."""
    matches = [_NUMBERED.fullmatch(without_ornaments(b.text)) if b in candidates else None for b in blocks]
    found = [
        (block, _value(match["number"]))
        for block, (match, following) in zip(blocks, pairwise(matches), strict=False)
        if match and not match["word"] and not _is_next(match, following) and not block.text[0].islower()
        if not (match["title"] and match["number"] in ("D", "M"))  # As in `M. Roux reprit:`.
        if not match["title"] or is_in_capitals(match["title"]) or _is_title(match["title"], shortest=99)
    ]
    if not any(value is None and is_first_chapter(block.text) for block, value in found):
        # "Once" and "Due" are numbers in some language, but no book counts from them.
        found = [(block, value) for block, value in found if value is not None or not block.text.isascii()]
    counting = {
        block
        for (one, low), (two, high) in pairwise(found)
        if low is None or high is None or 0 < high - low <= 2
        for block in (one, two)
    }
    return [block for block, _ in found if block in counting]


def _is_next(match: re.Match[str], following: re.Match[str] | None) -> bool:
    """Whether two lines in a row are items of a list. `VII` and `D. Gloria` are not."""
    if following is None:
        return False
    low, high = _value(match["number"]), _value(following["number"])
    return low is None or high is None or high <= low + 2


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


def sentence_titles(blocks: list[Block]) -> set[Block]:
    """Titles that look like sentences. Only a book that has one under nearly every number shows them up."""
    worded = [block for block in blocks if block.text and not block.skip]
    below = [i for i, b in enumerate(worded[:-1], 1) if b.kind == "heading" and is_only_a_label(b.text)]
    short = {
        worded[index]
        for index in below
        if _SHORT_STATEMENT.fullmatch(worded[index].text) and not is_label(worded[index].text)
        if any(_is_prose(b.text) for b in takewhile(lambda b: b.kind == "text", worded[index : index + 12]))
    }
    is_varied = len({block.text for block in short}) >= _ENOUGH_TITLES
    return short if is_varied and len(short) >= 0.9 * len(below) else set()


def is_title_of(label: Block, block: Block) -> bool:
    """Whether the block is the title that goes with the chapter's number before it."""
    text = block.text
    if not is_only_a_label(label.text) or is_only_a_label(text):
        return False
    if is_label(text):
        return _SECTION.fullmatch(text) is not None  # Chapter 1 may be called "Introduction".
    if block.kind == "heading" or (len(text) < _LONGEST_HEADING and is_in_capitals(text)):
        return True
    if quoted := _QUOTED_TITLE.fullmatch(text):
        text = quoted[1]
    return _is_title(text) and text.lstrip("“\"'_")[:1].istitle()


def _is_title(text: str, *, shortest: int = 5) -> bool:
    """Words of `shortest` letters or more must have a capital."""
    words = re.findall(r"[^\W\d][\w'’]*(?:-\w+)*", text)
    capitalised = all(word[0].isupper() for word in words if len(word) >= shortest)
    return (
        bool(words)
        and len(text) <= 70
        and capitalised
        and not re.search(rf"[,;!?\"”»«」。．！？，…]$|(?:{_SMALL}|[가-힣])\.$", text)
    )


def _heads_prose(block: Block, following: list[Block], set_apart: set[Block]) -> bool:
    """Most languages capitalise only a title's first word, and a chapter may open with a few short lines."""
    if (
        not _is_title(block.text, shortest=99)
        or not block.text[0].isalnum()
        or block.text.endswith((":", "..."))
    ):
        return False
    own = [following[0], *takewhile(lambda other: other not in set_apart, following[1:])]
    is_sentence = _SENTENCE.search(own[0].text[-6:]) or len(own[0].text) > 30
    return bool(is_sentence) and any(_is_prose(other.text) for other in own)


def _is_prose(text: str) -> bool:
    return speech_length(text) > 100 and not is_in_capitals(text)
