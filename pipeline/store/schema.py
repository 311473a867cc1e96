"""The stored tables. Columns may be added within a format version; none may change its meaning."""

from __future__ import annotations

import pyarrow as pa

FORMAT_VERSION = 2
"""The highest that can be read. A folder stays at 1 until it has what 2 adds: packs, Opus or `forms/`."""

STATUSES = ("ok", "failed", "skipped", "pending")

TIMESTAMP = pa.timestamp("us", tz="UTC")

DOUBT = 0.9
"""A score from here up to 1 is a doubt: worth one retake and a listen, but no reason to fail a row."""
UNVERIFIED = "unverified"
"""The `check` of a take that was to be transcribed, in a language that the recogniser cannot judge."""
VOUCHING = ("accept", "replace")
"""The events by which a person vouches for a take, so that no check overrules it."""

VERDICT_FIELDS = [
    pa.field("check", pa.string()),
    pa.field("check_score", pa.float32()),
    pa.field("check_finding", pa.string()),
    pa.field("transcript", pa.string()),
    pa.field("error_rate", pa.float32()),
    pa.field("asr_model", pa.string()),
]

_TAKE_FIELDS = [
    pa.field("status", pa.string()),
    pa.field("audio_path", pa.string()),
    pa.field("sample_rate", pa.int32()),
    pa.field("duration_s", pa.float64()),
    pa.field("attempts", pa.int32()),
    pa.field("error_kind", pa.string()),
    pa.field("error", pa.string()),
    pa.field("seed", pa.int64()),
    pa.field("model", pa.string()),
    pa.field("revision", pa.string()),
    pa.field("accel", pa.string()),
    pa.field("worker", pa.string()),
    pa.field("finished_at", TIMESTAMP),
    pa.field("rejected_path", pa.string()),
    *VERDICT_FIELDS,
]

RESULT_FIELDS = [*_TAKE_FIELDS, pa.field("row_hash", pa.int64())]
"""What the results add to the manifest's columns."""
RATE_FIELDS = [pa.field("wer", pa.float32()), pa.field("cer", pa.float32())]
_WORD = pa.struct([("word", pa.string()), ("start_s", pa.float64()), ("end_s", pa.float64())])
WORDS = pa.field("words", pa.list_(_WORD))
CODES = pa.field("codes", pa.list_(pa.list_(pa.int16())))
CODE_FIELDS = [
    CODES,
    pa.field("codec", pa.string()),
    pa.field("codec_rate", pa.float64()),
    pa.field("code_pieces", pa.list_(pa.int32())),
]
SCORE_FIELDS = [pa.field("similarity", pa.float64()), pa.field("quality", pa.float64())]
LATER_FIELDS = [pa.field("precision", pa.string()), *RATE_FIELDS, WORDS, *CODE_FIELDS, *SCORE_FIELDS]
"""Results end with these. Stored manifests may have had the names first, and so keep them."""

LEDGER = pa.schema(
    [
        pa.field("sequence", pa.int64()),
        pa.field("id", pa.string()),
        pa.field("row_hash", pa.int64()),
        pa.field("event", pa.string()),
        pa.field("audio_bytes", pa.int64()),
        *_TAKE_FIELDS,
        pa.field("audio_hash", pa.int64()),
        pa.field("edited", pa.bool_()),
        *(field.with_type(pa.large_binary()) if field is CODES else field for field in LATER_FIELDS),
    ]
)
"""Each line is an `Entry`. A row's state is its entry with the highest `sequence`."""

THROUGHPUT = pa.schema(
    [
        pa.field("sequence", pa.int64()),
        pa.field("worker", pa.string()),
        pa.field("started_at", TIMESTAMP),
        pa.field("wall_s", pa.float64()),
        pa.field("rows", pa.int64()),
        pa.field("audio_s", pa.float64()),
        pa.field("batch_size", pa.float64()),
        pa.field("gpu", pa.string()),
        pa.field("peak_memory", pa.int64()),
        pa.field("host_memory", pa.int64()),
        pa.field("model", pa.string()),
        pa.field("accel", pa.string()),
    ]
)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The schema's columns, with nulls for those that the table lacks."""
    present = set(table.column_names)
    columns = [
        table[field.name].cast(field.type) if field.name in present else pa.nulls(len(table), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
