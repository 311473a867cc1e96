"""Writes a plan without losing what was in its place."""

from __future__ import annotations

import json
import posixpath

import pyarrow as pa

from pipeline.books.plans.inputs import without_inputs
from pipeline.books.plans.record import Record, write_record
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outputs import copy_names
from pipeline.manifest import Metadata, write_manifest
from pipeline.manifest.metadata import sidecar
from pipeline.manifest.writer import TEXT_SUFFIXES


def save(
    file: Location, table: pa.Table, metadata: Metadata, record: Record, voices: VoicesDraft | None = None
) -> None:
    # The record comes first: a plan without one would have its edits guessed at.
    written = write_record(file, record)
    try:
        write_manifest(table, file, metadata=metadata)
    except Refusal:
        written.delete()
        raise
    if voices:
        voices.save()


def keep_copy(file: Location) -> Location:
    """`novel.csv` becomes `novel.old-1.csv`, or the first such name that is free."""
    copy = next(copy for copy in copy_names(file) if not copy.exists() and not sidecar(copy).exists())
    if file.name.lower().endswith(TEXT_SUFFIXES) and sidecar(file).exists():
        sidecar(copy).write_bytes(sidecar(file).read_bytes(), durable=True)
    copy.write_bytes(file.read_bytes(), durable=True)
    return copy


def refuse_another_sidecar(file: Location, metadata: Metadata) -> None:
    """`novel.csv` and `novel.tsv` would share `novel.meta.json`, which may also be a file of the user's."""
    stem, suffix = posixpath.splitext(file.name)
    beside = sidecar(file)
    if suffix.lower() not in TEXT_SUFFIXES or not beside.exists():
        return
    try:
        is_ours = "column_types" in json.loads(beside.read_bytes())
    except (ValueError, TypeError):
        is_ours = False
    others = [other for other in TEXT_SUFFIXES if other != suffix.lower()]
    is_shared = not file.exists() and any((file.parent / (stem + other)).exists() for other in others)
    if not is_ours or (is_shared and without_inputs(Metadata.from_json(beside.read_bytes())) != metadata):
        raise Refusal(f"{file.name} needs {beside}, which belongs to another file. Choose another name.")
