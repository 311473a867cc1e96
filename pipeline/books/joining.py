"""Joins blocks that belong together."""

from __future__ import annotations

import re

from pipeline.books.book import DROP_CAPITAL, Block, Document, has_words
from pipeline.books.outline import LONGEST_VERSE, is_title_of, sentence_titles

_FINISHED = re.compile(r"[.!?…:;。！？][\W_]{0,4}$")


def join_lines(blocks: list[Block]) -> list[Block]:
    """Joins a chapter's number to its title, a stanza's lines, and the halves of a broken sentence."""
    joined: list[Block] = []
    last_line = ""
    stanzas, titles = _stanzas(blocks), sentence_titles(blocks)
    for block in blocks:
        line = block.text
        if block in titles and joined[-1].kind == "heading" and joined[-1].document is block.document:
            joined[-1].absorb(block, "\n")
        elif joined and (gap := _gap_between(joined[-1], last_line, block, stanzas)) is not None:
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
        if max(map(len, own)) <= LONGEST_VERSE
        and sum(not _FINISHED.search(t[-6:]) for t in own) >= len(own) / 3
    }


def _gap_between(
    one: Block, last_line: str, two: Block, stanzas: set[tuple[Document, int | None]]
) -> str | None:
    if one.document is not two.document or one.skip or two.skip or not has_words(one.text[:200]):
        return None
    if one.kind == "heading":
        return "\n" if is_title_of(one, two) else None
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
        short = max(len(last_line), len(two.text)) <= LONGEST_VERSE
        if (one.document, one.group) in stanzas or (short and not _FINISHED.search(last_line[-6:])):
            return "\n"
    if not two.text[0].islower():
        return None
    if re.search(r"[^\W\d]-$", last_line[-2:]):
        return ""
    return " " if re.search(r"[^\W\d],?$", last_line[-2:]) else None
