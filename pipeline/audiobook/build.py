"""From a run folder to the finished files."""

from __future__ import annotations

import dataclasses
import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from pipeline.audiobook import ffmpeg, presets
from pipeline.audiobook.book import (
    BookRow,
    Chapter,
    describe_gaps,
    leave_out_others,
    printable,
    read_chapters,
    split_long,
)
from pipeline.audiobook.epub import write_epub
from pipeline.audiobook.epub.source import find_source, planned_from
from pipeline.audiobook.epub.wording import describe_rewording
from pipeline.audiobook.m4b import write_m4b
from pipeline.audiobook.masters import write_master, write_masters
from pipeline.audiobook.mp3 import write_mp3, write_mp3s
from pipeline.audiobook.outputs import BookFiles, replacing_book
from pipeline.audiobook.sample import missing_for_shops, sample_of
from pipeline.audiobook.settings import AudiobookSettings
from pipeline.audiobook.tags import Tags, choose_cover, language_tag, synthetic_narrator
from pipeline.audiobook.timeline import LATEST, Placed, write_timeline
from pipeline.audiobook.tracks import Track, TrackMaker, default_parallel
from pipeline.books.plans.inputs import book_of, stale_inputs
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Metadata
from pipeline.store import RunFolder

log = logging.getLogger(__name__)

Progress = Callable[[float], None]
"""Is told the share of the audio that is encoded."""


@dataclass(frozen=True, kw_only=True)
class Audiobook:
    out: Location
    timeline: Location
    placed: Sequence[Placed]
    gaps: Sequence[BookRow]
    mismatches: Sequence[str] = ()
    """Where the book is not what its sources say now, in words for the user."""
    sample: Placed | None = None
    missing: Sequence[str] = ()
    """What shops ask for and a retail build lacks, likewise."""

    @property
    def files(self) -> list[Placed]:
        return [*self.placed, *filter(None, [self.sample])]

    @property
    def passed(self) -> bool:
        return all(place.track.passed for place in self.files)


def preflight(settings: AudiobookSettings) -> None:
    """What can be refused before there is any audio, not hours later."""
    ffmpeg.require()
    language_tag(settings.language)
    choose_cover(settings.cover, Metadata())
    out = locate(settings.out)
    try:
        found = out.info()
        if out.exists() and found.is_file == settings.is_folder:
            wanted = "a folder" if found.is_file else "a file"
            raise Refusal(
                f"Cannot write to {out}: {settings.kind} needs {wanted}, and something else is there."
            )
        for output in BookFiles(settings).outputs():
            output.check()
        if out.is_local:
            nearest = next(folder for folder in Path(out.path).parents if folder.exists())
            if not (
                nearest.is_dir() and os.access(out.path if Path(out.path).is_dir() else nearest, os.W_OK)
            ):
                raise Refusal(f"Cannot write to {out}: {nearest} is not a folder that you can write to.")
    except OSError as error:
        raise Refusal(f"Cannot write to {out}: {error}") from error


