"""A described voice is spoken once, kept in `voices/`, and cloned from then on, so that it does not drift."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import logging
import time
from collections.abc import Iterator

from engine import RequestError
from engine.languages import language_code
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.languages.samples import SAMPLE_TEXTS
from pipeline.manifest import VoiceSpec
from pipeline.run.messages import Style, Task
from pipeline.run.planning.resolve import RunInputs
from pipeline.store import Entry
from pipeline.store.lock import Lock
from pipeline.store.shard import Shard
from pipeline.store.takes import safe_name

log = logging.getLogger(__name__)


class Designs:
    def __init__(self, inputs: RunInputs) -> None:
        self._inputs, self._settings, self._folder = inputs, inputs.settings, inputs.folder.root / "voices"
        self.model, self._clones = inputs.models.for_kind("design"), inputs.models.for_kind("clone").can_clone
        self._samples: dict[str, tuple[Location, Task]] = {}
        self._missing: dict[str, Task] = {}
        self._takes: dict[int, str | None] = {}
        self._written: set[str] = set()

    def as_spoken(self, voice: VoiceSpec) -> VoiceSpec:
        """A described voice as the clone of its sample, which may have yet to be made."""
        if voice.kind != "design" or not self._clones:
            return voice
        if voice.name not in self._samples:
            # From the voices file, not the row: a row's own language must not make a second sample.
            file, task = self._samples[voice.name] = self._sample(self._inputs.voices.get(voice.name))
            if not file.exists():
                self._missing[file.url] = task
        file, task = self._samples[voice.name]
        return dataclasses.replace(voice, description=None, clip=file.url, transcript=task.text)

    def owns(self, voice: VoiceSpec) -> bool:
        return voice.name in self._samples and voice.clip == self._samples[voice.name][0].url

    def awaits(self, clip: str) -> bool:
        return clip in self._missing

    @property
    def missing(self) -> list[Task]:
        return list(self._missing.values())

    @contextlib.contextmanager
    def making(self) -> Iterator[None]:
        """Holds a lock on `voices/`, so that shards do not each design the same voice differently."""
        while True:
            lock = Lock(self._folder, Shard())
            with contextlib.suppress(Refusal):
                lock.acquire()
                break
            time.sleep(1 + hash(lock) % 97 / 97)
        with contextlib.ExitStack() as stack:
            stack.callback(lock.release)
            stack.callback(self._save)
            self._missing = {file.url: task for file, task in self._samples.values() if not file.exists()}
            yield

    def keep(self, entries: list[Entry]) -> None:
        """Takes the place of the ledger for the samples' attempts."""
        self._takes |= {entry.row_hash: entry.audio_path for entry in entries if entry.status == "ok"}
        self._written |= {path for e in entries for path in (e.audio_path, e.rejected_path) if path}
        for entry in entries:
            if entry.status == "failed":
                raise Refusal(
                    f"The voice {entry.id!r} could not be designed ({entry.error_kind}): {entry.error} "
                    "Change its description or its sample_text."
                )

    def _save(self) -> None:
        """Not before the retakes are in: other shards clone a sample as soon as they see it."""
        for file, task in self._samples.values():
            if path := self._takes.pop(task.row_hash, None):
                file.write_bytes((self._folder.parent / path).read_bytes(), durable=True)
                self._missing.pop(file.url, None)
                log.info("Designed the voice %s: %s", task.id, file.url)
        while self._written:
            (self._folder.parent / self._written.pop()).delete()

    def _sample(self, voice: VoiceSpec) -> tuple[Location, Task]:
        voice = dataclasses.replace(voice, language=voice.language or self._inputs.manifest.metadata.language)
        code = None
        with contextlib.suppress(RequestError):
            code = language_code(voice.language)
        if not voice.sample_text and code not in SAMPLE_TEXTS:
            voice, code = dataclasses.replace(voice, language=code and "en"), "en"
        text = voice.sample_text or SAMPLE_TEXTS[code or "en"]
        facts = [self.model.identity, voice.name, voice.description, code, text, self._settings.seed or 0]
        facts += map(str, self._settings.numerics().values())
        digest = hashlib.sha256(json.dumps(facts).encode()).digest()
        style = Style(
            model=self.model,
            voice=voice,
            forced_length=bool(self._settings.forced_length),
            longest_uncut=self.model.max_text,
        )
        row_hash = int.from_bytes(digest[:8], signed=True)
        task = Task(row_hash, voice.name, text, style, "", None, 1, self._settings.max_attempts)
        return self._folder / f"{safe_name(voice.name)}-{digest[:6].hex()}.wav", task
