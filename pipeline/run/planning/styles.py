"""Works out how each row is to be spoken: by which model, in which voice, with which settings."""

from __future__ import annotations

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine import ClipError
from engine.catalog import family_named
from pipeline.manifest import Row, VoiceSpec, column, rows
from pipeline.manifest.sounds import performed
from pipeline.manifest.voice_checks import clip_fault, equal_rows
from pipeline.run.messages import PIECE_LENGTH, Style, digest_of
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.planning.resume import prompts_clones_whole
from pipeline.run.planning.witness import style_cells

_CLIP_READERS = 16
_SLACK = 1.2
"""A row just over the length of a piece, or a book's segment that grew when it was spelt out, stays whole."""


class StyleResolver:
    def __init__(self, inputs: RunInputs, designs: Designs) -> None:
        self._inputs, self._settings, self._designs = inputs, inputs.settings, designs
        self._sampling = inputs.settings.sampling()
        self._options = inputs.settings.lengths() | inputs.settings.those_given(["non_streaming_mode"])
        self._prompts_clones_whole = prompts_clones_whole(inputs.folder.info)
        self._clip_digests: dict[str, str] = {}
        self._fit_clips: set[tuple[str | None, str | None]] = set()

    def styles(self, batch: pa.RecordBatch) -> tuple[list[Style], NDArray[np.intp]]:
        """The batch's distinct styles, and each row's place among them. Raises `ClipError`."""
        places = np.zeros(len(batch), np.intp)
        if not len(batch):
            return [], places
        cells = style_cells(batch)
        groups = equal_rows(cells)
        for place, group in enumerate(groups):
            places[group] = place
        examples = rows(cells.take([group[0] for group in groups]))
        voices = [self._voice(row) for row in examples]
        self._read_clips(voices)
        return [self._style(row, voice) for row, voice in zip(examples, voices, strict=True)], places

    def texts(self, batch: pa.RecordBatch, styles: list[Style], places: NDArray[np.intp]) -> pa.Array:
        """What each row's model is given. A row's hash is of its text with the tags as they were written."""
        texts = said(batch)
        tagged = pc.or_(pc.match_substring(texts, "["), pc.match_substring(batch["text"], "["))
        if not (self._inputs.performs_tags and tagged.true_count):
            return texts
        families = [styles[place].model.family for place in places[np.asarray(tagged)]]
        cells = (values.filter(tagged).to_pylist() for values in (batch["text"], texts))
        return pc.replace_with_mask(texts, tagged, pa.array(map(performed, *cells, families), pa.string()))

    def check_clips(self, styles: list[Style]) -> None:
        """Raises `ClipError` for a user's clip that cannot be cloned. Each is decoded once."""
        clones = {(s.clip_digest, s.voice.transcript): s.voice for s in styles if s.voice.clip is not None}
        new = [
            voice
            for key, voice in clones.items()
            if key not in self._fit_clips and not self._designs.owns(voice)
        ]
        with ThreadPoolExecutor(_CLIP_READERS) as pool:
            if fault := next(filter(None, pool.map(clip_fault, new)), None):
                raise ClipError(fault)
        self._fit_clips.update(clones)

    def _voice(self, row: Row) -> VoiceSpec:
        voice, language = self._inputs.voices.resolve(row), self._inputs.manifest.metadata.language
        if voice.language is None and language is not None:
            voice = dataclasses.replace(voice, language=language)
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
        clip, model = voice.clip, self._inputs.models.for_voice(voice.kind, voice.preset)
        options, longest = self._options | row.lengths(), model.max_text
        family = family_named(model.family)
        if self._prompts_clones_whole and clip is not None:
            options = {**family.clone_defaults, **options}
        if family.drifts and "max_seconds" not in options:  # That is to end the row, not each piece.
            longest = min(longest, round(_SLACK * max(PIECE_LENGTH, self._settings.max_chars or 0)))
        return Style(
            model=model,
            voice=voice,
            clip_digest=digest_of(clip) if isinstance(clip, bytes) else self._clip_digests.get(clip or ""),
            sampling=row.sampling(self._sampling),
            options=options,
            longest_uncut=longest,
            **self._settings.numerics(),
            forced_length=bool(self._settings.forced_length),
        )


def said(batch: pa.RecordBatch) -> pa.Array:
    return pc.coalesce(column(batch, "spoken"), batch.column("text"))
