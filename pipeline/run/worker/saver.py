"""Writes a row's take to its file, and says what the ledger is to hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pipeline.files import Location
from pipeline.files.outages import Storage
from pipeline.run.messages import Assignment, Doubt, Report, Task, entry_for, retake_lost
from pipeline.run.worker.outcomes import Outcome, joined, parted, retaken
from pipeline.store.entry import Entry
from pipeline.store.takes import REJECTED, checksum, decode_take, encode_take, moved, take_path


class Saver:
    """Any thread may save."""

    def __init__(self, assignment: Assignment, worker: str, accel: str) -> None:
        self._assignment, self._origin = assignment, {"worker": worker, "accel": accel}
        self.storage = Storage(assignment.outage_timeout)

    def save(self, task: Task, pieces: Mapping[int, Outcome]) -> Report:
        """A doubtful take is the row's audio at once, so nothing that befalls its retake can fail the row."""
        if task.doubt:
            return self._save_retake(task, task.doubt, pieces)
        outcomes = [pieces[number] for number in range(len(pieces))]
        whole = joined(outcomes)
        if whole.error_kind:
            given_up = whole.hopeless or task.attempt >= task.last_attempt
            return Report([self._write(task, whole, "failed" if given_up else "pending")])
        entry = self._write(task, whole, "ok")
        if not (whole.verdict and whole.verdict.doubtful and task.attempt < task.last_attempt):
            return Report([entry])
        lengths = [len(outcome.pcm) for outcome in outcomes if outcome.pcm is not None]
        return Report([entry], Doubt(entry, lengths, [o.verdict for o in outcomes if o.verdict]))

    def _save_retake(self, task: Task, doubt: Doubt, pieces: Mapping[int, Outcome]) -> Report:
        first, root = doubt.entry, self._assignment.root
        assert first.audio_path
        data = self.storage.persist(root / first.audio_path, _contents)
        if not first.describes(data):
            gone = Outcome(error_kind="missing_file", error=f"{first.audio_path} changed during its retake.")
            return retake_lost(doubt, self._write(task, gone, "pending"))
        second, is_better = retaken(parted(doubt, *decode_take(data)), pieces)
        if not is_better:
            return retake_lost(doubt, self._write(task, second, "pending"))
        # Only a copy: the sweep deletes the original once the ledger no longer needs it.
        copy = moved(first.audio_path, REJECTED)
        self.storage.persist(root / copy, lambda file: file.write_bytes(data))
        aside = first._replace(event="set_aside", status="pending", rejected_path=copy)
        return Report([aside, self._write(task, second, "ok")])

    def _write(self, task: Task, outcome: Outcome, status: str) -> Entry:
        fields: dict[str, Any] = self._origin | {"error_kind": outcome.error_kind, "error": outcome.error}
        if outcome.verdict:
            fields |= outcome.verdict.columns()
        if outcome.pcm is not None and outcome.sample_rate:
            format, rejected = self._assignment.audio_format, status != "ok"
            path = take_path(
                folder=task.folder,
                id=task.id,
                row_hash=task.row_hash,
                attempt=task.attempt,
                format=format,
                rejected=rejected,
            )
            data = encode_take(outcome.pcm, outcome.sample_rate, format)
            self.storage.persist(self._assignment.root / path, lambda file: file.write_bytes(*data))
            fields |= {
                "rejected_path" if rejected else "audio_path": path,
                "audio_bytes": sum(map(len, data)),
                "audio_hash": checksum(*data),
                "sample_rate": outcome.sample_rate,
                "duration_s": len(outcome.pcm) / outcome.sample_rate,
            }
        return entry_for(task, self._assignment.run_seed, status=status, **fields)


def _contents(file: Location) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""
