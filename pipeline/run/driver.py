"""Hands one checkpoint's rows to the workers as they have room, and takes in what they finish."""

from __future__ import annotations

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from pipeline.run import cluster
from pipeline.run.backlog import Backlog
from pipeline.run.fleet import Fleet, Member
from pipeline.run.messages import Fault, Ready, Reply, Task, ledger_entry
from pipeline.run.progress import Progress
from pipeline.run.summary import RunStopped, Summary

log = logging.getLogger(__name__)

CALLS_QUEUED = 2
"""One being served and one behind it, so that the device never waits for the driver."""
FAILURES_TO_STOP = 50
FAILED_SHARE_TO_STOP = 0.9
FAILURES_IN_A_ROW_TO_STOP = 1000
CRASHES_IN_A_ROW_TO_STOP = 10
_POLL_SECONDS = 0.2
_FAILURES_SHOWN = 10

Entries = list[dict[str, Any]]


class Driver:
    def __init__(
        self,
        backlog: Backlog,
        fleet: Fleet,
        summary: Summary,
        progress: Progress,
        record: Callable[[Entries], None],
        record_interval: Callable[[dict[str, Any]], None],
    ) -> None:
        self._backlog, self._fleet, self._summary, self._progress = backlog, fleet, summary, progress
        self._record, self._record_interval = record, record_interval
        self._made = self._failures_in_a_row = self._crashes_in_a_row = 0
        self._failures: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def run(self) -> None:
        try:
            while self._backlog.unsettled:
                self._turn()
        finally:
            for member in self._fleet.members:
                if member.phase == "ready":
                    self._record_interval(member.meter.interval())
            self._fleet.close()

    def _turn(self) -> None:
        self._fleet.resize(self._backlog.unsettled)
        share = math.ceil(self._backlog.unsettled / max(1, self._fleet.placed))
        for member in self._fleet.members:
            if member.phase == "ready":
                self._supply(member, share)
        oldest = {member.calls[0]: member for member in self._fleet.members if member.calls}
        if not oldest:
            time.sleep(_POLL_SECONDS)
        for call in cluster.finished(list(oldest), _POLL_SECONDS) if oldest else ():
            self._hear(oldest[call])
        for member, fault in self._fleet.stalled():
            self._lose(member, fault)
        self._record([])
        self._stop_if_hopeless()
        self._progress.refresh()

    def _supply(self, member: Member, share: int) -> None:
        while len(member.calls) < CALLS_QUEUED:
            tasks = self._tasks_for(member, share)
            if not tasks and not member.held:
                return
            if not member.held:
                member.heard_at = time.monotonic()
            self._summary.first_row_at = self._summary.first_row_at or time.time()
            member.held.update((task.row_hash, task) for task in tasks)
            member.calls.append(member.actor.call("exchange", tasks))

    def _tasks_for(self, member: Member, share: int) -> list[Task]:
        if not member.held:
            member.holds_suspects = self._backlog.has_suspects
            if member.holds_suspects:
                return self._backlog.take_suspects()
        # Suspects run on an emptied worker, at the end if need be: draining one sooner would idle its GPU.
        if member.holds_suspects:
            return []
        capacity = member.meter.worker.capacity
        # Rows sent now arrive an exchange later, and those reported have been gone for one.
        lead = min(3 * capacity, max(capacity // 8, math.ceil(3 * member.pace)))
        return self._backlog.take(max(0, min(capacity + lead, share) - len(member.held)))

    def _hear(self, member: Member) -> None:
        try:
            answer = cluster.result(member.calls.popleft())
        except cluster.WorkerDied as death:
            gone = member.node and not cluster.node_is_alive(member.node)
            answer = Fault("node_lost" if gone else "worker_crashed", str(death))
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
        if reply.entries or reply.awaits_storage or reply.stats.steps != worker.stats.steps:
            member.heard_at = time.monotonic()
        worker.stats, worker.capacity, worker.host_memory = reply.stats, reply.capacity, reply.host_memory
        member.pace = max(len(reply.entries), 0.8 * member.pace)
        for entry in reply.entries:
            task = member.held.pop(entry["row_hash"])
            if entry["status"] == "pending":
                self._backlog.retry(task)
            else:
                self._settle(task, entry)
            if entry["status"] == "ok":
                member.meter.count(entry["duration_s"])
        self._record(reply.entries)
        if member.meter.is_due:
            self._record_interval(member.meter.interval())
        if reply.fault:
            self._lose(member, reply.fault)

    def _settle(self, task: Task, entry: dict[str, Any]) -> None:
        self._backlog.settle(task)
        if entry["status"] == "ok":
            self._made += 1
            self._failures_in_a_row = self._crashes_in_a_row = 0
            self._summary.made += 1
            self._summary.audio_s += entry["duration_s"]
            self._progress.made(len(task.text), entry["duration_s"])
            return
        self._failures_in_a_row += 1
        self._failures[entry["error_kind"]] += 1
        self._examples[entry["error_kind"]] = entry["error"]
        self._progress.failed(len(task.text))
        if self._failures.total() <= _FAILURES_SHOWN:
            log.warning("The row %r failed (%s): %s", task.id, entry["error_kind"], entry["error"])

    def _lose(self, member: Member, fault: Fault) -> None:
        if fault.kind == "storage":
            raise RunStopped(fault.message)
        self._fleet.dismiss(member, fault)
        if member.phase != "ready":
            return
        self._record_interval(member.meter.interval())
        tasks = list(member.held.values())
        log.warning(
            "Lost the worker %s with %d row(s) (%s): %s", member.name, len(tasks), fault.kind, fault.message
        )
        if fault.kind == "node_lost":
            self._backlog.put_back(tasks)
            return
        self._crashes_in_a_row += bool(tasks)
        for task in self._backlog.blame(tasks):
            entry = ledger_entry(task, member.assignment.run_seed) | {
                "status": "failed",
                "error_kind": fault.kind,
                "error": f"Its worker ended whenever it held this row. {fault.message}",
                "worker": member.name,
                "finished_at": datetime.now(UTC),
            }
            self._settle(task, entry)
            self._record([entry])
        if self._backlog.unsettled and self._crashes_in_a_row >= CRASHES_IN_A_ROW_TO_STOP + len(
            self._fleet.members
        ):
            raise RunStopped(
                f"Workers were lost {self._crashes_in_a_row} times with no row finished. "
                f"The last: {fault.message}"
            )

    def _stop_if_hopeless(self) -> None:
        failed = self._failures.total()
        if failed < FAILURES_TO_STOP or not self._backlog.has_fresh_rows:
            return
        # Failing can be quicker than speaking, so the rows in flight get the benefit of the doubt.
        in_flight = sum(len(member.held) for member in self._fleet.members)
        mostly = failed >= max(in_flight, FAILED_SHARE_TO_STOP * (failed + self._made))
        if mostly or self._failures_in_a_row >= max(FAILURES_IN_A_ROW_TO_STOP, 2 * in_flight):
            kind = self._failures.most_common(1)[0][0]
            raise RunStopped(
                f"Nearly every row is failing ({failed:,} failed, {self._made:,} made), most as {kind}: "
                f"{self._examples[kind]} Mend the cause, and add --retry-failed."
            )
