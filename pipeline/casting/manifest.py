"""A manifest with its rows cast."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.casting.cast import Cast, read_cast
from pipeline.casting.dealers import Balanced, ById, Dealer
from pipeline.casting.earlier import EarlierVoices
from pipeline.casting.speakers import Parts, cast_speakers
from pipeline.casting.traits import trait_columns
from pipeline.files import Location, locate
from pipeline.manifest import Manifest, Voices, column
from pipeline.manifest.conversations import CONVERSATION, SPEAKER, has_conversations, label
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.store import RunFolder

# Large and odd, so that rows with neighbouring seeds get different seeds for their further takes.
_SEED_STEP = 0x9E3779B1


def apply_cast(
    source: str | os.PathLike[str] | Location,
    manifest: Manifest,
    voices: Voices,
    *,
    seed: int = 0,
    earlier: RunFolder | None = None,
    decoder: TextDecoder | None = None,
) -> tuple[Manifest, Voices]:
    """The manifest with a row for each take, and the voices that it names. Rows in `earlier` keep theirs."""
    cast = read_cast(locate(source), voices, decoder or TextDecoder())
    return CastManifest(manifest, cast, seed, earlier), cast.voices


class CastManifest(Manifest):
    def __init__(self, texts: Manifest, cast: Cast, seed: int, earlier: RunFolder | None) -> None:
        self.location, self.name, self.warnings = texts.location, texts.name, texts.warnings
        self._texts, self._cast, self._seed = texts, cast, seed
        self._names = pa.array(list(cast.weights), pa.string())

        # The user's own `take` column becomes `input_take`.
        own_take = "take"
        while own_take in texts.schema.names:
            own_take = f"input_{own_take}"
        self._own_names = [own_take if name == "take" else name for name in texts.schema.names]
        fields = [field.with_name(name) for field, name in zip(texts.schema, self._own_names, strict=True)]
        if "voice" not in self._own_names:
            fields.append(pa.field("voice", pa.string()))
        names = texts.schema.names
        self._labels = [SPEAKER, CONVERSATION] if has_conversations(names) else [SPEAKER] * (SPEAKER in names)
        if CONVERSATION in self._labels and cast.takes > 1:
            fields = [f.with_type(pa.string()) if f.name == CONVERSATION else f for f in fields]
        self._traits = trait_columns(cast.traits, self._own_names)
        traits = [pa.field(name, values.type) for name, values in self._traits.items()]
        self.schema = pa.schema([*fields, pa.field("take", pa.int32()), *traits])

        digest = hashlib.sha256(json.dumps([cast.weights, cast.assign, seed]).encode()).hexdigest()[:16]
        facts = {"voices": len(cast.weights), "takes": cast.takes, "assign": cast.assign, "digest": digest}
        self.metadata = dataclasses.replace(texts.metadata, extra=texts.metadata.extra | {"cast": facts})
        self._earlier = EarlierVoices(earlier, self._names, digest, self._labels)

    def count_rows(self) -> int:
        return sum(int(self._takes(batch).sum()) for batch in self._texts.batches(report=lambda _: None))

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        weights, takes = list(self._cast.weights.values()), self._cast.takes
        dealer: Dealer = (
            ById(weights, takes, self._seed)
            if self._cast.assign == "by-id"
            else Balanced(weights, takes, self._seed, self._earlier.counts)
        )
        for texts in self._texts.batches(max(1, size // takes), report=report):
            cells = self._repeat(texts)
            if weights:
                cells["voice"] = self._voices(pa.record_batch(cells), dealer)
            if self._traits:
                known = pc.utf8_lower(pa.array(list(self._cast.traits), pa.string()))
                places = pc.index_in(pc.utf8_lower(cells["voice"]), known)
                cells |= {name: values.take(places) for name, values in self._traits.items()}
            yield pa.record_batch([cells[name] for name in self.schema.names], schema=self.schema)

    def _takes(self, texts: pa.RecordBatch) -> np.ndarray:
        return np.where(texts.column("skip").is_null(), self._cast.takes, 1)

    def _repeat(self, texts: pa.RecordBatch) -> dict[str, pa.Array]:
        """The first take keeps the row's id and seed, so asking for more takes remakes nothing."""
        counts = self._takes(texts)
        batch = texts.take(np.repeat(np.arange(len(texts)), counts))
        before = np.arange(len(batch)) - np.repeat(np.cumsum(counts) - counts, counts)
        cells = dict(zip(self._own_names, batch.columns, strict=True))
        cells["take"], cells["voice"] = pa.array(before + 1, pa.int32()), column(batch, "voice")
        numbers = pa.array(before + 1, mask=before == 0).cast(pa.string())
        cells["id"] = pc.binary_join_element_wise(cells["id"], numbers, "-take", null_handling="skip")
        if CONVERSATION in self._labels and self._cast.takes > 1:  # Each take is a conversation of its own.
            names = pa.array([label(cell) or None for cell in cells[CONVERSATION].to_pylist()], pa.string())
            cells[CONVERSATION] = pc.coalesce(pc.binary_join_element_wise(names, numbers, "-take"), names)
        if "seed" in cells:
            cells["seed"] = pc.bit_wise_xor(cells["seed"], pa.array(before * _SEED_STEP))
        return cells

    def _voices(self, rows: pa.RecordBatch, dealer: Dealer) -> pa.Array:
        is_open = _is_open(rows)
        waiting, takes = rows.select(["id", *self._labels]).filter(is_open), self._cast.takes
        kept, parts, pool = self._earlier.voices(waiting), self._parts_of(waiting), list(self._cast.weights)
        chosen: list[str | None] = []
        for start, id in zip(range(0, len(waiting), takes), waiting["id"].to_pylist()[::takes], strict=True):
            held = kept[start : start + takes]
            if parts and parts[start][1]:
                for place, (conversation, speaker) in zip(held, parts[start : start + takes], strict=True):
                    chosen.append(self._parts[conversation][speaker] if place is None else pool[place])
            else:
                chosen += [pool[place] for place in dealer.deal(id, held)]
        return pc.replace_with_mask(rows["voice"], is_open, pa.array(chosen, pa.string()))

    def _parts_of(self, rows: pa.RecordBatch) -> list[tuple[str, str]]:
        """Each row's conversation and speaker. Empty if the manifest names no speakers."""
        cells = rows.select(self._labels).to_pylist() if self._labels else []
        return [(label(row.get(CONVERSATION)), label(row[SPEAKER]).casefold()) for row in cells]

    @functools.cached_property
    def _parts(self) -> Parts:
        """It takes a pass of its own, since a speaker's last row may be the one that has a voice already."""
        parts: Parts = {}
        pool = list(self._cast.weights)
        for texts in self._texts.batches(max(1, BATCH_ROWS // self._cast.takes), report=lambda _: None):
            rows = pa.record_batch(self._repeat(texts))
            rows = rows.filter(_is_open(rows, but="voice"))
            found = zip(
                self._parts_of(rows), rows["voice"].to_pylist(), self._earlier.voices(rows), strict=True
            )
            for (conversation, speaker), own, place in found:
                if speaker:
                    voices = parts.setdefault(conversation, {})
                    voices[speaker] = voices.get(speaker) or own or (None if place is None else pool[place])
        cast_speakers(parts, self._cast, self._seed)
        return parts


def _is_open(rows: pa.RecordBatch, but: str = "") -> pa.Array:
    """Which rows are to be spoken, and name no voice or clip."""
    names = {"skip", "voice", "ref_audio", "ref_audio_bytes"}.intersection(rows.schema.names) - {but}
    return pa.array(np.logical_and.reduce([np.asarray(rows[name].is_null()) for name in names]))
