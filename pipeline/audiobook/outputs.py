"""The files of an audiobook: where they go, and which of those that are there may be replaced."""

from __future__ import annotations

import contextlib
import itertools
import logging
import posixpath
from collections.abc import Iterator, Sequence
from typing import get_args

from pipeline.audiobook.book import Chapter
from pipeline.audiobook.epub import is_read_along
from pipeline.audiobook.epub.overlays import audio_name
from pipeline.audiobook.mp3 import file_name
from pipeline.audiobook.sample import SAMPLE_TITLE
from pipeline.audiobook.settings import AudiobookSettings, SubtitleFormat
from pipeline.audiobook.subtitles import write_subtitles
from pipeline.audiobook.timeline import Placed, files_in, heard_in, is_of_another_book
from pipeline.audiobook.tracks import Track
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.files.outputs import FOLDER, Output
from pipeline.store.lock import sole_writer

log = logging.getLogger(__name__)

_SUBTITLES: tuple[SubtitleFormat, ...] = get_args(SubtitleFormat)


class BookFiles:
    def __init__(self, settings: AudiobookSettings) -> None:
        self._settings = settings
        self.out = out = locate(settings.out)
        beside = out.parent / f"{out.name}.timeline.parquet"
        self.timeline = out / "timeline.parquet" if settings.is_folder else beside
        self.sample = out / f"{SAMPLE_TITLE}.{settings.kind}"
        self._earlier = files_in(self.timeline)

    def outputs(self, chapter_files: Sequence[str] = ()) -> list[Output]:
        """What a build writes. `chapter_files` are the names of the audio, if that is not one M4B."""
        kind, out = self._settings.kind, self.out
        names = [out.name] if kind == "m4b" else chapter_files
        if self._settings.is_folder:
            audio = [Output(out / name, looks_ours=name in self._earlier) for name in names]
            audio += [Output(self.sample)] * self._settings.has_sample
        else:
            is_read = kind == "epub" and out.info().is_file and is_read_along(out)
            audio = [Output(out, looks_ours=is_read or out.name in self._earlier)]
        subtitles = [self._subtitles(name, format) for name in names for format in self._settings.subtitles]
        return [*audio, *subtitles, Output(self.timeline, looks_ours=bool(self._earlier))]

    def write_subtitles(self, placed: Sequence[Placed]) -> None:
        for format in _SUBTITLES:
            if format in self._settings.subtitles:
                for audio, places in itertools.groupby(placed, key=lambda place: place.file):
                    cues = (cue for place in places for cue in place.cues())
                    write_subtitles(self._subtitles(audio, format).file, cues, format)
            elif (older := self._subtitles(placed[0].file, format).file).exists():
                log.warning("%s is older than the audio. --subtitles %s writes it anew.", older, format)

    def refuse_other_files(self, chapters: Sequence[Chapter]) -> None:
        """A build removes the chapters that it does not write, which must not be news to the user."""
        settings, advice = self._settings, "Choose another folder."
        if is_of_another_book(self.timeline, [row for chapter in chapters for row in chapter.spoken]):
            raise Refusal(f"{self.out} holds another book's chapters, which this one would replace. {advice}")
        if any(
            not name.endswith(f".{settings.kind}") and (self.out / name).exists() for name in self._earlier
        ):
            raise Refusal(
                f"{self.out} holds the book in another format, which this one would remove. {advice}"
            )
        others = {row.id for chapter in chapters if not chapter.spoken for row in chapter.rows}
        if settings.chapters and others & heard_in(self.timeline):
            raise Refusal(
                f"{self.out} holds other chapters, which this would remove. Choose another folder, "
                "or leave out --chapters: unchanged chapters are not mastered again."
            )

    def _subtitles(self, audio: str, format: SubtitleFormat) -> Output:
        """Subtitles have their audio's name, by which players find them."""
        out = self.out
        folders = {"m4b": out.parent, "epub": out.parent / f"{out.name}.subtitles"}
        file: Location = folders.get(self._settings.kind, out) / f"{_stem(audio)}.{format}"
        return Output(file, looks_ours=_stem(audio) in map(_stem, self._earlier))

    def leftovers(self, chapter_files: Sequence[str]) -> Iterator[Output]:
        """A chapter that was renamed or renumbered since the last build would otherwise be there twice."""
        gone = set(map(posixpath.basename, self._earlier)).difference(chapter_files)
        for name in sorted(gone) if self._settings.kind != "m4b" else ():
            outputs = [self._subtitles(name, format) for format in _SUBTITLES]
            if self._settings.is_folder:
                outputs.append(Output(self.out / name, looks_ours=True))
            yield from (output for output in outputs if output.file.exists())


@contextlib.contextmanager
def replacing_book(settings: AudiobookSettings, tracks: Sequence[Track]) -> Iterator[BookFiles]:
    """Refuses before any file is touched, and removes those that are no longer part of the book."""
    out, is_folder = locate(settings.out), settings.is_folder
    names = [
        file_name(number, len(tracks), track.chapter.title, settings.kind)
        if is_folder
        else audio_name(number)
        for number, track in enumerate(tracks, 1)
    ]
    claims = out / FOLDER if is_folder else out.parent / FOLDER / f"{out.name[-50:]}.writer"
    with (
        sole_writer(claims, f"Another audiobook is being written to {out}."),
        contextlib.ExitStack() as stack,
    ):
        files = BookFiles(settings)
        outputs, leftovers = {each.file: each for each in files.outputs(names)}, list(files.leftovers(names))
        for output in (*outputs.values(), *leftovers):
            output.check()
        for output in outputs.values():
            stack.enter_context(output.replacing())
        for output in leftovers:
            output.remove()
            log.warning("Removed %s, which is no longer part of the book.", output.file)
        yield files


def _stem(audio: str) -> str:
    return posixpath.splitext(posixpath.basename(audio))[0]
