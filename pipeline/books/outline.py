"""Finds headings that are not marked as such, and joins lines that belong together."""

from __future__ import annotations

import re
from itertools import pairwise

from pipeline.books.book import Block, has_words
from pipeline.books.roman import ROMAN

_COUNT = (
    "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|"
    "(?:twen|thir|for|fif|six|seven|eigh|nine)ty|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|"
    "tenth|eleventh|twelfth|last|premier|première|primero|primo|eins|uno"
)
_NUMBER = rf"(?:[0-9]{{1,4}}|{ROMAN}|[ivxl]{{1,7}}|(?i:(?:the )?(?:{_COUNT})(?:[- ](?:{_COUNT}))?))\b"
_HAN_NUMBER = "[0-9０-９〇零一二三四五六七八九十百千]{1,6}"
_CHAPTER_WORDS = (
    "chapter|chap\\.|canto|stave|letter|chapitre|kapitel|cap[ií]tulo|capitolo|hoofdstuk|rozdział|глава"
)
_PART_WORDS = "part|book|volume|vol\\.|act|partie|livre|teil|buch|parte|libro|tome|часть|книга"
_SECTION_WORDS = (
    "preface|foreword|introduction|prologue|epilogue|afterword|conclusion|postscript|interlude|dedication|"
    "acknowledge?ments|appendix(?: [A-Z]{1,3})?|notes|footnotes|endnotes|index|glossary|"
    "(?:table of )?contents|(?:list of )?illustrations|"
    "préface|épilogue|vorwort|nachwort|pr[oó]log[o]?|ep[ií]log[o]?"
)
# What may follow a label on its line: nothing, or a title. "Chapter 3 was dull." is a sentence.
_TITLE = r"(?:[.:]?$|\s*[.:—–-]+\s*\S.*|\n.*|\s+(?![a-zß-ÿ]).*[^.!?,\"”]$)"
CHAPTER = re.compile(
    rf"(?![a-z])(?i:{_CHAPTER_WORDS}) +{_NUMBER}{_TITLE}|(?:第{_HAN_NUMBER}[章回話话]|제 ?[0-9]+ ?장)[^。]*"
    r"|\w+(?:tes|TES) (?:Kapitel|KAPITEL)\.?",
    re.DOTALL,
)
PART = re.compile(
    rf"(?![a-z])(?i:{_PART_WORDS}) +{_NUMBER}{_TITLE}|第{_HAN_NUMBER}[部卷巻編][^。]*", re.DOTALL
)
_SECTION = re.compile(rf"(?![a-z])(?i:{_SECTION_WORDS})(?:[.:]?|: .*[^.])")
_BARE_NUMBER = re.compile(rf"(?:[0-9]{{1,3}}|{ROMAN}|{_HAN_NUMBER})\.?")
_NUMBERED_TITLE = re.compile(rf"(?:[0-9]{{1,3}}|{ROMAN})(?:\.\s|\n)[^a-z]+")
_ONLY_A_LABEL = re.compile(rf"(?:(?i:{_CHAPTER_WORDS}) +)?{_NUMBER}[.:]?")
_UNDERLINED = re.compile(r"[^\n]+\n(?:={3,}|-{3,})")
_FINISHED = re.compile(r"[.!?…:;。！？][\W_]{0,4}$")
_LONGEST_HEADING = 120
_LONGEST_VERSE = 90


def is_label(text: str) -> bool:
    """Whether the text says by itself that it is a heading."""
    if len(text) > _LONGEST_HEADING * 2:
        return False
    return any(pattern.fullmatch(text) for pattern in (CHAPTER, PART, _SECTION))


def find_headings(blocks: list[Block]) -> None:
    """Marks labelled headings; where they are few, numbers; where those are few, titles in capitals."""
    short = [b for b in blocks if not b.skip and b.kind == "text" and 0 < len(b.text) <= _LONGEST_HEADING * 2]
    for block in short:
        if is_label(text := block.text.strip("_*= ")) or _UNDERLINED.fullmatch(block.text):
            block.kind, block.level = "heading", 1 if PART.fullmatch(text) else 2
    if sum(bool(CHAPTER.fullmatch(block.text)) for block in blocks if not block.skip) > 1:
        return
    numbered = [b for b in short if _BARE_NUMBER.fullmatch(b.text) or _NUMBERED_TITLE.fullmatch(b.text)]
    if len(numbered) < 2:
        before_prose = {one for one, two in pairwise(blocks) if _is_prose(two.text)}
        numbered = [b for b in short if b in before_prose and b.text.isupper() and _is_title(b.text)]
    for block in numbered if len(numbered) > 1 else ():
        block.kind, block.level = "heading", 2


def join_lines(blocks: list[Block]) -> list[Block]:
    """Joins a chapter's number to its title, a stanza's lines, and the halves of a broken sentence."""
    joined: list[Block] = []
    last_line = ""
    for block in blocks:
        line = block.text
        if joined and (gap := _gap_between(joined[-1], last_line, block)):
            joined[-1].absorb(block, gap)
        else:
            joined.append(block)
        last_line = line or last_line
    return joined


def _gap_between(one: Block, last_line: str, two: Block) -> str | None:
    if one.document is not two.document or one.skip or two.skip or not has_words(one.text[:200]):
        return None
    if one.kind == "heading":
        is_title = two.kind == "heading" or (_is_title(two.text) and two.text[:1].strip("“\"'_").istitle())
        is_title = is_title or (two.text.isupper() and len(two.text) < _LONGEST_HEADING)
        is_label_too = _ONLY_A_LABEL.fullmatch(two.text) or is_label(two.text)
        return "\n" if _ONLY_A_LABEL.fullmatch(one.text) and is_title and not is_label_too else None
    if one.kind != "text" or two.kind != "text" or len(one.text) > 20_000:
        return None
    if not two.text:
        return " "  # Only a page number.
    if not has_words(two.text):
        return None
    if one.group is not None and one.group == two.group:
        short = max(len(last_line), len(two.text)) <= _LONGEST_VERSE
        if short and not _FINISHED.search(last_line[-6:]):
            return "\n"
    return " " if two.text[0].islower() and re.search(r"[^\W\d],?$", last_line[-2:]) else None


def _is_title(text: str) -> bool:
    words = re.findall(r"[^\W\d][\w'’]*", text)
    capitalised = all(word[0].isupper() for word in words if len(word) > 4)
    return bool(words) and len(text) <= 70 and capitalised and not re.search(r"[,;!?\"”]$|[a-z]\.$", text)


def _is_prose(text: str) -> bool:
    return len(text) > 100 and not text.isupper()
