"""What `pipeline check` compares a take's voice with: its row's own clip, or else its voice's other takes.

A voices file is not read, as it may have been edited since the takes were made.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable
from concurrent.futures import Future

import soundfile

from engine import ClipError
from engine.voice import Clip
from pipeline.checks.futures import known, then
from pipeline.checks.scores.scorers import FINDINGS
from pipeline.checks.scores.similarity import Similarity
from pipeline.checks.voiceprint import Embedding, Voiceprint
from pipeline.errors import Refusal
from pipeline.manifest import Row, Voices
from pipeline.manifest.voices import DEFAULT, VoiceSpec
from pipeline.review.takes import file_of
from pipeline.store import RunFolder
from pipeline.store.entry import Entry
from pipeline.store.takes import decode_take, recording_of

VOICE_COLUMNS = ("voice", "ref_audio", "ref_audio_bytes", "instruct")
_TAKES, _CLIPS_KEPT = 8, 64
_LONG_ENOUGH_SECONDS = 5.0


class References:
    def __init__(self, folder: RunFolder, scorer: Similarity, takes: Iterable[tuple[Row, Entry]]) -> None:
        self._folder, self._scorer, self._lock = folder, scorer, threading.Lock()
        self._clip = functools.lru_cache(_CLIPS_KEPT)(lambda clip: VoiceSpec(clip=clip).load().clip)
        self._inventive = folder.inventive_models
        self._voiceprints: dict[Hashable, Future[Voiceprint | None]] = {}
        self._samples: dict[Hashable, list[Entry]] = defaultdict(list)
        for row, entry in takes:
            # With those that a score failed, so that a second check finds what the first did.
            is_sound = entry.status == "ok" or entry.error_kind in FINDINGS
            if not is_sound or recording_of(entry.model) or not (voice := self._voice(row, entry)):
                continue
            # Whispers and shouts do not stand for the plain voice.
            for instructed in {True, bool(row.instruct)}:
                samples = self._samples[voice, instructed]
                samples.append(entry)
                samples.sort(key=lambda each: -min(each.duration_s or 0, _LONG_ENOUGH_SECONDS))
                del samples[_TAKES:]

    def of(self, row: Row, entry: Entry) -> Clip | Future[Voiceprint | None] | None:
        """Any thread may ask."""
        if recording_of(entry.model):
            return None
        if _has_clip(row):
            try:
                return self._clip(Voices().resolve(row).clip)
            except ClipError as error:
                raise Refusal(f"--score similarity needs the clip of the row {row.id!r}. {error}") from error
        if (voice := self._voice(row, entry)) is None:
            return None
        key = voice, bool(row.instruct)
        with self._lock:
            if key not in self._voiceprints:
                ids = [sample.id for sample in self._samples[key]]
                self._voiceprints[key] = then(
                    lambda *heard: Voiceprint.of_takes(zip(ids, heard, strict=True)),
                    *map(self._embedded, self._samples[key]),
                )
            return self._voiceprints[key]

    def _voice(self, row: Row, entry: Entry) -> Hashable:
        if _has_clip(row) or ((row.voice or DEFAULT) == DEFAULT and entry.model in self._inventive):
            return None
        return (row.voice or DEFAULT).casefold(), row.language, entry.model

    def _embedded(self, entry: Entry) -> Future[Embedding | None]:
        # A file that cannot be read fails its own row, in its turn.
        with contextlib.suppress(FileNotFoundError, soundfile.SoundFileError):
            return self._scorer.embed(*decode_take(file_of(self._folder, entry)))
        return known(None)


def _has_clip(row: Row) -> bool:
    return row.ref_audio is not None or row.ref_audio_bytes is not None
