"""Opens a PDF, and makes blocks of its paragraphs and contents of its outline."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate, compress, pairwise
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from pipeline.books import limits
from pipeline.books.book import Block, Book, Document, Link, Mark, Skip
from pipeline.books.mending import are_whole_words
from pipeline.books.outline import CHAPTER, PART, is_label
from pipeline.books.readers import read_start
from pipeline.books.readers.builder import BlockBuilder
from pipeline.books.readers.html_book import split_title
from pipeline.books.readers.pdf.columns import in_order
from pipeline.books.readers.pdf.lines import Line, read_lines
from pipeline.books.readers.pdf.margins import skip_footnotes, skip_running_heads
from pipeline.books.readers.pdf.paragraphs import Paragraph, notes_of, paragraphs_of
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder

_OCR = "Add its text by OCR first, for example with `ocrmypdf --force-ocr in.pdf out.pdf`."
_UNREADABLE = re.compile("[\x00-\x1f\ue000-\uf8ff\ufffd]")
_FILE_NAME = re.compile(r"(?i)microsoft word|untitled|unknown|anonymous|.*\.\w{3,4}$")
_RUBY = re.compile("[ぁ-ゖァ-ヺー ]+")
_LONGEST_HEADING = 200


def read_pdf(path: Path, decoder: TextDecoder) -> Book:
    read_start(path, 1)
    if path.stat().st_size > limits.PDF_BYTES:
        raise Refusal(f"{path} is larger than the limit, {limits.PDF_BYTES // limits.MIB} MiB.")
    try:
        with closing(pdfium.PdfDocument(path)) as pdf:
            pages, pictures = _read_pages(pdf, path)
            outline = list(_outline(pdf))
            about = {key: pdf.get_metadata_value(key).strip() for key in ("Title", "Author")}
    except (pdfium.PdfiumError, UnicodeError) as error:
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Refusal(f"{path} is protected by a password or DRM. Save a copy without it.") from None
        raise Refusal(f"{path} is not a PDF, or is damaged or cut short: {error}") from None
    body_size = _body_size(pages)
    paragraphs = _paragraphs(pages, body_size)
    if not paragraphs:
        raise Refusal(f"{path} has no text: its pages may be scans. {_OCR}")
    document, blocks = _blocks(paragraphs, path.name)
    _mark_headings(paragraphs, blocks, body_size)
    title, author = (None if _FILE_NAME.match(value) else value or None for value in about.values())
    book = Book(format="pdf", documents=[document], blocks=list(blocks.values()), title=title, author=author)
    split_title(book)
    book.contents = list(_contents(outline, paragraphs, blocks))
    if pictures:
        numbers = ", ".join(map(str, pictures[:10])) + ", …" * (len(pictures) > 10)
        book.warnings.append(
            f"These pages are pictures with no text: {numbers}. If they are scans, they need OCR."
        )
    return book


def _read_pages(pdf: pdfium.PdfDocument, path: Path) -> tuple[list[list[Line]], list[int]]:
    """Each page's lines, and the numbers of the pages that are only pictures."""
    if len(pdf) > limits.PDF_PAGES:
        raise Refusal(f"{path} has more than {limits.PDF_PAGES:,} pages, which is the limit.")
    pages, pictures, characters, lines = [], [], 0, 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if text.count_chars() > limits.PDF_PAGE_CHARACTERS or characters > limits.FILE_BYTES:
                raise Refusal(
                    f"{path} passes the limit of characters, for a page or a book, on page {number + 1}."
                )
            pages.append(read_lines(text, number))
            if (lines := lines + len(pages[-1])) > limits.BOOK_BLOCKS:
                raise Refusal(f"{path} has more than {limits.BOOK_BLOCKS:,} lines, which is the limit.")
            if not pages[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                pictures.append(number + 1)
    if sum(len(_UNREADABLE.findall(line.text)) for page in pages for line in page) > characters / 5:
        raise Refusal(f"The fonts of {path} do not say which letters they draw. {_OCR}")
    return pages, pictures


def _outline(pdf: pdfium.PdfDocument) -> Iterator[tuple[str, int, int]]:
    """The title, depth and page of each entry."""
    for entry in pdf.get_toc():
        destination = entry.get_dest()
        if destination and (page := destination.get_index()) is not None:
            yield " ".join(entry.get_title().split()), entry.level, page


def _body_size(pages: list[list[Line]]) -> float:
    sizes: Counter[float] = Counter()
    for line in (line for page in pages for line in page):
        sizes[round(line.size * 2) / 2] += len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10)


