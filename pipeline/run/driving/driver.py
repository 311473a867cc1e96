"""Hands one checkpoint's rows to the workers as they have room, and takes in what they finish."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from pipeline import cluster
from pipeline.run.driving.backlog import Backlog
from pipeline.run.driving.fleet import Fleet, Member
from pipeline.run.driving.tally import Tally
from pipeline.run.messages import Fault, Ready, Reply, Report, Task, entry_for, retake_lost
from pipeline.run.summary import RunStopped
from pipeline.store import Entry

log = logging.getLogger(__name__)

CALLS_QUEUED = 2
"""For each worker: one that runs and one that waits, so that the device never waits for the driver."""
CRASHES_IN_A_ROW_TO_STOP = 10
_POLL_SECONDS = 0.2
_OUTAGE_NOTICE_SECONDS = 60.0


class Driver:
    def __init__(
        self,
        backlog: Backlog,
        fleet: Fleet,
        tally: Tally,
        record: Callable[[list[Entry]], None],
        record_interval: Callable[[dict[str, Any]], None],
    ) -> None:
        self._backlog, self._fleet, self._tally, self._summary = backlog, fleet, tally, tally.summary
        self._record, self._record_interval = record, record_interval
        self._crashes_in_a_row = 0
        self._outage_notice_at = 0.0

    def run(self) -> None:
        try:
            while self._backlog.unsettled:
                self._turn()
        finally:
            self._close_intervals(self._fleet.members)
            self._fleet.close()

    @property
    def _unspoken(self) -> int:
        return self._backlog.unsettled - self._fleet.packed

    def _turn(self) -> None:
        share = math.ceil(self._unspoken / max(1, self._fleet.placed))
        for member in self._fleet.members:
            if member.phase == "ready" and not member.inquest:
                self._supply(member, share)
        self._close_intervals(self._fleet.resize(self._unspoken))
        oldest = {member.calls[0]: member for member in self._fleet.members if member.calls}
        if not oldest:
            time.sleep(_POLL_SECONDS)
        for call in cluster.finished(list(oldest), _POLL_SECONDS) if oldest else ():
            self._receive(oldest[call])
        for member, fault in self._fleet.stalled():
            self._fleet.investigate(member, fault)
        for member, fault in self._fleet.ended():
            self._lose(member, fault)
        self._record([])
        if self._backlog.has_fresh_rows:
            self._tally.stop_if_hopeless(sum(len(m.held) + len(m.packed) for m in self._fleet.members))
        self._tally.progress.refresh()

    def _close_intervals(self, members: list[Member]) -> None:
        for member in members:
            if member.phase == "ready":
                self._record_interval(member.meter.interval())

    def _supply(self, member: Member, share: int) -> None:
        while len(member.calls) < CALLS_QUEUED:
            tasks = self._tasks_for(member, share)
            is_idle = not tasks and not member.held
            if is_idle and not member.packed:
                return
            if tasks and not member.held:
                member.heard_at = time.monotonic()
            self._summary.first_row_at = self._summary.first_row_at or time.time()
            member.held.update((task.row_hash, task) for task in tasks)
            member.calls.append(member.actor.call("exchange", tasks, is_idle))

    def _tasks_for(self, member: Member, share: int) -> list[Task]:
        if not member.held:
            # Its pack is sealed before and after suspects, whose crash would take it along.
            if member.packed and (member.holds_suspects or self._backlog.has_suspects):
                return []
            member.holds_suspects = self._backlog.has_suspects
            if member.holds_suspects:
                return self._backlog.take_suspects()
        # Suspects wait for a worker that holds no rows: emptying one for them would idle its GPU.
        if member.holds_suspects:
            return []
        capacity = member.meter.worker.capacity
        # `held` lags two or three exchanges behind the worker, so send that many rows beyond its capacity.
        lead = min(3 * capacity, max(capacity // 8, math.ceil(3 * member.pace)))
        return self._backlog.take(max(0, min(capacity + lead, share) - len(member.held)))

    def _receive(self, member: Member) -> None:
        try:
            answer = cluster.result(member.calls.popleft())
        except cluster.WorkerDied as death:
            self._fleet.investigate(member, Fault("worker_crashed", str(death)))
            return
        if isinstance(answer, Fault):
            self._lose(member, answer)
        elif isinstance(answer, Ready):
            self._summary.workers.append(self._fleet.admit(member, answer))
        elif isinstance(answer, Reply):
            self._take_reply(member, answer)
        else:
            self._fleet.greet(member, *answer)

    def _take_reply(self, member: Member, reply: Reply) -> None:
        worker = member.meter.worker
        if reply.reports or reply.packed or reply.awaits_storage or reply.stats.steps != worker.stats.steps:
            member.heard_at = time.monotonic()
        worker.stats, worker.capacity, worker.host_memory = reply.stats, reply.capacity, reply.host_memory
        if reply.packs_are_stuck and time.monotonic() >= self._outage_notice_at:
            self._outage_notice_at = time.monotonic() + _OUTAGE_NOTICE_SECONDS
            log.warning("%s does not answer, or is busy; packs are waiting for it.", self._summary.out)
        held = len(member.held)
        member.packed.update((row_hash, member.held.pop(row_hash)) for row_hash in reply.packed)
        if any(report.entries[-1].status == "ok" for report in reply.reports):
            self._crashes_in_a_row = 0
        self._take_reports(member, reply.reports)
        member.pace = max(held - len(member.held), 0.8 * member.pace)
        # Rows count when their pack is sealed, so an interval ends with a pack.
        if member.meter.is_due and len(reply.reports) >= len(member.packed):
            self._record_interval(member.meter.interval())
        if reply.fault:
            self._lose(member, reply.fault)

    def _take_reports(self, member: Member, reports: list[Report]) -> None:
        for entries, doubt in reports:
            entry = entries[-1]
            task = member.held.pop(entry.row_hash, None) or member.packed.pop(entry.row_hash)
            if task.attempt == 1:
                self._tally.count_first_take(task, entry)
            if doubt or entry.status == "pending":
                self._backlog.retry(task, doubt)
                continue
            self._backlog.settle(task)
            self._tally.count_row(task, entry)
            if entry.status == "ok":
                member.meter.count(entry.duration_s or 0)
        self._record([entry for report in reports for entry in report.entries])

    def _lose(self, member: Member, fault: Fault) -> None:
        if fault.kind == "storage":
            raise RunStopped(fault.message)
        self._fleet.dismiss(member, fault)
        if member.phase != "ready":
            return
        tasks = list(member.held.values())
        log.warning(
            "Lost the worker %s with %d row(s) (%s): %s",
            member.name,
            len(tasks) + len(member.packed),
            fault.kind,
            fault.message,
        )
        self._backlog.put_back(list(member.packed.values()))
        if fault.kind == "node_lost":
            self._backlog.put_back(tasks)
        else:
            self._crashes_in_a_row += bool(tasks)
            # A doubtful row has its audio, and is not worth a second crash.
            ended = [t for t in tasks if t.doubt] + self._backlog.blame([t for t in tasks if not t.doubt])
            self._take_reports(member, [_crashed(task, member, fault) for task in ended])
        self._record_interval(member.meter.interval())
        patience = CRASHES_IN_A_ROW_TO_STOP + len(self._fleet.members)
        if self._backlog.unsettled and self._crashes_in_a_row >= patience:
            raise RunStopped(
                f"Workers were lost {self._crashes_in_a_row} times with no row finished. "
                f"The last: {fault.message}"
            )


def _crashed(task: Task, member: Member, fault: Fault) -> Report:
    when = "during this retake" if task.doubt else "whenever it held this row"
    entry = entry_for(
        task,
        member.assignment.run_seed,
        status="pending" if task.doubt else "failed",
        error_kind=fault.kind,
        error=f"Its worker ended {when}. {fault.message}",
        worker=member.name,
    )
    return retake_lost(task.doubt, entry) if task.doubt else Report([entry])
