"""Gives each row the hash of all that shapes its audio. Any change of recipe would remake rows."""

from __future__ import annotations

import contextlib
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine import RequestError
from engine.languages import language_code
from pipeline.manifest import Manifest, column
from pipeline.manifest.ids import hash_values
from pipeline.manifest.metadata import PARQUET_KEY
from pipeline.manifest.progress import with_progress
from pipeline.manifest.schema import PLACE_COLUMNS
from pipeline.manifest.skips import Skip
from pipeline.run.messages import Style, digest_of
from pipeline.run.planning.styles import StyleResolver, said
from pipeline.store import StagedRows
from pipeline.store.results import stored_names
from pipeline.store.rows import FRESH, KEY, RECIPE_KEY, WRITTEN


def hash_rows(
    manifest: Manifest, resolver: StyleResolver, run_seed: int, recipe: str, count: int = 0
) -> StagedRows:
    names = stored_names(manifest.schema.names)
    fields = [
        f.with_name(name) for f, name in zip(manifest.schema, names, strict=True) if name not in PLACE_COLUMNS
    ]
    fields += [pa.field(name, pa.string()) for name in ("voice", "language") if name not in names]
    fields += [pa.field(KEY, pa.int64())] * (FRESH in names)
    metadata = {PARQUET_KEY: manifest.metadata.to_json(), RECIPE_KEY: recipe}
    schema = pa.schema([*fields, ("row_hash", pa.int64())], metadata)
    batches = with_progress(manifest.batches(), "Planned", count)
    return StagedRows((_hashed(batch, schema, resolver, run_seed) for batch in batches), schema)


def _hashed(
    batch: pa.RecordBatch, schema: pa.Schema, resolver: StyleResolver, run_seed: int
) -> pa.RecordBatch:
    """Also fills in `voice` and `language`, so that the results say what was used."""
    speaks = batch.column("skip").is_null()
    spoken = batch.filter(speaks)
    styles, places = resolver.styles(spoken)
    hashes = np.zeros(len(batch), np.int64)
    hashes[speaks.to_numpy(zero_copy_only=False)] = row_hashes(spoken, styles, places, run_seed)
    cells = dict(zip(stored_names(batch.schema.names), batch.columns, strict=True))
    names = pa.array([style.voice.name or None for style in styles], pa.string()).take(places)
    languages = pa.array([style.voice.language for style in styles], pa.string()).take(places)
    own = column(spoken, "voice")
    names = pc.coalesce(pc.if_else(pc.equal(pc.utf8_lower(own), "default"), names, own), names)
    cells["voice"] = pc.replace_with_mask(column(batch, "voice"), speaks, names)
    cells["language"] = pc.replace_with_mask(column(batch, "language"), speaks, languages)
    cells["row_hash"] = pa.array(hashes)
    if not (texts := resolver.texts(spoken, styles, places)).equals(said(spoken)):
        # Nothing is left of a row that was only a tag.
        reasons = pc.if_else(pc.match_substring_regex(texts, r"[\pL\pN]"), None, Skip.NO_WORDS.value)
        cells["skip"] = pc.replace_with_mask(cells["skip"], speaks, reasons)
    if FRESH in cells:
        # Every shard can work this key out: it is the hash of what was written, in place of what is said.
        written = pc.binary_join_element_wise(
            spoken[WRITTEN].cast(pa.string()).fill_null(""), digest_of(schema.metadata[RECIPE_KEY]), " "
        )
        written_rows = spoken.set_column(spoken.schema.get_field_index("spoken"), "spoken", written)
        keys = np.zeros(len(batch), np.int64)
        keys[speaks.to_numpy(zero_copy_only=False)] = row_hashes(written_rows, styles, places, run_seed)
        has_key = pc.and_(speaks, batch[WRITTEN].is_valid()).to_numpy(zero_copy_only=False)
        cells[KEY] = pa.array(keys, mask=~has_key)
        cells["row_hash"] = pc.if_else(batch[FRESH].fill_null(True), cells["row_hash"], 0)
    return pa.record_batch([cells[name] for name in schema.names], schema=schema)


def row_hashes(
    batch: pa.RecordBatch, styles: list[Style], places: NDArray[np.intp], run_seed: int
) -> NDArray[np.int64]:
    seeds = column(batch, "seed").cast(pa.string()).fill_null(f"run {run_seed}")
    digests = pa.array([style_digest(style) for style in styles], pa.string()).take(places)
    ids = batch.column("id")
    parts = (digests, seeds, pc.binary_length(ids).cast(pa.string()), ids, said(batch))
    return hash_values(pc.binary_join_element_wise(*parts, "\x1f")).view(np.int64)


def style_digest(style: Style) -> str:
    """Settings that are not set leave no trace, so a later version can add more."""
    voice, language = style.voice, style.voice.language
    with contextlib.suppress(RequestError):
        language = language_code(language)
    facts = {
        "model": style.model.identity,
        "preset": voice.preset,
        "preset_file": style.model.voice_digest(voice.preset, language),
        "clip": style.clip_digest,
        "transcript": voice.transcript,
        "silence_after": None if voice.clip is None else voice.silence_after,
        "description": voice.description,
        "instruct": voice.instruct,
        "language": language,
        "precision": style.precision,
        "reproducible": style.reproducible or None,
        "forced_length": style.forced_length or None,
        **vars(style.sampling),
        "greedy": style.sampling.greedy or None,
        **style.options,
    }
    given = {name: float(v) if type(v) is int else v for name, v in facts.items() if v is not None}
    return digest_of(json.dumps(given, sort_keys=True).encode())