def _paragraphs(pages: list[list[Line]], body_size: float) -> list[Paragraph]:
    for line in (line for page in pages for line in page):
        if line.size < body_size * 0.7 and _RUBY.fullmatch(line.text):
            line.skip = Skip.NOTE_MARK
    skip_running_heads(pages, body_size)
    pages = [
        in_order([line for line in page if not line.skip]) + [line for line in page if line.skip]
        for page in pages
    ]
    skip_footnotes(pages, body_size)
    paragraphs = paragraphs_of(pages)
    # A soft hyphen is invisible, so the word is whole in the row's text too.
    broken = [
        (one, (first[0][:0:-1], second[0]))
        for paragraph in paragraphs
        for one, two in pairwise(paragraph.lines)
        if one.text.endswith("-") and two.text[0].islower()
        if (first := re.match(r"-[^\W\d]+", one.text[::-1])) and (second := re.match(r"[^\W\d]+", two.text))
    ]
    text = "\n".join(paragraph.text for paragraph in paragraphs)
    for line, _ in compress(broken, are_whole_words([halves for _, halves in broken], text, typeset=True)):
        line.text = line.text[:-1] + "\u00ad"
    return paragraphs


def _blocks(paragraphs: list[Paragraph], name: str) -> tuple[Document, dict[Paragraph, Block]]:
    """The document is the lines in reading order, with what interrupts a paragraph put after it."""
    own = {
        part: part.lines + [line for line in part.beside if line.skip is not Skip.NOTE]
        for paragraph in paragraphs
        for part in (paragraph, *notes_of(paragraph))
    }
    lines = [line for part in own.values() for line in part]
    starts = dict(zip(lines, accumulate((len(line.text) + 1 for line in lines), initial=0), strict=False))
    document = Document(name, "\n".join(line.text for line in lines))
    builder, blocks = BlockBuilder(document), {}
    for paragraph, lines in own.items():
        for line in lines:
            _add_line(builder, line, starts[line])
            if line in paragraph.breaks:
                builder.gap("\n")
        if block := builder.finish():
            block.skip = paragraph.lines[0].skip
            blocks[paragraph] = block
    return document, blocks


def _add_line(builder: BlockBuilder, line: Line, start: int) -> None:
    if line.skip and line.skip is not Skip.NOTE:
        builder.block.marks.append(Mark(start, start + len(line.text), line.skip))
        return
    done = 0
    for begin, end in line.marks:
        builder.add(line.text[done:begin], start + done)
        builder.block.marks.append(Mark(start + begin, start + end, Skip.NOTE_MARK))
        done = end
    builder.add(line.text[done:] + "\n", start + done)


def _mark_headings(paragraphs: list[Paragraph], blocks: dict[Paragraph, Block], body_size: float) -> None:
    """A heading is larger than the text, or bold. Type that only one page has belongs to a title page."""
    is_bold = sum(paragraph.lines[0].bold for paragraph in paragraphs) > len(paragraphs) * 0.8
    by_type: dict[int, list[Paragraph]] = {}
    for paragraph in paragraphs:
        first = paragraph.lines[0]
        if (
            paragraph in blocks
            and len(paragraph.lines) <= 5
            and 0 < len(blocks[paragraph].text) <= _LONGEST_HEADING
        ):
            in_bold = (
                all(line.bold for line in paragraph.lines)
                and not is_bold
                and paragraph.text[-1] not in ',:”"'
            )
            if first.size > body_size * 1.12 or (in_bold and first.size > body_size * 0.9):
                by_type.setdefault(round(first.size), []).append(paragraph)
    has_one_page = paragraphs[0].lines[0].page == paragraphs[-1].lines[-1].page
    for level, (_, own) in enumerate(sorted(by_type.items(), reverse=True), 1):
        recurs = len(own) > 1 if has_one_page else len({paragraph.lines[0].page for paragraph in own}) > 1
        parts = any(PART.fullmatch(blocks[paragraph].text) for paragraph in own)
        for block in (blocks[paragraph] for paragraph in own):
            if recurs or is_label(block.text):
                block.kind, block.level = "heading", 2 * level + bool(parts and CHAPTER.fullmatch(block.text))


def _contents(
    outline: list[tuple[str, int, int]], paragraphs: list[Paragraph], blocks: dict[Paragraph, Block]
) -> Iterator[Link]:
    """An entry leads to the paragraph on its page that it names, or else to a heading there, or the first."""
    paragraphs = [paragraph for paragraph in paragraphs if paragraph in blocks]
    pages = [paragraph.lines[0].page for paragraph in paragraphs]
    for number, (title, depth, page) in enumerate(outline):
        first = bisect_left(pages, page)
        found = [blocks[one] for one in paragraphs[first : max(first + 1, bisect_left(pages, page + 1))]]
        if found:
            block = max(found, key=lambda one: (not one.anchors, _share(title, one), one.kind == "heading"))
            block.anchors.append(f"{block.document.name}#{number}")
            yield Link(title, block.anchors[-1], depth)


def _share(title: str, block: Block) -> bool:
    """Whether the block is the title, or starts it."""
    wanted, text = (re.sub(r"[\W_]+", "", words).casefold() for words in (title, block.text[:300]))
    return bool(text) and wanted.startswith(text)
