"""Reads plain text and Markdown as books."""

from __future__ import annotations

import html
import re
from itertools import islice, pairwise
from pathlib import Path

from pipeline.books import limits
from pipeline.books.book import Book, Document, Skip, has_words
from pipeline.books.cutting import speech_length
from pipeline.books.outline import LONGEST_VERSE, is_in_capitals, is_label, is_numbered
from pipeline.books.readers import FORMATS, aozora, read_file
from pipeline.books.readers.builder import BlockBuilder, too_many_blocks
from pipeline.books.readers.html_book import book_of_page
from pipeline.books.readers.markup import parse
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder

_LINE = re.compile(r"([^\r\n\f\u2028\u2029]*)(?:\r*\n|[\r\f\u2028\u2029]|$)")
_FILLED_LINE = re.compile(r"\S[^\r\n\f\u2028\u2029]*")
_ENDS_A_SENTENCE = re.compile(r"[.!?…。．！？](?:[\"'”’“«»」』)_]| »)*$")
_NEW_SPEAKER = re.compile(r"[.!?…:] (?:[—―–]|--?) ?[¿¡]?[A-ZÀ-ÞА-ЯЁ]")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n(?=[\w-]+:)(.{0,8000}?)\n(?:---|\.\.\.)[ \t]*\r?\n", re.DOTALL)
_GUTENBERG_MARKER = re.compile(r"\*\*\* ?(?:START|END) OF")
_MARKDOWN_HEADING = re.compile(r"(?<![^\r\n])#{1,3} \w")
_TITLE_PAGE = re.compile(
    r"\s*(\w[^\r\n]{0,80})[\r\n]\s*(?:by|By|BY)\s+([A-ZÀ-Þ][^\r\n,]{2,40}(?<![a-z]\.))[\r\n]"
)
_WIDEST_WRAP = 135
_NARROWEST_WRAP = 30


def read_text(path: Path, decoder: TextDecoder | None = None) -> Book:
    document = Document(path.name, _read(path, decoder))
    if "# " in document.text and len(_MARKDOWN_HEADING.findall(document.text)) > 1:
        return read_markdown(path, decoder)
    lines = [(match.start(), match[1]) for match in _LINE.finditer(document.text)]
    width = _wrap_width([line for _, line in lines])
    builder = BlockBuilder(document)
    for (start, line), (_, following) in pairwise([*lines, (0, "")]):
        opens = not builder.length
        builder.add(line, start)
        level = aozora.heading_level(line)
        is_title = opens and is_in_capitals(line) and builder.blocks and is_label(builder.blocks[-1].text)
        if level or aozora.heading_level(following) or (is_title and _starts_prose(following)):
            gap = None
        else:
            gap = _gap_after(aozora.plain(line), aozora.plain(following), width, opens=opens)
        if gap:
            builder.gap(gap)
        elif (block := builder.finish()) and level:
            block.kind, block.level = "heading", level
    book = Book(format="text", documents=[document], blocks=builder.blocks)
    if "Project Gutenberg" in (header := document.text[:3000]):
        _take_fields(book, re.sub(r"\r\n?", "\n", header))
    elif aozora_page := aozora.TITLE_PAGE.match(header):
        book.title, book.author = (aozora.plain(line).strip() for line in aozora_page.groups())
    elif title_page := _TITLE_PAGE.match(header):
        book.title, book.author = title_page[1].strip(), title_page[2].strip()
    return book


def _starts_prose(line: str) -> bool:
    """After a title in capitals, which may have several lines."""
    return not line.isupper() and not line.lstrip()[:1].islower() and not line.lstrip().startswith("_")


def _gap_after(line: str, following: str, width: int | None, *, opens: bool) -> str | None:
    """`wrap` where the line was only too long, a newline where it was meant to end, else None."""
    text, next_text = line.strip(), following.strip()
    if not text or not next_text or text.endswith("***") or _GUTENBERG_MARKER.match(next_text):
        return None
    if not has_words(text) or not (
        has_words(next_text) or (opens and re.fullmatch("={3,}|-{3,}", next_text))
    ):
        return None
    is_full = width is not None and len(line.rstrip()) + len(next_text.split(" ")[0]) > width * 0.8
    indented = following[:1].isspace() and not line[:1].isspace()
    if _ENDS_A_SENTENCE.search(text[-6:]) and (not is_full or indented):
        return None
    if is_full:
        return "\n" if _NEW_SPEAKER.match(f"{text[-1]} {next_text}") else "wrap"
    if is_label(next_text) or (is_label(text) and (opens or width is None)):
        return None
    if opens and width is None and is_numbered(text) and speech_length(next_text) > LONGEST_VERSE:
        return None
    return None if width is None and not next_text[0].islower() and speech_length(text) > 60 else "\n"


