"""What an exported item says about itself."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.manifest.voices import speaker_of
from pipeline.store import RESULT_FIELDS, RunFolder
from pipeline.store.results import manifest_columns
from pipeline.store.takes import recording_of, safe_name

Item = dict[str, Any]

_OF_THE_TAKE = ("seed", "model", "revision", "check", "check_score", "error_rate", "transcript")
_OWN = pa.schema(
    [
        *((name, pa.string()) for name in ("key", "id", "text", "spoken", "voice", "speaker", "language")),
        ("duration_s", pa.float64()),
        ("sample_rate", pa.int32()),
        *(field for field in RESULT_FIELDS if field.name in _OF_THE_TAKE),
    ]
)
_NOT_PASSED_ON = {*_OWN.names, *(field.name for field in RESULT_FIELDS), "skip", "ref_audio_bytes"} - {"key"}
# Trainers give these names a meaning, so a user's column of such a name is renamed.
_RESERVED = {
    *("key", "audio", "audio_codes", "audio_filename", "audio_filepath", "ref_audio"),
    *("duration", "offset", "lang", "normalized_text", "text_filepath", "written"),
}
_ROWS_AT_ONCE = 1024


class Describer:
    """Turns result rows into items of one schema, whichever run they are from."""

    def __init__(self, runs: Sequence[RunFolder]) -> None:
        own = [
            pa.schema([schema.field(name) for name in manifest_columns(schema) if name not in _NOT_PASSED_ON])
            for schema in (run.schema for run in runs)
        ]
        try:
            passed_on = pa.unify_schemas(own, promote_options="permissive")
        except pa.ArrowException as error:
            raise Refusal(f"The runs disagree about a column's type: {error}") from error
        self._names: dict[str, str] = {}
        for name in passed_on.names:
            taken, new = {*_RESERVED, *passed_on.names, *self._names.values()}, name
            while name in _RESERVED and new in taken:
                new = f"input_{new}"
            self._names[name] = new
        self.schema = pa.schema([*_OWN, *(field.with_name(self._names[field.name]) for field in passed_on)])

    def item(self, row: dict[str, Any]) -> Item:
        digest = hashlib.sha256(f"{row['row_hash']} {row['id']}".encode()).hexdigest()[:16]
        return (
            {name: row.get(name) for name in _OWN.names}
            | {
                "key": f"{safe_name(row['id'])}-{digest}",
                "spoken": row.get("spoken") or row["text"],
                "voice": None if recording_of(row["model"]) else row.get("voice"),
                "speaker": speaker(row),
                "model": row["model"] and model_label(row["model"]),
            }
            | {new: row.get(name) for name, new in self._names.items()}
        )


def result_rows(run: RunFolder, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    for table in run.results(columns):
        for batch in table.to_batches(_ROWS_AT_ONCE):
            yield from batch.to_pylist()


SPEAKER_COLUMNS = ("speaker", "voice", "ref_audio", "ref_audio_bytes", "instruct", "model")


def speaker(row: dict[str, Any]) -> str:
    """The user's own `speaker` column, else the row's clip, its voice, its `instruct` or its model."""
    if row.get("speaker") not in (None, ""):
        return str(row["speaker"])
    if recording_of(row["model"]):
        return "recorded"  # Whoever made it is not the row's voice.
    if clip := row.get("ref_audio_bytes") or (row.get("ref_audio") or "").encode():
        return f"clip-{hashlib.sha256(clip).hexdigest()[:12]}"
    if (row.get("voice") or "default") != "default":
        return speaker_of(row["voice"])
    if row.get("instruct"):
        return f"instructed-{hashlib.sha256(row['instruct'].encode()).hexdigest()[:12]}"
    return posixpath.basename(row["model"] or "default")


def model_label(name: str) -> str:
    """A local model's name without its path, which a published set should not show."""
    return posixpath.basename(name) if name.startswith("/") else name


def plain(value: Any) -> Any:
    """The value as strict JSON can hold it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def json_line(value: Any) -> bytes:
    """ASCII, because trainers open these files in the machine's own encoding."""
    return json.dumps(plain(value)).encode() + b"\n"
