"""Writes a row's take to its file, and says what the ledger is to hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pipeline.files.outages import Storage
from pipeline.run.messages import Assignment, Doubt, Report, Task, entry_for, retake_lost
from pipeline.run.worker.outcomes import Outcome, joined, parted, retaken
from pipeline.run.worker.packer import Packer
from pipeline.store.codes import code_columns
from pipeline.store.entry import Entry
from pipeline.store.take_files import TakeFiles
from pipeline.store.takes import checksum, decode_take, encode_take, resampled, stored_rate, take_path

_Data = Sequence[bytes | memoryview]


class Saver:
    """Any thread may save."""

    def __init__(self, assignment: Assignment, worker: str, accel: str, precision: str | None = None) -> None:
        self._assignment, self._origin = (
            assignment,
            {"worker": worker, "accel": accel, "precision": precision},
        )
        self.storage = Storage(assignment.outage_timeout)
        self.packer = assignment.packing and Packer(assignment.root, assignment.packing, self.storage)

    def save(self, task: Task, pieces: Mapping[int, Outcome]) -> Report | None:
        """None if the take went into a pack: the packer then has its report."""
        report, take, data = (
            self._retake(task, task.doubt, pieces) if task.doubt else self._take(task, pieces)
        )
        if not (path := take.rejected_path or take.audio_path):
            return report
        if self.packer:
            self.packer.add(report, take, task.text, data)
            return None
        self.storage.persist(self._assignment.root / path, lambda file: file.write_bytes(*data))
        # A file that was touched after this time counts as edited.
        return report.amended(take, finished_at=datetime.now(UTC))

    def _take(self, task: Task, pieces: Mapping[int, Outcome]) -> tuple[Report, Entry, _Data]:
        """A doubtful take is the row's audio at once, so nothing that befalls its retake can fail the row."""
        outcomes = [pieces[number] for number in range(len(pieces))]
        whole = joined(outcomes)
        is_last = whole.hopeless or task.attempt >= task.last_attempt
        status = "ok" if not whole.error_kind else "failed" if is_last else "pending"
        take, data = self._encoded(task, whole, status)
        if whole.error_kind or is_last or not (whole.verdict and whole.verdict.doubtful):
            return Report([take]), take, data
        lengths = [len(outcome.pcm) for outcome in outcomes if outcome.pcm is not None]
        verdicts, codes = [o.verdict for o in outcomes if o.verdict], [o.codes for o in outcomes]
        return Report([take], Doubt(take, lengths, verdicts, codes)), take, data

    def _retake(self, task: Task, doubt: Doubt, pieces: Mapping[int, Outcome]) -> tuple[Report, Entry, _Data]:
        first, files = doubt.entry, TakeFiles(self._assignment.root)
        path = first.audio_path or ""
        old = self.storage.persist(files.holder(path), lambda _: files.find(path)) or b""
        if first.describes(old):
            pcm, rate = decode_take(old)
            spoken_at = next((piece.sample_rate for piece in pieces.values() if piece.sample_rate), rate)
            second, is_better = retaken(parted(doubt, resampled(pcm, rate, spoken_at), spoken_at), pieces)
        else:
            gone = Outcome(error_kind="missing_file", error=f"{path} changed during its retake.")
            second, is_better = gone, False
        take, data = self._encoded(task, second, "ok" if is_better else "pending")
        if not is_better:
            return retake_lost(doubt, take), take, data
        # Only a copy: the sweep deletes the original once the ledger no longer needs it.
        copy = self.storage.persist(files.holder(path), lambda _: files.rejected(path, old))
        return (
            Report([first._replace(event="set_aside", status="pending", rejected_path=copy), take]),
            take,
            data,
        )

    def _encoded(self, task: Task, outcome: Outcome, status: str) -> tuple[Entry, _Data]:
        fields: dict[str, Any] = self._origin | {"error_kind": outcome.error_kind, "error": outcome.error}
        data: _Data = ()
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
            rate = stored_rate(outcome.sample_rate, format)
            pcm = resampled(outcome.pcm, outcome.sample_rate, rate)
            data = encode_take(pcm, rate, format)
            fields |= {
                "rejected_path" if rejected else "audio_path": path,
                "audio_bytes": sum(map(len, data)),
                "audio_hash": checksum(*data),
                "sample_rate": rate,
                "duration_s": len(pcm) / rate,
            }
            if codec := self._assignment.codec:
                fields |= code_columns(outcome.codes, codec.name, codec.rate)
        return entry_for(task, self._assignment.run_seed, status=status, **fields), data
