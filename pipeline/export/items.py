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

from pipeline.checks.rates import plain_words
from pipeline.errors import Refusal
from pipeline.manifest.conversations import CONVERSATION, SPEAKER, label
from pipeline.manifest.sounds import said_in
from pipeline.manifest.voices import speaker_of
from pipeline.store import RESULT_FIELDS, RunFolder
from pipeline.store.codes import as_bytes
from pipeline.store.results import later_columns, manifest_columns
from pipeline.store.schema import CODE_FIELDS, CODES, RATE_FIELDS, SCORE_FIELDS, WORDS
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
    *("duration", "offset", "lang", "normalized_text", "text_filepath", "written", "speaker_name"),
}
_OF_CONVERSATIONS = ("turns", "channel", "start_s", "end_s")
_LABELS = [*RATE_FIELDS, pa.field("speaking_rate", pa.float64())]
OWN_TEXTS = ("key", "id", "text", "spoken", "written", "transcript")
_ROWS_AT_ONCE = 1024


class Describer:
    """Turns result rows into items of one schema, whichever run they are from."""

    def __init__(
        self,
        runs: Sequence[RunFolder],
        *,
        by_voice: bool = False,
        text: str | None = None,
        joins: bool = False,
    ) -> None:
        """With `by_voice`, the user's `speaker` only passes through. `joins` is for whole conversations."""
        self._by_voice, self._is_spoken = by_voice, text == "spoken"
        hidden = _NOT_PASSED_ON - {"speaker"} if by_voice else _NOT_PASSED_ON
        reserved = {*_RESERVED, "speaker", *_OF_CONVERSATIONS * joins}
        columns = {id(run): manifest_columns(run.schema) for run in runs}
        own = [
            pa.schema([schema.field(name) for name in columns[id(run)] if name not in hidden])
            for run, schema in ((run, run.schema) for run in runs)
        ]
        try:
            passed_on = pa.unify_schemas(own, promote_options="permissive")
        except pa.ArrowException as error:
            raise Refusal(f"The runs disagree about a column's type: {error}") from error
        self._names: dict[str, str] = {}
        for name in passed_on.names:
            taken, new = {*reserved, *passed_on.names, *self._names.values()}, name
            while name in reserved and new in taken:
                new = f"input_{new}"
            self._names[name] = new
        held = {label for run in runs for label in _optional_labels(run)}
        # The user's column of a label's name keeps it, here as in each run's results.
        labels = [
            *_LABELS,
            *[WORDS] * (WORDS.name in held),
            *CODE_FIELDS * ("codec" in held),
            *(field for field in SCORE_FIELDS if field.name in held),
        ]
        self._labels = {field.name: name for name, field in later_columns(passed_on.names, labels).items()}
        self.words = self._labels.get(WORDS.name)
        """The name of the column of word times, if any take has them."""
        self.codes, self.codec = self._labels.get(CODES.name), self._labels.get("codec")
        of_the_sound = (WORDS, CODES, *SCORE_FIELDS)
        self._of_the_sound = [self._labels[f.name] for f in of_the_sound if f.name in self._labels]
        self._in_results = {
            key: {field.name: name for name, field in later_columns(names).items()}
            for key, names in columns.items()
        }
        self._own = {key: set(names) for key, names in columns.items()}
        self.schema = pa.schema(
            [
                *_OWN,
                *[pa.field("written", pa.string())] * self._is_spoken,
                *(field.with_name(self._labels[field.name]) for field in labels),
                *(field.with_name(self._names[field.name]) for field in passed_on),
            ]
        )

    def describes_sound(self, item: Item) -> bool:
        """Whether it has labels that an edit of its take would make wrong."""
        return any(item[name] is not None for name in self._of_the_sound)

    def item(self, row: dict[str, Any], run: RunFolder | None = None) -> Item:
        spoken = said_in(run.info if run else {}, row["text"], row.get("spoken"), row["model"])
        labels = {name: row.get(stored) for name, stored in self._in_results.get(id(run), {}).items()}
        labels["speaking_rate"] = row["duration_s"] and round(len(plain_words(spoken)) / row["duration_s"], 3)
        own = self._own.get(id(run), row)
        return (
            {name: row.get(name) for name in _OWN.names}
            | {
                "key": item_key(row["id"], f"{row['row_hash']} {row['id']}"),
                "spoken": spoken,
                "voice": None if recording_of(row["model"]) else row.get("voice"),
                "speaker": speaker(row, by_voice=self._by_voice),
                "model": row["model"] and model_label(row["model"]),
            }
            | ({"text": spoken, "written": row["text"]} if self._is_spoken else {})
            | {new: labels.get(name) for name, new in self._labels.items()}
            | {new: row.get(name) if name in own else None for name, new in self._names.items()}
        )


def item_key(id: str, contents: str) -> str:
    return f"{safe_name(id)}-{hashlib.sha256(contents.encode()).hexdigest()[:16]}"


def conversation_of(row: dict[str, Any]) -> str:
    return label(row.get(CONVERSATION)) if SPEAKER in row else ""


def result_rows(run: RunFolder, columns: Sequence[str] | None = None) -> Iterator[dict[str, Any]]:
    """Codes come packed."""
    codes = _codes_column(run)
    for table in run.results(columns):
        yield from _rows_of(table, codes)


def rows_with_checksums(run: RunFolder) -> Iterator[tuple[dict[str, Any], int | None]]:
    """Each with the checksum that its take had when it was recorded."""
    ledger, codes = run.ledger(), _codes_column(run)
    for table in run.results(ledger=ledger):
        checksums = ledger.latest(table["row_hash"].to_numpy(), ["audio_hash"])["audio_hash"]
        yield from zip(_rows_of(table, codes), checksums.to_pylist(), strict=True)


def _codes_column(run: RunFolder) -> str:
    [name] = later_columns(manifest_columns(run.schema), [CODES])
    return name


def _rows_of(table: pa.Table, codes: str) -> Iterator[dict[str, Any]]:
    for batch in table.to_batches(_ROWS_AT_ONCE):
        if codes in batch.column_names and batch[codes].null_count < len(batch):
            cells = pa.array(map(as_bytes, batch[codes]), pa.binary())
            batch = batch.drop_columns(codes).append_column(codes, cells)
        yield from batch.to_pylist()


def _optional_labels(run: RunFolder) -> set[str]:
    """Those that some take has. The ledger is indexed and gone through once for them all."""
    ledger, names = run.ledger(), ["codec", *(field.name for field in SCORE_FIELDS)]
    held = {name for table in ledger.history(names) for name in names if table[name].null_count < len(table)}
    return held | {WORDS.name} if run.timed(ledger=ledger) else held


SPEAKER_COLUMNS = ("speaker", "voice", "ref_audio", "ref_audio_bytes", "instruct", "model")


def speaker(row: dict[str, Any], *, by_voice: bool = False) -> str:
    """The user's own `speaker` column, else the row's voice. With `by_voice`, a named voice comes first."""
    is_labelled = row.get("speaker") not in (None, "")
    if is_labelled and not (by_voice and voice_of(row, clips=False)):
        return str(row["speaker"])
    return voice_of(row) or "recorded"


def voice_of(row: dict[str, Any], *, clips: bool = True) -> str | None:
    """The row's clip, its voice, its `instruct` or its model. One person may have many clips."""
    if recording_of(row["model"]):
        return None  # Whoever made it is not the row's voice.
    if clip := row.get("ref_audio_bytes") or (row.get("ref_audio") or "").encode():
        return f"clip-{hashlib.sha256(clip).hexdigest()[:12]}" if clips else None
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
