"""A run folder in, an audiobook out. See docs/audiobook.md. Importing this package imports no codec."""

from pipeline.audiobook.settings import AudiobookSettings, read_audiobooks

__all__ = ["AudiobookSettings", "read_audiobooks"]
