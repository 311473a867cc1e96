"""One line of the ledger."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from pipeline.languages.word_times import TimedWord
from pipeline.store.schema import CODE_FIELDS, LEDGER, RATE_FIELDS, SCORE_FIELDS, VERDICT_FIELDS, WORDS
from pipeline.store.takes import attempt_of, checksum

Event = Literal["take", "keep", "set_aside", "lost", "check", "accept", "edit", "replace"]


class Entry(NamedTuple):
    """Something that happened to a row, and all of the row's state after it. See docs/run-folder.md.

    It is a tuple because the driver takes in ten thousand a second.
    """

    id: str
    row_hash: int
    event: Event
    status: Literal["ok", "failed", "pending"]
    """A pending row is to be made again, as attempt `attempts + 1`."""
    attempts: int
    audio_path: str | None = None
    rejected_path: str | None = None
    audio_bytes: int | None = None
    sample_rate: int | None = None
    duration_s: float | None = None
    error_kind: str | None = None
    error: str | None = None
    seed: int | None = None
    model: str | None = None
    revision: str | None = None
    accel: str | None = None
    worker: str | None = None
    finished_at: datetime | None = None
    check: str | None = None
    check_score: float | None = None
    check_finding: str | None = None
    transcript: str | None = None
    error_rate: float | None = None
    asr_model: str | None = None
    audio_hash: int | None = None
    """Of the file. The first release recorded none."""
    edited: bool | None = None
    """A person has changed the file since it was made."""
    precision: str | None = None
    wer: float | None = None
    cer: float | None = None
    words: list[TimedWord] | None = None
    codes: bytes | None = None
    codec: str | None = None
    codec_rate: float | None = None
    code_pieces: list[int] | None = None
    similarity: float | None = None
    quality: float | None = None

    def describes(self, data: bytes) -> bool:
        """Whether this is the file that was recorded. Without a checksum, its size has to do."""
        return len(data) == self.audio_bytes and self.audio_hash in (None, checksum(data))

    def as_edited(self) -> Entry:
        """The row once a person has changed its file, which its verdict and labels no longer describe."""
        stale = (*VERDICT_FIELDS, *RATE_FIELDS, WORDS, *CODE_FIELDS, *SCORE_FIELDS)
        labels: dict[str, Any] = dict.fromkeys(field.name for field in stale)
        return self._replace(edited=True, **labels)

    def lost(self) -> Entry:
        """The row once its file is gone or cut: the attempt is repeated, and its seed gives the same take."""
        if self.audio_path and attempt_of(self.audio_path) is None:  # A recording was no attempt.
            return Entry(self.id, self.row_hash, "lost", "pending", self.attempts)
        outlived_retake = self.event != "accept" and attempt_of(self.audio_path) == self.attempts - 1
        return Entry(self.id, self.row_hash, "lost", "pending", max(self.attempts - 1 - outlived_retake, 0))


def to_table(entries: Sequence[Entry]) -> pa.Table:
    schema = pa.schema(map(LEDGER.field, Entry._fields))
    return pa.table(list(zip(*entries, strict=True)), schema=schema) if entries else schema.empty_table()


def from_table(table: pa.Table) -> list[Entry]:
    """Fields that the table lacks are None, as are all of a row that the ledger does not know."""
    return [Entry._make(map(row.get, Entry._fields)) for row in table.to_pylist()]
