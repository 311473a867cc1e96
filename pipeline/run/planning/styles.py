"""Works out how each row is to be spoken, and hashes all that shapes its audio."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine import RequestError
from engine.catalog import Lineup
from engine.languages import language_code
from pipeline.manifest import Row, Voices, VoiceSpec, column, rows
from pipeline.manifest.ids import hash_values
from pipeline.manifest.schema import LENGTH_COLUMNS, SAMPLING_COLUMNS
from pipeline.manifest.voice_checks import VOICE_COLUMNS, equal_rows
from pipeline.run.messages import Style, digest_of
from pipeline.run.planning.designs import Designs
from pipeline.run.settings import RunSettings

_STYLE_COLUMNS = (*VOICE_COLUMNS, *SAMPLING_COLUMNS, *LENGTH_COLUMNS)
_CLIP_READERS = 16


class Stylist:
    def __init__(
        self,
        settings: RunSettings,
        lineup: Lineup,
        voices: Voices,
        designs: Designs,
        language: str | None,
        prompts_clones_whole: bool,
    ) -> None:
        self._settings, self._lineup, self._voices, self._designs = settings, lineup, voices, designs
        self._language, self._prompts_clones_whole = language, prompts_clones_whole
        self._sampling = settings.sampling()
        self._options = settings.lengths()
        if settings.non_streaming_mode is not None:
            self._options["non_streaming_mode"] = settings.non_streaming_mode
        self._clip_digests: dict[str, str] = {}

    def styles(self, batch: pa.RecordBatch) -> tuple[list[Style], NDArray[np.intp]]:
        """The batch's distinct styles, and each row's place among them. Raises `ClipError`."""
        places = np.zeros(len(batch), np.intp)
        if not len(batch):
            return [], places
        cells = batch.select([name for name in _STYLE_COLUMNS if name in batch.schema.names] or ["skip"])
        groups = equal_rows(cells)
        for place, group in enumerate(groups):
            places[group] = place
        examples = rows(cells.take([group[0] for group in groups]))
        voices = [self._voice(row) for row in examples]
        self._read_clips(voices)
        return [self._style(row, voice) for row, voice in zip(examples, voices, strict=True)], places

    def _voice(self, row: Row) -> VoiceSpec:
        voice = self._voices.resolve(row)
        if voice.language is None and self._language is not None:
            voice = dataclasses.replace(voice, language=self._language)
        return self._designs.as_spoken(voice)

    def _read_clips(self, voices: list[VoiceSpec]) -> None:
        unread = {
            voice.clip: voice
            for voice in voices
            if isinstance(voice.clip, str) and voice.clip not in self._clip_digests
        }
        unread = {clip: voice for clip, voice in unread.items() if not self._designs.awaits(clip)}
        if unread:
            with ThreadPoolExecutor(_CLIP_READERS) as pool:
                digests = pool.map(lambda voice: digest_of(voice.clip_bytes()), unread.values())
                self._clip_digests.update(zip(unread, digests, strict=True))

    def _style(self, row: Row, voice: VoiceSpec) -> Style:
        clip, model, options = voice.clip, self._lineup.for_kind(voice.kind), self._options | row.lengths()
        if self._prompts_clones_whole and clip is not None and model.family == "qwen3":
            # Fed frame by frame, as its makers do, a clone speaks faster and faster.
            options.setdefault("non_streaming_mode", True)
        return Style(
            model=model,
            voice=voice,
            clip_digest=digest_of(clip) if isinstance(clip, bytes) else self._clip_digests.get(clip or ""),
            sampling=row.sampling(self._sampling),
            options=options,
            precision=self._settings.precision_option().get("precision"),
            forced_length=bool(self._settings.forced_length),
        )


def said(batch: pa.RecordBatch) -> pa.Array:
    return pc.coalesce(column(batch, "spoken"), batch.column("text"))


def row_hashes(
    batch: pa.RecordBatch, styles: list[Style], places: NDArray[np.intp], run_seed: int
) -> NDArray[np.int64]:
    """Run folders hold these: the recipe must never change, or finished work is made again."""
    seeds = column(batch, "seed").cast(pa.string()).fill_null(f"run {run_seed}")
    digests = pa.array([_style_digest(style) for style in styles], pa.string()).take(places)
    ids = batch.column("id")
    parts = (digests, seeds, pc.binary_length(ids).cast(pa.string()), ids, said(batch))
    return hash_values(pc.binary_join_element_wise(*parts, "\x1f")).view(np.int64)


def _style_digest(style: Style) -> str:
    """Settings that are not set leave no trace, so a later version can add more."""
    voice, language = style.voice, style.voice.language
    with contextlib.suppress(RequestError):
        language = language_code(language)
    facts = {
        "model": style.model.identity,
        "preset": voice.preset,
        "clip": style.clip_digest,
        "transcript": voice.transcript,
        "silence_after": None if voice.clip is None else voice.silence_after,
        "description": voice.description,
        "instruct": voice.instruct,
        "language": language,
        "precision": style.precision,
        "forced_length": style.forced_length or None,
        **vars(style.sampling),
        "greedy": style.sampling.greedy or None,
        **style.options,
    }
    given = {name: float(v) if type(v) is int else v for name, v in facts.items() if v is not None}
    return digest_of(json.dumps(given, sort_keys=True).encode())