def read_markdown(path: Path, decoder: TextDecoder | None = None) -> Book:
    """Markdown becomes HTML first, so a row's place counts in the text without its markup."""
    from markdown_it import MarkdownIt

    text, fields = re.sub(r"\r(?!\r?\n)", "\n", _read(path, decoder)), ""
    if _filled_lines(text) > limits.MARKDOWN_LINES:
        raise Refusal(
            f"{path} has more than {limits.MARKDOWN_LINES:,} lines, which is the limit for Markdown."
        )
    if front := _FRONT_MATTER.match(text):
        text, fields = text[front.end() :], front[1]
    # Footnotes stay as typed, each in a paragraph of its own, rather than becoming link definitions.
    text = re.sub(r"(?m)^\[\^(?=[\w-]+\]:)", "\n\\\\[^", text)
    text = re.sub(r"(?m)^(#.*) \{[#.-][^{}\n]*\}(?=\r?$)", r"\1", text)  # Pandoc's heading attributes.
    # The parser drops text past maxNesting, so set it above MARKUP_DEPTH, where we refuse.
    parser = MarkdownIt("commonmark", {"maxNesting": 210}).enable(["table", "strikethrough"])
    parser.disable("code")  # In a manuscript, what is indented is prose or verse.
    try:
        body = parser.render(text)
    except RecursionError:
        raise Refusal(f"{path} nests its markup too deep.") from None
    root = parse(f"<html><body><p hidden=''>{html.escape(fields)}</p>{body}</body></html>", str(path))
    book = book_of_page(root, path, "markdown")
    if fields:
        book.blocks[0].skip = Skip.METADATA
        _take_fields(book, fields)
    titles = [block for block in book.blocks if block.level == 1]
    if len(titles) == 1 and not book.title and not is_label(titles[0].text):
        book.title = titles[0].text
    return book


def _read(path: Path, decoder: TextDecoder | None) -> str:
    text = (decoder or TextDecoder()).text(read_file(path), str(path))
    if len(re.findall("[\x00-\x08\x0e-\x19\ufffd]", text[:4000])) > max(2, len(text[:4000]) // 50):
        raise Refusal(f"{path} is not text. A book is {FORMATS}.")
    if (filled := _filled_lines(text)) > limits.BOOK_BLOCKS:
        raise too_many_blocks(str(path))
    if sum(map(text.count, "\r\n\f\u2028\u2029")) - text.count("\r\n") - filled > limits.EMPTY_LINES:
        raise Refusal(f"{path} has more than {limits.EMPTY_LINES:,} empty lines, which is the limit.")
    return text


def _filled_lines(text: str) -> int:
    return sum(1 for _ in islice(_FILLED_LINE.finditer(text), limits.BOOK_BLOCKS + 1))


def _wrap_width(lines: list[str]) -> int | None:
    """The width at which paragraphs were wrapped, or None where each is one line."""
    filled = [line.rstrip() for line in lines if line.strip()]
    if not filled:
        return None
    width = sorted(map(len, filled))[len(filled) * 9 // 10]
    longest = [line for line in filled if len(line) > width * 0.8]
    ended = sum(bool(_ENDS_A_SENTENCE.search(line[-6:])) for line in longest)
    return width if _NARROWEST_WRAP <= width <= _WIDEST_WRAP and ended <= len(longest) / 2 else None


def _take_fields(book: Book, header: str) -> None:
    def field(name: str) -> str | None:
        match = re.search(rf"(?im)^(?:{name}):[ \t]*(\S.*|(?:\r?\n *- .*)+)$", header)
        values = re.split(r"\n *- ", match[1]) if match else []
        return ", ".join(filter(None, (value.strip().strip("\"'[]") for value in values))) or None

    book.title, book.author, book.language = field("title"), field("authors?"), field("language|lang")
