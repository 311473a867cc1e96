"""Counts what the workers finish, and notices early when a run is going wrong."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict

from pipeline.run.driving.progress import Progress
from pipeline.run.messages import Task
from pipeline.run.summary import RunStopped, Summary
from pipeline.store.entry import Entry

log = logging.getLogger(__name__)

FAILURES_TO_STOP = 50
FAILED_SHARE_TO_STOP = 0.9
FAILURES_IN_A_ROW_TO_STOP = 1000
# A voice that truly loses 3% of its takes meets all three about once in 300 runs.
FIRST_TAKES_TO_WARN, REJECTIONS_TO_WARN, REJECTED_SHARE_TO_WARN = 12, 5, 0.15
_FAILURES_SHOWN = 10


class Tally:
    def __init__(self, summary: Summary, progress: Progress) -> None:
        self.summary, self.progress = summary, progress
        self._made = self._failures_in_a_row = 0
        self._failures: Counter[str | None] = Counter()
        self._examples: dict[str | None, str | None] = {}
        self._first_takes: Counter[str] = Counter()
        self._rejections: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._warned: set[tuple[str, str]] = set()

    def count_row(self, task: Task, entry: Entry) -> None:
        """A row that is done or given up."""
        if entry.status == "ok":
            self._made += 1
            self._failures_in_a_row = 0
            self.summary.made += 1
            self.summary.audio_s += entry.duration_s or 0
            self.progress.made(len(task.text), entry.duration_s or 0)
            return
        self._failures_in_a_row += 1
        self._failures[entry.error_kind] += 1
        self._examples[entry.error_kind] = entry.error
        self.progress.failed(len(task.text))
        if self._failures.total() <= _FAILURES_SHOWN:
            log.warning("The row %r failed (%s): %s", task.id, entry.error_kind, entry.error)

    def count_first_take(self, task: Task, entry: Entry) -> None:
        """Says so, once, if one check rejects an unusual share of the voice's."""
        voice = task.style.voice.name
        takes = self._first_takes[voice] = self._first_takes[voice] + 1
        if entry.error_kind and entry.error_kind == entry.check_finding:
            self._rejections[voice][entry.error_kind] += 1
        if takes < FIRST_TAKES_TO_WARN or voice not in self._rejections:
            return
        for kind, count in self._rejections[voice].items():
            if count >= max(REJECTIONS_TO_WARN, REJECTED_SHARE_TO_WARN * takes):
                self._warn(voice, kind, count, takes)

    def stop_if_hopeless(self, in_flight: int) -> None:
        """Failing can be quicker than speaking, so the rows in flight are assumed to succeed."""
        failed = self._failures.total()
        mostly = failed >= max(FAILURES_TO_STOP, in_flight, FAILED_SHARE_TO_STOP * (failed + self._made))
        if mostly or self._failures_in_a_row >= max(FAILURES_IN_A_ROW_TO_STOP, 2 * in_flight):
            kind = self._failures.most_common(1)[0][0]
            raise RunStopped(
                f"Nearly every row is failing ({failed:,} failed, {self._made:,} made), most as {kind}: "
                f"{self._examples[kind]} Mend the cause, and add --retry-failed."
            )

    def _warn(self, voice: str, kind: str, count: int, takes: int) -> None:
        if (voice, kind) in self._warned:
            return
        self._warned.add((voice, kind))
        whose = f"the voice {voice!r}" if voice else "the rows' own clips"
        log.warning(
            f"The check {kind} has rejected {count / takes:.0%} of the first takes of {whose} ({count:,} of "
            f"{takes:,}). Listen to some in {self.summary.out}/rejected. If they are bad, change the voice, "
            "its clip or its language. If they are good, stop, and resume with a lighter --check."
        )
