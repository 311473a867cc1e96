"""Skips legal matter and Project Gutenberg's additions, but not credits that are written to be heard."""

from __future__ import annotations

import re
from itertools import groupby, takewhile

from pipeline.books.book import Block, Skip
from pipeline.languages import in_any

_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG|\*END\*? ?THE SMALL PRINT", re.IGNORECASE)
_END = re.compile(r"(?:\*\*\* ?)?END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG", re.IGNORECASE)
_FILE_NOTE = re.compile(
    r"^\W*(?:Produced|E-?text prepared|Transcribed|Scanned|This (?:e-?)?(?:[Bb]ook|text|file) was \w+) "
    r"(?:by|from)\b|Project Gutenberg|Distributed Proofread|Internet Archive|^Note: +Images of the original"
    r"|^This file should be named|^(?:Author|Title|Language|Encoding): |\(e-?text transcriber's note\)"
    r"|[0-9]-[h08]\.(?:htm|zip|txt)|(?:gutenberg|archive)\.org|pgdp\.net|^[0-9]{3,5}\s\(.*[Ii]llustrations"
)
_OWN_FILE = re.compile(r"this e-?book in the Project Gutenberg|Project Gutenberg also has|pgdp\.net")
"""Shows a file to be Gutenberg's, though its header was cut off."""
_RESERVED = f"(?i:{in_any('rights_reserved')})"
_COPYRIGHT = re.compile(rf"[\W_]{{0,3}}(?:Copyright[ ,]+(?:©|\(c\)|[0-9]{{4}})|©|{_RESERVED}|ISBN\b)", re.I)
IMPRINT = re.compile(
    rf"©|Copyright[ ,]+(?:\(c\)|[0-9]{{4}}\b)|{_RESERVED}|\bISBN\b|No part of this|"
    r"Library of Congress|First published (?:in|by|[0-9])|is a work of fiction|"
    r"public domain|Creative Commons"
)
_SPOKEN_CREDITS = re.compile(in_any("spoken_credits"), re.IGNORECASE)
_THE_END = re.compile(rf"(?i)(?:^|[.!\n。] ?)[\W_]{{0,3}}{in_any('the_end')}(?:[\W_]{{0,4}}$|[.\n])")
_PROSE = re.compile(r"[^\W\d]{2}[.!?。！？][\"”»」]?$")
_LONGEST_IMPRINT = 3000


def skip_gutenberg(blocks: list[Block]) -> None:
    start = next((index for index, block in enumerate(blocks[:500]) if _START.search(block.text)), -1)
    ends = (index for index in range(start + 1, len(blocks)) if _END.match(blocks[index].text))
    end = next(ends, len(blocks))
    for block in blocks[: start + 1] + blocks[end:]:
        block.skip = Skip.LICENCE
    first = blocks[start + 1 : min(start + 11, end)]
    for block in first if start >= 0 or any(_OWN_FILE.search(block.text) for block in first) else ():
        if len(block.text) < 800 and _FILE_NOTE.search(block.text):
            block.skip = block.skip or Skip.CREDITS


def skip_copyright_lines(blocks: list[Block]) -> None:
    for index, block in enumerate(blocks):
        if len(block.text) < 400 and _COPYRIGHT.match(block.text) and not is_the_end(block):
            near = [
                other for other in blocks[max(0, index - 4) : index + 4] if other.document is block.document
            ]
            block.skip = block.skip or (None if are_spoken_credits(near) else Skip.LICENCE)


def skip_copyright_pages(blocks: list[Block]) -> None:
    """A short page with several lines of legal matter holds nothing else, but perhaps the title above."""
    for _, group in groupby(blocks, lambda block: block.document):
        page = list(group)
        if len(page) == len(blocks) or sum(len(block.text) for block in page) > _LONGEST_IMPRINT:
            continue
        legal = [index for index, block in enumerate(page) if IMPRINT.search(block.text)]
        if sum(len(IMPRINT.findall(page[index].text)) for index in legal) < 2 or are_spoken_credits(page):
            continue
        # After prose, the legal lines are only an insert, and what follows them is the book's again.
        is_insert = any(len(block.text) > 60 and _PROSE.search(block.text) for block in page[: legal[0]])
        for block in takewhile(
            lambda b: b.kind != "heading", page[legal[0] : legal[-1] + 1 if is_insert else None]
        ):
            block.skip = block.skip or (None if is_the_end(block) else Skip.LICENCE)


def are_spoken_credits(blocks: list[Block]) -> bool:
    return any(len(block.text) < 600 and _SPOKEN_CREDITS.search(block.text) for block in blocks)


def is_the_end(block: Block) -> bool:
    """Whether the block says "The End", as a sentence of its own."""
    return len(block.text) < 400 and _THE_END.search(block.text) is not None
