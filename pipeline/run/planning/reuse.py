"""Spares a resumed run the hashing of its rows, if all that they are made from has the same contents.

The rows are still read and validated, and the clips read: only the making of `rows.parquet` is left out.
"""

from __future__ import annotations

import hashlib

import pyarrow as pa

from pipeline import __version__
from pipeline.run.planning.hashing import hash_rows, style_digest
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.planning.styles import StyleResolver
from pipeline.store import StagedRows
from pipeline.store.rows import FRESH

ROWS_FROM = "rows_from"
"""In `run.json`: the digest of some `sources`, and of the `rows` that they gave. A kill leaves that true."""


def staged_rows(inputs: RunInputs, resolver: StyleResolver) -> tuple[StagedRows, dict[str, str] | None]:
    """The hashed rows, and what to record as `ROWS_FROM`."""
    seen, known = inputs.witness.seen, inputs.folder.info.get(ROWS_FROM) or {}
    sources = _sources_digest(inputs, resolver)
    if sources and sources == known.get("sources") and not inputs.settings.replan:
        file = inputs.folder.root / "rows.parquet"
        if staged := StagedRows.copy_of(file, known["rows"].encode()):
            return staged, known
    seed, recipe = inputs.settings.seed or 0, inputs.recipe.to_json()
    staged = hash_rows(inputs.manifest, resolver, seed, recipe, inputs.rows)
    # Somebody may have saved the manifest between the two readings.
    if not sources or inputs.witness.seen != seen:
        return staged, None
    return staged, {"sources": sources, "rows": staged.digest.decode()}


def _sources_digest(inputs: RunInputs, resolver: StyleResolver) -> str | None:
    seen, manifest, voices = inputs.witness.seen, inputs.manifest, inputs.voices
    # The folder's rows lack the spoken forms of a shard.
    if seen is None or FRESH in manifest.schema.names:
        return None
    styles = [style for batch in seen.examples.to_batches() for style in _styles(batch, resolver)]
    facts = {
        "version": __version__,
        "cells": seen.digest,
        "columns": [schema.serialize().hex().decode() for schema in (inputs.witness.schema, manifest.schema)],
        "metadata": manifest.metadata.to_json(),
        "recipe": inputs.recipe.to_json(),
        "seed": inputs.settings.seed or 0,
        "performs_tags": inputs.performs_tags,
        "styles": styles,
        # A row with its own clip takes no style from its voice, but its spoken form takes the language.
        "languages": [voices.default, {name: voice.language for name, voice in voices.named.items()}],
    }
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _styles(examples: pa.RecordBatch, resolver: StyleResolver) -> list[tuple[str | None, ...]]:
    """For each example, all of its style that `hash_rows` uses."""
    styles, places = resolver.styles(examples)
    return [
        (style_digest(style), style.voice.name, style.voice.language, style.model.family)
        for style in map(styles.__getitem__, places)
    ]
