"""What the user asks for, by flags or in a job file."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from typing import Literal, cast, get_args

from pipeline.audiobook.presets import check_bitrate
from pipeline.errors import Refusal

Format = Literal["m4b", "mp3", "epub"]
SubtitleFormat = Literal["srt", "vtt"]

_FORMAT_OF_SUFFIX = {".m4b": "m4b", ".m4a": "m4b", ".epub": "epub", ".mp3": "mp3"}


@dataclass(frozen=True, kw_only=True)
class AudiobookSettings:
    """Title, author, language and cover replace the manifest's."""

    out: str
    """A file; for MP3, a folder."""
    format: Format | None = None
    """None goes by the ending of `out`."""
    retail: bool = False
    bitrate: int | None = None
    """kbit/s."""
    subtitles: tuple[SubtitleFormat, ...] = ()
    title: str | None = None
    author: str | None = None
    narrator: str | None = None
    language: str | None = None
    cover: str | None = None
    source: str | None = None
    """The EPUB that the manifest was planned from, if it has moved."""
    plain_markup: bool = False
    allow_gaps: bool = False
    jobs: int | None = None
    cache: str | None = None

    def __post_init__(self) -> None:
        if not self.out:
            raise Refusal("The audiobook needs a path to be written to.")
        if self.format not in (None, *get_args(Format)):
            raise Refusal(f"The audiobook's format must be m4b, mp3 or epub, not {self.format!r}.")
        if self._suffix == ".mp3":
            raise Refusal(f"MP3 chapters go into a folder, so name a folder in place of {self.out}.")
        if _FORMAT_OF_SUFFIX.get(self._suffix, self.kind) != self.kind:
            raise Refusal(f"{self.out} ends in {self._suffix}, but the format is {self.kind}.")
        if self.retail and self.kind != "mp3":
            raise Refusal(f"The retail preset makes MP3 files, not {self.kind}.")
        if self.bitrate is not None:
            check_bitrate(self.kind, retail=self.retail, kbps=self.bitrate)
        if unknown := [name for name in self.subtitles if name not in get_args(SubtitleFormat)]:
            raise Refusal(f"Subtitles can be srt or vtt, not {unknown[0]!r}.")
        if self.jobs is not None and self.jobs < 1:
            raise Refusal(f"jobs must be at least 1, not {self.jobs}.")

    @property
    def _suffix(self) -> str:
        return posixpath.splitext(self.out)[1].lower()

    @property
    def kind(self) -> Format:
        """The format, given or implied."""
        found = self.format or _FORMAT_OF_SUFFIX.get(self._suffix) or ("mp3" if self.retail else None)
        if found is None:
            raise Refusal(f"{self.out} ends in neither .m4b nor .epub, so name the format: m4b, mp3 or epub.")
        return cast(Format, found)
