"""Checks that the model can speak each row's voice and language, and that its clip can be cloned."""

from __future__ import annotations

import dataclasses
import functools
import os
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine import Clip, Request, RequestError, Voice
from engine.clips import check_clip
from pipeline.manifest.findings import Findings
from pipeline.manifest.row import rows
from pipeline.manifest.voices import Voices, VoiceSpec
from pipeline.settings import suggestion

VOICE_COLUMNS = ("voice", "ref_audio", "ref_audio_bytes", "ref_text", "language", "instruct")
_ANY_CLIP = Clip(np.zeros(1, np.float32), 24_000)


class VoiceChecker:
    def __init__(self, findings: Findings, voices: Voices, language: str | None, *, clips: bool) -> None:
        self._findings = findings
        self._voices = voices
        self._language = language
        self._reads_clips = clips
        self._clip_faults: dict[bytes, str | None] = {}
        self._model_faults = functools.lru_cache(4096)(self._find_model_faults)

    def check(self, batch: pa.RecordBatch) -> None:
        """Looks at each distinct voice of the batch once."""
        file, places = batch.column("_file")[0].as_py(), batch.column("_row").to_numpy()
        settings = batch.select([name for name in VOICE_COLUMNS if name in batch.schema.names] or ["skip"])
        groups = equal_rows(settings)
        clones = []
        for row, group in zip(rows(settings.take([group[0] for group in groups])), groups, strict=True):
            try:
                spec = self._voices.resolve(row)
            except RequestError as error:
                self._findings.add(str(error), file, places[group])
                continue
            self._findings.kinds[spec.kind] += len(group)
            for fault in self._model_faults(_without_clip(spec)):
                self._findings.add(fault, file, places[group])
            if spec.clip is not None and self._reads_clips:
                clones.append((_clip_key(spec), spec, group))
        self._read_clips({key: spec for key, spec, _ in clones if key not in self._clip_faults})
        for key, _, group in clones:
            if clip_fault := self._clip_faults[key]:
                self._findings.add(clip_fault, file, places[group])

    def _read_clips(self, specs: dict[bytes, VoiceSpec]) -> None:
        # Decoding and downloading both release the GIL.
        with ThreadPoolExecutor(min(16, 2 * (os.cpu_count() or 1))) as pool:
            self._clip_faults.update(zip(specs, pool.map(clip_fault, specs.values()), strict=True))

    def _find_model_faults(self, spec: VoiceSpec) -> list[str]:
        models, faults = self._findings.lineup, []
        clip = None if spec.clip is None else _ANY_CLIP
        voices = [
            Voice(preset=spec.preset, clip=clip, transcript=spec.transcript, description=spec.description)
        ]
        if spec.kind == "design" and models.for_kind("clone").can_clone:
            # A described voice is spoken once, and its rows are clones of that.
            voices.append(Voice(clip=_ANY_CLIP, transcript="text"))
        try:
            for voice in voices:
                models.pick(Request(id="", text="text", voice=voice, instruct=spec.instruct))
        except RequestError as error:
            faults.append(f"{error}{suggestion(spec.preset, self._voices.named) if spec.preset else ''}")
        try:
            model = models.for_voice(spec.kind, spec.preset)
            if model not in models.members:
                self._findings.other_models.add(model)
            model.check_language(spec.language or self._language)
        except RequestError as error:
            faults.append(str(error))
        return list(dict.fromkeys(faults))


def clip_fault(spec: VoiceSpec) -> str | None:
    try:
        if clip := spec.load().clip:
            check_clip(clip, spec.transcript, name=spec.clip_name)
    except RequestError as error:
        return str(error)
    return None


def equal_rows(batch: pa.RecordBatch) -> list[np.ndarray]:
    """The positions of the rows, grouped so that the rows of a group are equal."""
    codes = np.zeros(len(batch), np.int64)
    for values in batch.columns:
        indices = pc.dictionary_encode(values, null_encoding="encode").indices.to_numpy()
        codes = np.unique(codes * len(batch) + indices, return_inverse=True)[1]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _without_clip(spec: VoiceSpec) -> VoiceSpec:
    """All that the model's verdict depends on."""
    if spec.clip is None:
        return spec
    return dataclasses.replace(spec, name="", clip=b"", transcript=spec.transcript and "text")


def _clip_key(spec: VoiceSpec) -> bytes:
    digest = blake2b(spec.clip if isinstance(spec.clip, bytes) else str(spec.clip).encode(), digest_size=16)
    digest.update(f"\0{spec.transcript}".encode())
    return digest.digest()
