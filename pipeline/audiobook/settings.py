"""What the user asks for, by flags or in a job file."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from typing import Literal, cast

from pipeline.audiobook.presets import check_bitrate
from pipeline.errors import Refusal
from pipeline.settings import REQUIRED, Settings, setting

Format = Literal["m4b", "mp3", "epub"]
SubtitleFormat = Literal["srt", "vtt"]

_FORMAT_OF_SUFFIX = {".m4b": "m4b", ".m4a": "m4b", ".epub": "epub", ".mp3": "mp3"}


@dataclass(frozen=True, kw_only=True)
class AudiobookSettings(Settings):
    blank_is_unset = True

    out: str = setting("A file; for MP3, a folder.", REQUIRED, short="-o", metavar="PATH", path=True)
    format: Format | None = setting("By default, the ending of PATH.")
    retail: bool = setting("MP3 files within the ACX technical limits.", False)
    bitrate: int | None = setting("By default 64; 192 with --retail.", metavar="KBPS")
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
        if self._suffix == ".mp3":
            raise Refusal(f"MP3 chapters go into a folder, so name a folder in place of {self.out}.")
        if _FORMAT_OF_SUFFIX.get(self._suffix, self.kind) != self.kind:
            raise Refusal(f"{self.out} ends in {self._suffix}, but the format is {self.kind}.")
        if self.retail and self.kind != "mp3":
            raise Refusal(f"The retail preset makes MP3 files, not {self.kind}.")
        if self.bitrate is not None:
            check_bitrate(self.kind, retail=self.retail, kbps=self.bitrate)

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
