"""Reads and decodes a worker's clips, away from the stepping thread."""

from __future__ import annotations

import dataclasses
import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor

from engine import ClipError, Voice
from pipeline.checks.futures import known
from pipeline.files import locate
from pipeline.files.outages import Storage
from pipeline.run.messages import Style, digest_of

CACHE_BYTES = 512 << 20
_READERS = 4


class VoiceCache:
    def __init__(self, outage_timeout: float) -> None:
        self.storage = Storage(outage_timeout)
        self._pool = ThreadPoolExecutor(_READERS, "clips")
        self._voices: OrderedDict[object, Future[Voice]] = OrderedDict()
        self._sizes: dict[object, int] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, style: Style) -> Future[Voice]:
        spec = style.voice
        if spec.clip is None:
            return known(spec.load())
        key = (style.clip_digest, spec.transcript, spec.silence_after)
        with self._lock:
            if key not in self._voices:
                self._voices[key] = self._pool.submit(self._load, key, style)
            self._voices.move_to_end(key)
            return self._voices[key]

    def _load(self, key: object, style: Style) -> Voice:
        try:
            voice = self._read(style)
        except BaseException:
            with self._lock:
                self._voices.pop(key, None)
            raise
        assert voice.clip is not None
        _ = voice.clip.digest  # Cached now, so that the engine's thread need not hash it.
        with self._lock:
            if key in self._voices and key not in self._sizes:
                self._sizes[key] = voice.clip.samples.nbytes
                self._bytes += self._sizes[key]
            while self._bytes > CACHE_BYTES:
                self._bytes -= self._sizes.pop(self._voices.popitem(last=False)[0], 0)
        return voice

    def _read(self, style: Style) -> Voice:
        spec = style.voice
        if isinstance(spec.clip, str) and spec.clip.startswith(("s3://", "gs://", "gcs://")):
            try:
                data = self.storage.persist(locate(spec.clip), lambda file: file.read_bytes())
            except FileNotFoundError as error:
                raise ClipError(f"Cannot read {spec.clip_name}: it is gone.") from error
        else:
            data = spec.clip_bytes()
        if digest_of(data) != style.clip_digest:
            raise ClipError(f"{spec.clip_name} changed during the run. Run again to use it as it is now.")
        return dataclasses.replace(spec, clip=data).load()
