"""What a player shows about the book."""

from __future__ import annotations

import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from engine.languages import language_code
from pipeline.audiobook import ffmpeg
from pipeline.audiobook.book import BookRow
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.manifest import Metadata

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cover:
    """A JPEG or a PNG, which are all that players show."""

    data: bytes = field(repr=False)
    original: bytes = field(repr=False)
    """The file that it was made from."""

    @property
    def extension(self) -> str:
        return "png" if self.data.startswith(b"\x89PNG") else "jpg"

    @property
    def media_type(self) -> str:
        return "image/png" if self.extension == "png" else "image/jpeg"

    def as_input(self, scratch: Path) -> list[str | Path]:
        """For ffmpeg."""
        file = scratch / f"cover.{self.extension}"
        file.write_bytes(self.data)
        return ["-f", "image2", "-pattern_type", "none", "-i", file]


@dataclass(frozen=True, kw_only=True)
class Tags:
    title: str
    author: str | None
    narrator: str
    language: str | None
    cover: Cover | None

    def arguments(self, **more: str) -> list[str]:
        """For one output of ffmpeg."""
        fields = {
            "title": self.title,
            "album": self.title,
            "artist": self.author,
            "album_artist": self.author,
            "composer": self.narrator,  # Where audiobook players look for the narrator.
            "genre": "Audiobook",
        } | more
        return [word for name, value in fields.items() if value for word in ("-metadata", f"{name}={value}")]


def language_tag(language: str | None) -> str | None:
    """A code keeps its region, and a name becomes a code."""
    code = language_code(language)
    region = re.fullmatch(r"[A-Za-z]{2,3}([-_].+)", (language or "").strip())
    return code and code + (region[1].replace("_", "-") if region else "")


def synthetic_narrator(spoken: Iterable[BookRow]) -> str:
    speakers = Counter(segment.speaker for segment in spoken if segment.speaker)
    names = ", ".join(name for name, _ in speakers.most_common(3))
    return f"{names} (synthetic voice)" if names else "Synthetic voice"


def choose_cover(path: str | None, metadata: Metadata) -> Cover | None:
    """The user's image, which must be readable, or else the book's own if that is."""
    try:
        data = locate(path).read_bytes() if path else metadata.cover
        return None if data is None else _cover(data)
    except (OSError, ffmpeg.EncodingError) as error:
        if path:
            reason = error if isinstance(error, OSError) else "it is not an image that ffmpeg can read."
            raise Refusal(f"Cannot use {path} as the cover: {reason}") from error
        log.warning("The book's cover is not an image that ffmpeg can read, so it is left out. See --cover.")
        return None


def _cover(data: bytes) -> Cover:
    with tempfile.TemporaryDirectory() as folder:
        converted = Path(folder, "cover.jpg")
        # Every cover is decoded once, so that a damaged one is found before the encoding starts.
        source = ["-protocol_whitelist", "pipe", "-i", "pipe:0"]
        ffmpeg.feed([*source, "-frames:v", "1", "-q:v", "2", "-f", "mjpeg", converted], [data])
        if not converted.stat().st_size:
            raise ffmpeg.EncodingError("The image is empty.")
        is_playable = data.startswith((b"\x89PNG", b"\xff\xd8\xff"))
        return Cover(data if is_playable else converted.read_bytes(), original=data)
