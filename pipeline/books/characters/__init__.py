"""Who speaks: paragraphs ▶ names ▶ characters ▶ clues ▶ turns. See docs/characters.md."""
