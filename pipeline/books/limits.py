"""How large a book may be. Each limit is far above real books; docs/books.md lists them."""

MIB = 1 << 20

ARCHIVE_ENTRIES = 50_000
ARCHIVE_DIRECTORY_BYTES = 16 * MIB
ARCHIVE_UNPACKED_BYTES = 4096 * MIB
FILE_BYTES = 32 * MIB
"""One document, cover, lexicon or plain text."""
BOOK_BYTES = 128 * MIB
"""All of an EPUB's documents together."""
DOCUMENT_TAGS = 1_000_000
MARKUP_DEPTH = 200
BOOK_BLOCKS = 1_000_000
"""Paragraphs. In plain text each line that is not empty counts as one."""
MARKDOWN_LINES = DOCUMENT_TAGS // 2
"""A line may become a paragraph, which is two tags."""
EMPTY_LINES = 2_000_000
PDF_BYTES = 2048 * MIB
PDF_PAGES = 10_000
PDF_PAGE_CHARACTERS = 100_000
