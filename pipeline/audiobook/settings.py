"""What the user asks for, by flags or in a job file."""

from __future__ import annotations

import dataclasses
import difflib
import posixpath
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

from pipeline.audiobook.presets import check_bitrate
from pipeline.errors import Refusal
from pipeline.location import Location, locate

Format = Literal["m4b", "mp3", "epub"]
SubtitleFormat = Literal["srt", "vtt"]

_FORMAT_OF_SUFFIX = {".m4b": "m4b", ".m4a": "m4b", ".epub": "epub", ".mp3": "mp3"}
_PATHS = ("out", "cover", "source", "cache")
_KINDS = {
    **dict.fromkeys(("retail", "plain_markup", "allow_gaps"), (bool, "true or false")),
    **dict.fromkeys(("bitrate", "jobs"), (int, "a whole number")),
    "subtitles": (list, 'a list such as ["srt", "vtt"]'),
}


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


def read_audiobooks(tables: Any, *, base: Location) -> tuple[AudiobookSettings, ...]:
    """A job file's `[audiobook]`, or its several `[[audiobook]]`. Relative paths start at `base`."""
    tables = tables if isinstance(tables, list) else [tables]
    if not all(isinstance(table, dict) for table in tables):
        raise Refusal('audiobook must be a table: [audiobook], and under it out = "book.m4b".')
    books = tuple(_read_table(table, base) for table in tables)
    if len({book.out for book in books}) < len(books):
        raise Refusal("Two audiobooks have the same `out`.")
    return books


def _read_table(table: dict[str, Any], base: Location) -> AudiobookSettings:
    names = [field.name for field in dataclasses.fields(AudiobookSettings)]
    values = {name.replace("-", "_"): value for name, value in table.items()}
    if isinstance(values.get("subtitles"), str):
        values["subtitles"] = [values["subtitles"]]
    for name, value in values.items():
        if name not in names:
            hints = (f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, names, n=1))
            raise Refusal(f"An audiobook has no setting {name!r}.{''.join(hints)}")
        kind, wanted = _KINDS.get(name, (str, "some text"))
        if type(value) is not kind or value == "":
            raise Refusal(f"audiobook.{name} must be {wanted}, not {value!r}.")
    if "out" not in values:
        raise Refusal("The audiobook needs `out`, the path to write it to.")
    values |= {name: locate(values[name], base=base).url for name in _PATHS if name in values}
    values["subtitles"] = tuple(values.get("subtitles", ()))
    return AudiobookSettings(**values)
