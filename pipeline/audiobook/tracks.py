"""Masters, encodes and measures chapters, and keeps each until something that shapes it changes."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soxr

from pipeline.audiobook import ffmpeg
from pipeline.audiobook.book import BookRow, Chapter
from pipeline.audiobook.ffmpeg import Samples
from pipeline.audiobook.mastering import amplitude, master
from pipeline.audiobook.measure import LimitCheck, Measurement, Span, judge, measure
from pipeline.audiobook.presets import AAC_FRAME, Preset
from pipeline.errors import Refusal
from pipeline.files.waiting import waiting_at_most
from pipeline.store import RunFolder

# Part of every cached chapter's name: raise it when the same takes would give other audio or another record.
_VERSION = 1
_ATTEMPTS = 4
_MAX_CORRECTION_DB = 9
# A very short chapter gets less silence at its end, or its RMS would be under a shop's limit.
_SHORT_CHAPTER_S, _SHORT_TAIL_S = 5, 1.2


@dataclass(frozen=True, kw_only=True)
class Track:
    """An encoded chapter."""

    chapter: Chapter
    preset: Preset
    path: Path
    spans: Sequence[Span]
    """Of the spoken rows, in the decoded audio."""
    measurement: Measurement
    reused: bool

    @property
    def samples(self) -> int:
        return self.measurement.samples

    @property
    def checks(self) -> list[LimitCheck]:
        return list(judge(self.measurement, self.preset.limits))

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


@cache
def _room(rate: int, level_db: float | None) -> Samples:
    """Five seconds of what fills the pauses: silence, or faint noise that leans to the low end."""
    if level_db is None:
        return np.zeros(5 * rate, np.float32)
    noise = np.convolve(np.random.default_rng(0).standard_normal(5 * rate), 0.9 ** np.arange(64), "same")
    return (noise * amplitude(level_db) / noise.std()).astype(np.float32)


class Joiner:
    """A chapter as one stream of samples, with never more than one take in memory."""

    def __init__(self, run: RunFolder, chapter: Chapter, preset: Preset) -> None:
        self._run, self._chapter, self._preset = run, chapter, preset
        self.position = preset.delay
        self.spans: list[Span] = []

    def __iter__(self) -> Iterator[Samples]:
        preset, spoken = self._preset, self._chapter.spoken
        yield from self._pause(round(preset.head_s * preset.rate) - preset.delay)
        speech = self._speech(self.position)
        for block in speech if preset.tempo == 1 else ffmpeg.stretch(speech, preset.rate, preset.tempo):
            self.position += len(block)
            yield block
        short = sum(segment.seconds for segment in spoken) < _SHORT_CHAPTER_S
        tail = round((_SHORT_TAIL_S if short else preset.tail_s) * preset.rate)
        if preset.codec == "aac":
            # Whole frames leave the encoder nothing to pad, so chapters join without a sample's drift.
            tail += -(self.position + tail) % AAC_FRAME
        yield from self._pause(tail)

    def _speech(self, start: int) -> Iterator[Samples]:
        """The takes and the pauses between them. Their spans are those that they have at the book's tempo."""
        preset, spoken, done = self._preset, self._chapter.spoken, 0
        for segment in spoken:
            take = master(
                self._read(segment), preset.rate, loudness=preset.loudness, ceiling_db=preset.ceiling_db
            )
            pause = 0 if segment is spoken[-1] else round(segment.pause * preset.rate)
            self.spans.append(
                (start + round(done / preset.tempo), start + round((done + len(take)) / preset.tempo))
            )
            done += len(take) + pause
            yield take
            yield from self._room(pause)

    def _pause(self, samples: int) -> Iterator[Samples]:
        self.position += samples
        return self._room(samples)

    def _room(self, samples: int) -> Iterator[Samples]:
        room = _room(self._preset.rate, self._preset.room_tone_db)
        for start in range(0, samples, len(room)):
            yield room[: samples - start]

    def _read(self, segment: BookRow) -> Samples:
        assert segment.audio_path
        try:
            pcm, rate = self._run.read_take(segment.audio_path)
        except (OSError, RuntimeError) as error:
            raise _damaged(segment, f"cannot be read ({error})") from error
        if not len(pcm) or abs(len(pcm) / rate - segment.seconds) > 0.01:
            raise _damaged(segment, f"lasts {len(pcm) / rate:.2f} s, not {segment.seconds:.2f} s as recorded")
        samples = np.multiply(pcm, 1 / 32768, dtype=np.float32)
        return samples if rate == self._preset.rate else soxr.resample(samples, rate, self._preset.rate)


