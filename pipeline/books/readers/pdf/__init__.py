"""Reads a PDF as a book: glyphs ▶ lines ▶ reading order ▶ paragraphs."""
