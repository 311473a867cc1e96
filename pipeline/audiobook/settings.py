"""What the user asks for, by flags or in a job file."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from typing import Literal, cast

from pipeline.audiobook.presets import check_bitrate
from pipeline.books.options import parse_chapters
from pipeline.errors import Refusal
from pipeline.settings import REQUIRED, Settings, setting

Format = Literal["m4b", "mp3", "epub", "wav", "flac"]
SubtitleFormat = Literal["srt", "vtt"]

_FORMAT_OF_SUFFIX = {
    ".m4b": "m4b",
    ".m4a": "m4b",
    ".epub": "epub",
    ".mp3": "mp3",
    ".wav": "wav",
    ".flac": "flac",
}
_FOLDERS = ("mp3", "wav", "flac")


@dataclass(frozen=True, kw_only=True)
class AudiobookSettings(Settings):
    blank_is_unset = True

    out: str = setting(
        "A file; for MP3, WAV and FLAC, a folder.", REQUIRED, short="-o", metavar="PATH", path=True
    )
    format: Format | None = setting("By default, the ending of PATH.")
    retail: bool = setting("MP3 files within the ACX technical limits.", False)
    bitrate: int | None = setting("By default 64; 192 with --retail.", metavar="KBPS")
    sample: bool = setting("Add a retail sample of up to five minutes to the folder.", False)
    sample_from: str | None = setting("The sample's first row. By default, chapter 1's.", metavar="ID")
    chapters: str | None = setting("Only these chapters.", metavar="1-2")
    tempo: float = setting("Above 1 is faster. The pitch stays.", 1.0, least=0.5, most=2)
    subtitles: tuple[SubtitleFormat, ...] = setting("May be given twice.", ())
    title: str | None = setting("Replaces the manifest's.")
    author: str | None = setting("Replaces the manifest's.")
    narrator: str | None = setting("By default the voices' names, marked as synthetic.")
    language: str | None = setting("Replaces the manifest's, in an EPUB.", metavar="CODE")
    cover: str | None = setting("Replaces the manifest's.", metavar="IMAGE", path=True)
    source: str | None = setting("The book that was planned, if it has moved.", metavar="EPUB", path=True)
    plain_markup: bool = setting("Set an EPUB's text anew, without the publisher's markup.", False)
    allow_gaps: bool = setting("Leave out failed and pending rows instead of refusing.", False)
    parallel: int | None = setting(
        "Chapters at a time. By default one a core, up to 16.", metavar="N", least=1
    )
    jobs: int | None = setting("The earlier name of --parallel.", metavar="N", least=1)
    cache: str | None = setting(
        "Where encoded chapters are kept. By default DIR/mastered.", metavar="DIR", path=True
    )

    def check_together(self) -> None:
        if (ending := self._suffix[1:]) in _FOLDERS:
            raise Refusal(
                f"{ending.upper()} chapters go into a folder, so name a folder in place of {self.out}."
            )
        if _FORMAT_OF_SUFFIX.get(self._suffix, self.kind) != self.kind:
            raise Refusal(f"{self.out} ends in {self._suffix}, but the format is {self.kind}.")
        if self.retail and self.kind != "mp3":
            raise Refusal(f"The retail preset makes MP3 files, not {self.kind}.")
        if self.bitrate is not None:
            check_bitrate(self.kind, retail=self.retail, kbps=self.bitrate)
        if self.has_sample and not self.is_folder:
            raise Refusal(f"A sample goes into a folder of MP3, WAV or FLAC files, not into {self.out}.")
        if self.chapters is not None:
            parse_chapters(self.chapters)

    @property
    def is_folder(self) -> bool:
        """Whether each chapter is a file."""
        return self.kind in _FOLDERS

    @property
    def has_sample(self) -> bool:
        return self.sample or self.sample_from is not None

    @property
    def _suffix(self) -> str:
        return posixpath.splitext(self.out)[1].lower()

    @property
    def kind(self) -> Format:
        """The format, given or implied."""
        found = self.format or _FORMAT_OF_SUFFIX.get(self._suffix) or ("mp3" if self.retail else None)
        if found is None:
            raise Refusal(
                f"{self.out} ends in neither .m4b nor .epub, so name the format: m4b, mp3, epub, wav or flac."
            )
        return cast(Format, found)