def _damaged(segment: BookRow, problem: str) -> Refusal:
    return Refusal(
        f"The take of row {segment.position + 1} ({segment.id}), {segment.audio_path}, {problem}. "
        "If you edited it, `pipeline accept` keeps it. Otherwise run the manifest again to make it anew."
    )


def _corrected(preset: Preset, measurement: Measurement, original: Preset) -> Preset:
    """Settings that should bring the level and the peak within their limits."""
    loudness, ceiling_db = preset.loudness, preset.ceiling_db
    for check in judge(measurement, preset.limits):
        if check.passed:
            continue
        limit = check.limit
        if limit.quantity == "peak_db":
            ceiling_db -= check.value - limit.high + 0.3
        elif limit.quantity in ("rms_db", "speech_db"):
            loudness += min(max(check.value, limit.low + 0.7), limit.high - 0.7) - check.value
    loudness = min(loudness, original.loudness + _MAX_CORRECTION_DB)
    return dataclasses.replace(preset, loudness=loudness, ceiling_db=ceiling_db)


class TrackMaker:
    """Makes tracks in a cache folder that no one else is using."""

    def __init__(self, run: RunFolder, preset: Preset, folder: Path) -> None:
        self._run, self._preset, self._folder = run, preset, folder
        self._stopped = threading.Event()
        self._locks: dict[Path, threading.Lock] = {}
        self._encoded: set[Path] = set()

    def make_all(
        self, chapters: Sequence[Chapter], parallel: int, done: Callable[[Track], None]
    ) -> list[Track]:
        with ThreadPoolExecutor(parallel, thread_name_prefix="chapter") as pool:
            # The longest first, so that none is left to run alone at the end.
            order = sorted(range(len(chapters)), key=lambda index: -chapters[index].seconds)
            try:
                futures = {index: pool.submit(self._make, chapters[index]) for index in order}
                for future in as_completed(futures.values()):
                    done(future.result())
            except BaseException:
                self._stopped.set()
                with waiting_at_most(0):
                    pool.shutdown(cancel_futures=True)
                raise
        return [futures[index].result() for index in range(len(chapters))]

    def _make(self, chapter: Chapter) -> Track:
        path = self._folder / f"{self._fingerprint(chapter)}.{self._preset.codec}"
        # A sample that is one whole chapter has that chapter's file.
        with self._locks.setdefault(path, threading.Lock()):
            if (found := self._recall(path)) is None:
                found = self._encode(chapter, path)
                self._encoded.add(path)
        spans, measurement = found
        return Track(
            chapter=chapter,
            preset=self._preset,
            path=path,
            spans=spans,
            measurement=measurement,
            reused=path not in self._encoded,
        )

    def _fingerprint(self, chapter: Chapter) -> str:
        digest = hashlib.sha256(repr((_VERSION, *self._preset.recipe)).encode())
        for segment in chapter.spoken:
            assert segment.audio_path
            if (data := self._run.takes.find(segment.audio_path)) is None:
                raise _damaged(segment, "is missing")
            digest.update(repr((segment.id, hashlib.sha256(data).hexdigest(), segment.pause)).encode())
        return digest.hexdigest()[:32]

    def _recall(self, path: Path) -> tuple[list[Span], Measurement] | None:
        try:
            record = json.loads(path.with_suffix(".json").read_bytes())
            if record["bytes"] != path.stat().st_size:
                return None
            return [(start, end) for start, end in record["spans"]], Measurement(**record["measurement"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _encode(self, chapter: Chapter, path: Path) -> tuple[list[Span], Measurement]:
        record = path.with_suffix(".json")
        record.unlink(missing_ok=True)
        preset = self._preset
        for _ in range(_ATTEMPTS):
            joiner = Joiner(self._run, chapter, preset)
            ffmpeg.encode(self._until_stopped(joiner), preset.rate, [*preset.output_arguments, path])
            measurement = measure(path, preset, spans=joiner.spans, expected_samples=joiner.position)
            previous, preset = preset, _corrected(preset, measurement, self._preset)
            if preset == previous:
                break
        # The record comes last: audio without one is never used.
        facts = {"bytes": path.stat().st_size, "spans": joiner.spans, "measurement": vars(measurement)}
        record.write_text(json.dumps(facts))
        return joiner.spans, measurement

    def _until_stopped(self, joiner: Joiner) -> Iterator[Samples]:
        for block in joiner:
            if self._stopped.is_set():
                raise CancelledError
            yield block

    def discard_all_but(self, tracks: Sequence[Track]) -> None:
        used = {track.path.stem for track in tracks}
        for suffix in ("json", self._preset.codec):
            for file in self._folder.glob(f"{'[0-9a-f]' * 32}.{suffix}"):
                if file.stem not in used:
                    file.unlink()


def default_parallel() -> int:
    """One chapter a core, up to the number that one Python process can feed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)
