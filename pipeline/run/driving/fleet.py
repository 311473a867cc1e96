"""Keeps as many workers alive as the cluster and the rows allow, and gives up on those that cannot start."""

from __future__ import annotations

import dataclasses
import logging
import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.run.driving.meter import Meter
from pipeline.run.messages import Assignment, Fault, Ready, Task
from pipeline.run.summary import RunStopped, WorkerSummary
from pipeline.run.worker.loop import Worker

log = logging.getLogger(__name__)

START_TRIES = 3
START_PATIENCE = 6
"""Times the stall timeout: a start may have to download and compile."""
_ROWS_A_WORKER = 8
_SURVEY_SECONDS = 1.0
_WAIT_NOTICE_SECONDS = 15.0
_BATCH_BEFORE_ANY_RAN = 1024


@dataclass(eq=False)
class Member:
    """The driver's view of one worker."""

    actor: cluster.Actor
    assignment: Assignment
    calls: deque[cluster.Call]
    phase: Literal["queued", "starting", "ready"] = "queued"
    name: str = ""
    node: str = ""
    heard_at: float = field(default_factory=time.monotonic)
    """When it last showed progress."""
    held: dict[int, Task] = field(default_factory=dict)
    holds_suspects: bool = False
    pace: float = 0.0
    """Rows that it has lately finished in one exchange."""
    meter: Meter = field(init=False)


class Fleet:
    def __init__(self, assignment: Assignment, *, workers: int | None, stall_timeout: float) -> None:
        self.members: list[Member] = []
        self._assignment, self._workers, self._stall_timeout = assignment, workers, stall_timeout
        self._gpu = assignment.engine_options["device"] == "cuda"
        self._failed_starts = 0
        self._resize_at = 0.0
        self._said: set[str] = set()

    @property
    def placed(self) -> int:
        return sum(member.phase != "queued" for member in self.members)

    def resize(self, rows: int) -> None:
        """Never waits for a worker: on a cluster that scales itself, some never come."""
        now = time.monotonic()
        if now < self._resize_at:
            return
        self._resize_at = now + _SURVEY_SECONDS
        # A driver can outlive its own Ray node, and would then wait for workers for ever.
        if not cluster.node_is_alive(cluster.this_node()):
            raise RunStopped("Ray has died on this machine. Run the command again to resume.")
        slots = cluster.slots(gpu=self._gpu)
        # Ask for one worker even if the cluster has no room, so that an autoscaler sees the demand.
        wanted = (
            min(self._workers, rows)
            if self._workers
            else min(max(slots, 1), math.ceil(rows / _ROWS_A_WORKER))
        )
        for _ in range(wanted - len(self.members)):
            actor = cluster.Actor(Worker, gpu=self._gpu)
            assignment = dataclasses.replace(self._assignment, rows=rows)
            self.members.append(Member(actor, assignment, deque([actor.call("hello")])))
        waited = now - min((member.heard_at for member in self.members), default=now)
        if not self.placed and (not slots or waited > _WAIT_NOTICE_SECONDS):
            what = "GPU" if self._gpu else "CPU"
            self._say(f"Waiting for a free {what}: the cluster has {slots} at the moment.")

    def greet(self, member: Member, name: str, node: str) -> None:
        member.phase, member.name, member.node, member.heard_at = "starting", name, node, time.monotonic()
        member.calls.append(member.actor.call("start", member.assignment))

    def admit(self, member: Member, ready: Ready) -> WorkerSummary:
        model, acceleration = self._assignment.model, ready.acceleration
        member.phase, self._failed_starts = "ready", 0
        member.meter = Meter(
            WorkerSummary(
                name=member.name,
                model=model.name,
                acceleration=acceleration,
                capacity=ready.capacity,
                warm_stats=ready.stats,
                stats=ready.stats,
            )
        )
        for reason in acceleration.reasons if self._gpu else ():
            self._say(reason)
        self._say(f"{model.label} is ready on {acceleration.device_name}, in {acceleration.mode} mode.")
        return member.meter.worker

    def stalled(self) -> list[tuple[Member, Fault]]:
        found = []
        for member in self.members:
            limit = self._stall_timeout * (START_PATIENCE if member.phase == "starting" else 1)
            if member.calls and member.phase != "queued" and time.monotonic() - member.heard_at > limit:
                found.append((member, Fault("worker_hung", f"It made no progress for {limit:g} s.")))
        return found

    def dismiss(self, member: Member, fault: Fault) -> None:
        """Raises `Refusal` once it is plain that no worker will ever start."""
        member.actor.kill()
        self.members.remove(member)
        self._resize_at = 0.0
        if fault.kind == "out_of_memory" and not member.holds_suspects:
            self._shrink(member)
        if member.phase == "ready" or fault.kind == "node_lost":
            return
        self._failed_starts += 1
        self._resize_at = time.monotonic() + min(2.0 ** min(self._failed_starts - 1, 9), 300)
        working = any(other.phase == "ready" for other in self.members)
        is_hopeless = not self.placed and (fault.kind == "refused" or self._failed_starts >= START_TRIES)
        if not working and (is_hopeless or self._failed_starts >= START_TRIES * (len(self.members) + 1)):
            if fault.kind == "refused":
                raise Refusal(fault.message)
            raise Refusal(f"No worker could start, in {self._failed_starts} tries. The last: {fault.message}")
        log.warning("The worker %s could not start: %s", member.name, fault.message)

    def close(self) -> None:
        for member in self.members:
            member.actor.kill()

    def _shrink(self, member: Member) -> None:
        """Halves the dead worker's own batch, so that several that die together halve it only once."""
        options = member.assignment.engine_options
        batch, peak = options.get("max_batch") or _BATCH_BEFORE_ANY_RAN, 0
        if member.phase == "ready":
            worker = member.meter.worker
            batch, peak = (
                min(options.get("max_batch") or worker.capacity, worker.capacity),
                worker.stats.peak_memory,
            )
        # An engine gives its cache whatever a smaller batch frees, so the budget must shrink too.
        self._assignment = dataclasses.replace(
            self._assignment,
            engine_options=options | {"max_batch": max(1, batch // 2)},
            spare_memory=member.assignment.spare_memory + peak / 2**30 / 10,
        )
        log.warning("Out of memory: going on with batches of at most %d.", max(1, batch // 2))

    def _say(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            log.info("%s", line)
