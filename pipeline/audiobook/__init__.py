"""A run folder in, an audiobook out. See docs/audiobook.md. Importing this package imports no codec."""

from pipeline.audiobook.settings import AudiobookSettings

__all__ = ["AudiobookSettings"]
