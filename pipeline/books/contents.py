"""Skips the contents lists that a book prints among its text."""

from __future__ import annotations

import re
from collections import Counter
from itertools import accumulate, groupby

from pipeline.books.book import Block, Skip, has_words
from pipeline.books.cutting import speech_length
from pipeline.books.outline import CHAPTER, is_label, is_only_a_label
from pipeline.languages import in_any

_TITLE = re.compile(rf"[\W_]*{in_any('contents_titles')}[\W_]*", re.IGNORECASE)
_PAGE_AT_LINE_END = re.compile(r"\S[ .\t]+(?:[0-9]{1,4}|[ivxl]{1,6})$", re.MULTILINE)
_STARTS_WITH_A_NUMBER = re.compile(r"(?:[0-9]{1,3}|[IVXLC]{1,8})(?:[.:)\t]| ?[-–—]| [A-ZÀ-ÞА-Я])")
_LEADING_WORD = re.compile(
    f"{in_any('chapter_words')}|{in_any('part_words')}|the|an?|l[ea]s?|el|il|der|die|das|o"
)
_SENTENCE = re.compile(r"(?:[a-zß-ÿа-я]{2} [a-zß-ÿа-я]+ [a-zß-ÿа-я]+[.!?]|[。．]|[다요][.!?])[\"”»«」]?$")
_LONGEST_ENTRY = 160


def skip_contents(blocks: list[Block]) -> None:
    titles = [
        index for index, block in enumerate(blocks) if _TITLE.fullmatch(block.text[:60].partition("\n")[0])
    ]
    short = (block.text for block in blocks if titles and len(block.text) <= 2 * _LONGEST_ENTRY)
    lines = Counter(_words(line) for text in short for line in text.split("\n"))
    for index in titles:
        if not blocks[index].skip:
            _skip_list(blocks, index, lines)
    _skip_link_lists(blocks)
    _skip_repeated_labels(blocks)


def _skip_repeated_labels(blocks: list[Block]) -> None:
    """Chapter headings with nothing between them, which all come again, are a contents list."""
    keys = [None if block.skip or not is_label(block.text) else _entry_key(block.text) for block in blocks]
    last = {key: index for index, key in enumerate(keys)}
    for repeats, group in groupby(range(len(blocks)), lambda i: keys[i] is not None and last[keys[i]] > i):
        run = [blocks[index] for index in group]
        if repeats and len({_entry_key(b.text) for b in run if CHAPTER.fullmatch(b.text)}) > 1:
            # The run may end with the real heading of chapter 1, if a later part has that heading too.
            chapter = next(block for block in run if CHAPTER.fullmatch(block.text))
            is_real = _entry_key(run[-1].text) == _entry_key(chapter.text)
            for block in run[:-1] if is_real else run:
                block.skip = Skip.CONTENTS
            return


def _skip_list(blocks: list[Block], heading: int, lines: Counter[str]) -> None:
    """The list ends where its first entry comes again, or just before the first prose."""
    end, seen, counts_again = heading + 1, list[str](), False
    while end < min(len(blocks), heading + 3000):
        block = blocks[end]
        is_link = block.linked > len(block.text) / 2
        if block.document is not blocks[heading].document or (block.kind == "heading" and not is_link):
            break
        comes_again = not is_link and _entry_key(block.text) in seen[: 1 if counts_again else 3]
        if comes_again and not _has_a_page(blocks[end : end + 2]):
            if not _counts_on(blocks[end : end + 2]):
                break
            counts_again = True
        if not is_link and not _is_entries(block.text):
            # The last entries may really be the heading of this prose.
            labels = [i for i in range(max(heading + 2, end - 2), end) if _could_head(blocks[i])]
            end = min(labels, default=end)
            break
        if len(seen) < 3 and has_words(block.text):
            seen.append(_entry_key(block.text))
        end += 1
    # A dedication or a motto may follow: the list ends where sure entries stop outnumbering other lines.
    scores = [0, *accumulate(_score(block, lines) for block in blocks[heading + 1 : end])]
    if max(scores) > 0 or blocks[heading].text.count("\n") > 1:
        end = heading + len(scores) - scores[::-1].index(max(scores))
    if end > heading + 1 or "\n" in blocks[heading].text:
        for block in blocks[heading:end]:
            block.skip = block.skip or Skip.CONTENTS


def _has_a_page(blocks: list[Block]) -> bool:
    """Two chapters may have the same title, but only the list gives it a page and goes on with an entry."""
    text = blocks[0].text
    is_entry = _PAGE_AT_LINE_END.search(text) and not is_label(text) and len(text) <= _LONGEST_ENTRY
    return bool(is_entry) and _is_entries(blocks[-1].text)


def _counts_on(blocks: list[Block]) -> bool:
    """Two chapters with nothing between them: the list goes on, with a part that counts from one again."""
    lines = "\n".join(block.text[:400] for block in blocks).split("\n")[:2]
    return len(lines) == 2 and all(is_only_a_label(line) or CHAPTER.fullmatch(line) for line in lines)


def _score(block: Block, lines: Counter[str]) -> int:
    """Above 0 for what is surely an entry: a link, a label, a line with a number, or one that comes again."""
    if not has_words(block.text):
        return 0
    if block.linked or block.stands_alone or _is_numbered_list(block.text):
        return 3
    own = block.text.split("\n")
    sure = sum(
        bool(is_label(line) or is_only_a_label(line) or _STARTS_WITH_A_NUMBER.match(line))
        or bool(_PAGE_AT_LINE_END.search(line) and not re.search(r"(?:1[5-9]|20)[0-9]{2}$", line))
        or lines[_words(line)] > 1
        for line in own
    )
    return 2 * sure if sure >= len(own) / 3 else -1


def _words(text: str) -> str:
    return "".join(re.findall(r"[^\W_]+", text)).casefold()


def _could_head(block: Block) -> bool:
    if block.linked or "\n" in block.text or len(block.text) > 70:
        return False
    return is_label(block.text) or not _PAGE_AT_LINE_END.search(block.text)


def _entry_key(text: str) -> str:
    """An entry's first words, which its heading repeats."""
    words = re.findall(r"\w+", text[:60].partition("\n")[0].lower())
    return " ".join(words[: 2 if words and _LEADING_WORD.fullmatch(words[0]) else 1])


def _is_entries(text: str) -> bool:
    lines = text.split("\n")
    is_numbered = _STARTS_WITH_A_NUMBER.match(text)
    if is_numbered and len(text) < 500 and _PAGE_AT_LINE_END.search(lines[-1]):
        return True
    is_sentence = _SENTENCE.search(text[-60:]) and not (is_numbered or is_label(lines[0]))
    return _is_numbered_list(text) or (max(map(speech_length, lines)) <= _LONGEST_ENTRY and not is_sentence)


def _is_numbered_list(text: str) -> bool:
    numbers = len(re.findall(r"(?i:\bchapter\b|\b[IVXL]+\.)|\b(?:[0-9]+|[IVXLC]{2,})\b", text))
    return numbers >= 3 and numbers > len(text) / 90


def _skip_link_lists(blocks: list[Block]) -> None:
    """Three or more lines in a row that are only links into the book are a contents list."""
    run: list[Block] = []
    for block in [*blocks, None]:
        if block and block.text and block.kind == "text" and block.linked >= 0.7 * len(block.text):
            run.append(block)
        elif block is None or block.text:
            for entry in run if sum(entry.text.count("\n") + 1 for entry in run) >= 3 else ():
                entry.skip = entry.skip or Skip.CONTENTS
            run = []
