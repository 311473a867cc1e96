"""Checks a worker's takes and writes their files, on threads of its own."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from engine import ClipError, Failure, RequestError, Speech
from pipeline.checks import Checker, Take, Verdict
from pipeline.run.messages import Assignment, Report
from pipeline.run.worker.auditions import Auditions
from pipeline.run.worker.outcomes import Outcome, codes_of
from pipeline.run.worker.packer import Packer
from pipeline.run.worker.pieces import Piece
from pipeline.run.worker.saver import Saver

T = TypeVar("T")

_DRAIN_SECONDS = 2.0


class Finisher:
    def __init__(
        self,
        assignment: Assignment,
        checker: Checker,
        worker: str,
        accel: str,
        precision: str | None = None,
        auditions: Auditions | None = None,
    ) -> None:
        self._checker, self.saver = checker, Saver(assignment, worker, accel, precision)
        self._auditions = auditions or Auditions(None, None)
        self._keeps_codes = assignment.codec is not None
        # More threads than the work needs would only queue for the GIL beside the stepping thread.
        threads = 32 if not assignment.root.is_local else 2 if assignment.audio_format == "wav" else 4
        if assignment.audio_format == "opus":
            threads = max(threads, os.cpu_count() or 1)
        self._pool = ThreadPoolExecutor(threads, "takes")
        self._reports: deque[Report] = deque()
        self._lock = threading.Lock()
        self._error: BaseException | None = None
        self.busy = 0
        """Pieces that are being checked or written."""
        self.again: deque[Piece] = deque()
        """Pieces to be spoken anew."""

    @property
    def finished(self) -> int:
        return len(self._reports) + (len(self.saver.packer.added) if self.saver.packer else 0)

    @property
    def awaits_storage(self) -> bool:
        return self.saver.storage.is_down or bool(self.saver.packer and self.saver.packer.sealing)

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

    def collect(self) -> list[Report]:
        return _emptied(self._reports)

    def collect_packed(self) -> tuple[list[Report], list[int]]:
        """The reports of packs that were sealed, and the rows that went into packs, by then or since."""
        packer = self.saver.packer
        return (_emptied(packer.sealed), _emptied(packer.added)) if packer else ([], [])

    def seal(self, *, at_once: bool) -> None:
        """Ends the open pack now, or else if it is old."""
        if (packer := self.saver.packer) and packer.is_due(at_once=at_once):
            self._count(+1)
            self._later(self._seal, packer, at_once)

    def raise_fault(self) -> None:
        if self._error is not None:
            raise self._error

    def drain(self) -> None:
        """After a fault, saves the takes that were whole before it."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._error is None and time.monotonic() < deadline:
            if not self.busy:
                self.seal(at_once=True)
            if not self.busy:
                return
            time.sleep(0.01)

    def _seal(self, packer: Packer, at_once: bool) -> None:
        packer.seal(at_once)
        self._count(-1)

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
        voiceprint = self._auditions.voiceprint(piece.spoken_as, piece.task.style)
        verdict = self._checker.submit(
            Take.of(piece.spoken_as, speech, id=piece.task.id, voiceprint=voiceprint)
        )
        if verdict.done():
            self._judge(piece, speech, verdict)
        else:
            # The callback runs on the recogniser's thread, so it hands the writing back to ours.
            verdict.add_done_callback(lambda _: self._later(self._judge, piece, speech, verdict))

    def _judge(self, piece: Piece, speech: Speech, checked: Future[Verdict]) -> None:
        verdict = checked.result()
        kind, error = (verdict.worst.kind, verdict.worst.message) if verdict.rejected else (None, None)
        self._settle(
            piece,
            Outcome(
                pcm=speech.pcm,
                sample_rate=speech.sample_rate,
                verdict=verdict,
                error_kind=kind,
                error=error,
                codes=codes_of(speech) if self._keeps_codes else (),
            ),
        )

    def _settle(self, piece: Piece, outcome: Outcome) -> None:
        if outcome.error_kind and not outcome.hopeless and piece.try_again():
            self.again.append(piece)
        elif pieces := piece.assembly.add(piece.number, outcome) if piece.assembly else {0: outcome}:
            self._reports += filter(None, [self.saver.save(piece.task, pieces)])
        self._count(-1)


def _emptied(queue: deque[T]) -> list[T]:
    """Other threads may add to it meanwhile."""
    return [queue.popleft() for _ in range(len(queue))]
