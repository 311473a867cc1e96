"""A manifest with its rows cast."""

from __future__ import annotations

import dataclasses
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
from pipeline.files import Location, locate
from pipeline.manifest import Manifest, Voices, column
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
        self.schema = pa.schema([*fields, pa.field("take", pa.int32())])

        digest = hashlib.sha256(json.dumps([cast.weights, cast.assign, seed]).encode()).hexdigest()[:16]
        facts = {"voices": len(cast.weights), "takes": cast.takes, "assign": cast.assign, "digest": digest}
        self.metadata = dataclasses.replace(texts.metadata, extra=texts.metadata.extra | {"cast": facts})
        self._earlier = EarlierVoices(earlier, self._names, digest)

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
                cells["voice"] = self._voices(cells, dealer)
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
        if "seed" in cells:
            cells["seed"] = pc.bit_wise_xor(cells["seed"], pa.array(before * _SEED_STEP))
        return cells

    def _voices(self, cells: dict[str, pa.Array], dealer: Dealer) -> pa.Array:
        settled = [cells[name] for name in ("skip", "voice", "ref_audio", "ref_audio_bytes") if name in cells]
        is_open = pa.array(np.logical_and.reduce([np.asarray(values.is_null()) for values in settled]))
        ids, takes = cells["id"].filter(is_open), self._cast.takes
        kept, chosen = self._earlier.voices(ids), []
        for start, id in zip(range(0, len(ids), takes), ids.to_pylist()[::takes], strict=True):
            chosen += dealer.deal(id, kept[start : start + takes])
        return pc.replace_with_mask(cells["voice"], is_open, self._names.take(pa.array(chosen, pa.int32())))