def build(
    run: RunFolder, settings: AudiobookSettings, *, progress: Progress = lambda share: None
) -> Audiobook:
    preflight(settings)
    out = locate(settings.out)
    metadata = run.metadata
    title = printable(settings.title or metadata.title or "").strip() or run.root.name
    chapters, mismatches = read_chapters(run, book_title=title), stale_inputs(run)
    for sentence in mismatches:
        log.warning("%s", sentence)
    if settings.chapters:
        leave_out_others(chapters, settings.chapters)
    gaps = _gaps(chapters, allowed=settings.allow_gaps)
    spoken = [segment for chapter in chapters for segment in chapter.spoken]
    if not spoken:
        raise Refusal(f"{run.root} has no finished takes to make an audiobook from.")
    source = find_source(metadata, settings, book_of(run)) if settings.kind == "epub" else None
    if (
        settings.kind == "epub"
        and any(row.place for row in spoken)
        and not (source or settings.plain_markup or "source" in metadata.extra)
    ):
        log.warning(
            "The plan has lost its .meta.json, so the text is set anew. --source names the book's EPUB."
        )
    run_language = run.info.get("settings", {}).get("language")
    tags = Tags(
        title=title,
        author=printable(settings.author or metadata.author or "") or None,
        narrator=printable(settings.narrator or synthetic_narrator(spoken)),
        language=language_tag(settings.language or metadata.language or run_language),
        cover=choose_cover(settings.cover, metadata),
    )
    rate = max(segment.sample_rate for segment in spoken)
    preset = presets.choose(settings.kind, retail=settings.retail, kbps=settings.bitrate, take_rate=rate)
    preset = dataclasses.replace(preset, tempo=settings.tempo)
    samples = [sample_of(chapters, settings.sample_from, settings.tempo)] if settings.has_sample else []
    chapters = [part for whole in chapters for part in split_long(whole, preset.max_seconds * settings.tempo)]

    timeline, encoding = BookFiles(settings).timeline, planned_from(metadata).get("encoding")
    if settings.is_folder:
        BookFiles(settings).refuse_other_files(chapters)
    if source and (reworded := describe_rewording(source, encoding, chapters)):
        mismatches.append(reworded)
    try:
        with _cache(run, settings, preset.name) as cache:
            maker, parallel = TrackMaker(run, preset, cache), settings.parallel or settings.jobs
            tracks = _make_tracks(maker, [*chapters, *samples], parallel or default_parallel(), progress)
            if not settings.chapters:
                maker.discard_all_but(tracks)
            excerpt = tracks.pop() if samples else None
            with replacing_book(settings, tracks) as files:
                if settings.kind == "m4b":
                    placed = write_m4b(out, tracks, tags)
                elif settings.kind == "mp3":
                    placed = write_mp3s(out, tracks, tags)
                elif settings.is_folder:
                    placed = write_masters(out, tracks, tags)
                else:
                    placed = write_epub(out, chapters, tracks, tags, source, encoding)
                files.write_subtitles(placed)
                write_timeline(timeline, chapters, placed)
                sample = _write_sample(files.sample, excerpt, tags) if settings.is_folder else None
            if cache.is_relative_to(Path(run.root.path, LATEST).parent):
                (run.root / LATEST).write_bytes(timeline.read_bytes())
    except OSError as error:
        raise ffmpeg.EncodingError(f"Cannot write the audiobook: {error}") from error
    missing = missing_for_shops(chapters, has_sample=bool(sample)) if settings.retail else []
    return Audiobook(
        out=out,
        timeline=timeline,
        placed=placed,
        gaps=gaps,
        mismatches=mismatches,
        sample=sample,
        missing=missing,
    )


def _write_sample(file: Location, track: Track | None, tags: Tags) -> Placed | None:
    if track is None:
        if file.exists():
            log.warning("%s is older than the chapters. --sample writes it anew.", file)
        return None
    (write_mp3 if track.preset.codec == "mp3" else write_master)(file, track, tags)
    return Placed(track=track, number=0, file=file.name)


def _gaps(chapters: Sequence[Chapter], *, allowed: bool) -> list[BookRow]:
    gaps = [row for chapter in chapters for row in chapter.rows if row.is_gap]
    count = "1 row has" if len(gaps) == 1 else f"{len(gaps):,} rows have"
    if gaps and not allowed:
        raise Refusal(
            f"{count} no audio:\n{describe_gaps(gaps)}\n"
            "Run the manifest again to make them, or leave them out with --allow-gaps."
        )
    if gaps:
        log.warning("%s no audio and will be left out:\n%s", count, describe_gaps(gaps))
    return gaps


@contextmanager
def _cache(run: RunFolder, settings: AudiobookSettings, preset_name: str) -> Iterator[Path]:
    """A folder on disk for the encoded chapters of this run and preset, locked while in use."""
    if settings.cache is None and run.root.is_local and os.access(run.root.path, os.W_OK):
        folder = Path(run.root.path, "mastered", preset_name)
    else:
        home = settings.cache or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "quire", "mastered")
        run_key = hashlib.sha256(run.root.url.encode()).hexdigest()[:16]
        folder = Path(home).expanduser().absolute() / run_key / preset_name
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning("Waiting for another audiobook that is being made from this run.")
        lock.acquire()
    try:
        yield folder
    finally:
        lock.release()


def _make_tracks(
    maker: TrackMaker, chapters: Sequence[Chapter], parallel: int, progress: Progress
) -> list[Track]:
    heard = [chapter for chapter in chapters if chapter.spoken]
    total, finished = sum(chapter.seconds for chapter in heard), 0.0

    def done(track: Track) -> None:
        nonlocal finished
        finished += track.chapter.seconds
        progress(min(finished / total, 1))

    progress(0)
    return maker.make_all(heard, parallel, done)
