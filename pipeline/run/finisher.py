"""Checks a worker's takes and writes their files, on threads of its own."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from engine import ClipError, Failure, RequestError, Speech
from pipeline.checks import Checker, Take, Verdict
from pipeline.run.messages import Assignment, Task, ledger_entry
from pipeline.run.pieces import Outcome, Piece
from pipeline.run.storage import Storage
from pipeline.store.files import put
from pipeline.store.takes import encode_take, take_path

_DRAIN_SECONDS = 2.0


class Finisher:
    def __init__(self, assignment: Assignment, checker: Checker, worker: str, accel: str) -> None:
        self._assignment, self._checker = assignment, checker
        self._origin = {"worker": worker, "accel": accel}
        # More threads than the work needs would only queue for the GIL beside the stepping thread.
        threads = 32 if not assignment.root.is_local else 2 if assignment.audio_format == "wav" else 4
        self._pool = ThreadPoolExecutor(threads, "takes")
        self._entries: deque[dict[str, Any]] = deque()
        self._lock = threading.Lock()
        self._error: BaseException | None = None
        self.storage = Storage(assignment.outage_timeout)
        self.busy = 0
        """Pieces that are being checked or written."""
        self.again: deque[Piece] = deque()
        """Pieces to be spoken anew."""

    @property
    def finished(self) -> int:
        return len(self._entries)

    def submit(self, piece: Piece, event: Speech | Failure) -> None:
        self._count(+1)
        if isinstance(event, Failure):
            self._later(self._settle, piece, Outcome(error_kind=event.kind, error=event.message))
        elif event.ending == "runaway":
            error = f"The model was still speaking after {event.duration:.1f} s, too long for this text."
            self._later(self._settle, piece, Outcome(error_kind="runaway", error=error))
        else:
            self._later(self._check, piece, event)

    def refuse(self, piece: Piece, error: RequestError) -> None:
        self._count(+1)
        kind = "bad_clip" if isinstance(error, ClipError) else "bad_request"
        self._later(self._settle, piece, Outcome(error_kind=kind, error=str(error), hopeless=True))

    def collect(self) -> list[dict[str, Any]]:
        return [self._entries.popleft() for _ in range(len(self._entries))]

    def raise_fault(self) -> None:
        if self._error is not None:
            raise self._error

    def drain(self) -> None:
        """After a fault, saves the takes that were whole before it."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self.busy and self._error is None and time.monotonic() < deadline:
            time.sleep(0.01)

    def _count(self, change: int) -> None:
        with self._lock:
            self.busy += change

    def _later(self, work: Callable[..., None], *arguments: object) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                self._error = self._error or error

        self._pool.submit(guarded)

    def _check(self, piece: Piece, speech: Speech) -> None:
        assert piece.spoken_as is not None
        verdict = self._checker.submit(Take.of(piece.spoken_as, speech, id=piece.task.id))
        if verdict.done():
            self._judge(piece, speech, verdict)
        else:
            # The callback runs on the recogniser's thread, which has better things to do than write.
            verdict.add_done_callback(lambda _: self._later(self._judge, piece, speech, verdict))

    def _judge(self, piece: Piece, speech: Speech, checked: Future[Verdict]) -> None:
        verdict = checked.result()
        kind, error = (verdict.worst.kind, verdict.worst.message) if verdict.rejected else (None, None)
        self._settle(
            piece,
            Outcome(
                pcm=speech.pcm, sample_rate=speech.sample_rate, verdict=verdict, error_kind=kind, error=error
            ),
        )

    def _settle(self, piece: Piece, outcome: Outcome) -> None:
        if outcome.error_kind and not outcome.hopeless and piece.try_again():
            self.again.append(piece)
        elif whole := piece.assembly.add(piece.number, outcome) if piece.assembly else outcome:
            self._entries.append(self._save(piece.task, whole))
        self._count(-1)

    def _save(self, task: Task, outcome: Outcome) -> dict[str, Any]:
        entry = ledger_entry(task, self._assignment.run_seed) | self._origin
        if outcome.error_kind:
            status = "failed" if outcome.hopeless or task.attempt >= task.last_attempt else "pending"
            entry |= {"status": status, "error_kind": outcome.error_kind, "error": outcome.error}
        else:
            entry["status"] = "ok"
        if outcome.verdict:
            entry |= outcome.verdict.columns()
        if outcome.pcm is not None and outcome.sample_rate:
            format, rejected = self._assignment.audio_format, bool(outcome.error_kind)
            path = take_path(
                folder=task.folder,
                id=task.id,
                row_hash=task.row_hash,
                attempt=task.attempt,
                format=format,
                rejected=rejected,
            )
            data = encode_take(outcome.pcm, outcome.sample_rate, format)
            self.storage.persist(self._assignment.root / path, lambda file: put(file, *data))
            entry |= {
                "rejected_path" if rejected else "audio_path": path,
                "audio_bytes": sum(map(len, data)),
                "sample_rate": outcome.sample_rate,
                "duration_s": len(outcome.pcm) / outcome.sample_rate,
            }
        entry["finished_at"] = datetime.now(UTC)
        return entry
