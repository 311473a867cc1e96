"""Reads an EPUB as a book."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from pathlib import Path

from pipeline.books import limits
from pipeline.books.book import Book, Skip
from pipeline.books.readers import semantics
from pipeline.books.readers.builder import too_many_blocks
from pipeline.books.readers.epub import Epub, Item
from pipeline.books.readers.markup import count_paragraphs
from pipeline.books.readers.pls import read_pls
from pipeline.books.readers.xhtml import DocumentReader
from pipeline.manifest.encoding import TextDecoder


def read_epub(path: Path, decoder: TextDecoder | None = None) -> Book:
    with Epub(path, decoder or TextDecoder()) as epub:
        counts = accumulate(count_paragraphs(epub.read(item.name)) for item in epub.spine)
        if any(count > limits.BOOK_BLOCKS for count in counts):
            raise too_many_blocks(str(path))
        book = Book(
            format="epub",
            may_be_scanned=True,
            documents=[],
            blocks=[],
            contents=epub.contents(),
            title=next(iter(epub.metadata("title")), None),
            author=", ".join(epub.authors()) or None,
            language=next(iter(epub.metadata("language")), None),
        )
        if cover := epub.cover():
            book.cover, book.cover_type = epub.read(cover.name), cover.media_type
        phonetic = _read_documents(epub, book) + _read_lexicons(epub, book)
    if phonetic:
        book.warnings.append(
            f"{phonetic:,} of the publisher's pronunciations are phonetic, which the models cannot read. "
            "Respell those that matter in a --lexicon."
        )
    return book


def _read_documents(epub: Epub, book: Book) -> int:
    """Returns the number of phonetic hints."""
    types, phonetic = epub.guide(), 0
    anchors: list[str] = []
    listed = {link.target.partition("#")[0] for link in book.contents}
    for item in epub.spine:
        reader = DocumentReader(
            epub.parse(item.name),
            item.name,
            link=partial(epub.link, item.name),
            skip=_skip_reason(item, is_listed=item.name in listed, epub=epub),
            types=types,
        )
        if reader.blocks:
            reader.blocks[0].anchors += anchors
            anchors = []
            # A landmark that names a file says only where something starts: a chapter may follow.
            reason = semantics.TYPES.get(types.get(item.name, ""))
            if reason and (reason is Skip.NOTE or all(len(block.text) < 600 for block in reader.blocks)):
                for block in reader.blocks if len(epub.spine) > 1 else ():
                    block.skip = block.skip or reason
        anchors += reader.trailing_anchors
        book.documents.append(reader.document)
        book.blocks += reader.blocks
        phonetic += reader.phonetic_hints
        if len(book.blocks) > limits.BOOK_BLOCKS:
            raise too_many_blocks(str(epub.path))
    return phonetic


def _skip_reason(item: Item, *, is_listed: bool, epub: Epub) -> Skip | None:
    if "nav" in item.properties:
        return Skip.CONTENTS
    if item.linear or is_listed or not any(other.linear for other in epub.spine):
        return None
    return Skip.NOT_IN_READING_ORDER


def _read_lexicons(epub: Epub, book: Book) -> int:
    """Returns the number of entries that are only phonetic."""
    phonetic = 0
    names = {item.name for item in epub.items.values() if item.media_type == "application/pls+xml"}
    for name in sorted(filter(epub.find, names)):
        aliases, others = read_pls(epub.parse(name))
        book.aliases |= aliases
        phonetic += others
    return phonetic
