"""Keeps as many workers alive as the cluster and the rows allow, and gives up on those that cannot start."""

from __future__ import annotations

import dataclasses
import logging
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.run.driving.demand import Demand
from pipeline.run.driving.inquest import Inquest
from pipeline.run.driving.meter import Meter
from pipeline.run.messages import Assignment, Fault, Ready, Task
from pipeline.run.summary import RunStopped, WorkerSummary
from pipeline.run.worker.loop import Worker

log = logging.getLogger(__name__)

START_TRIES = 3
START_PATIENCE = 6
"""Times the stall timeout: a start may have to download and compile."""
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
    dead_before: frozenset[str] = frozenset()
    """The nodes that had died when it was asked for."""
    inquest: Inquest | None = None
    """Set from its end until the cause is known."""
    heard_at: float = field(default_factory=time.monotonic)
    """When it last showed progress."""
    held: dict[int, Task] = field(default_factory=dict)
    packed: dict[int, Task] = field(default_factory=dict)
    """Spoken, but in a pack that is not yet whole."""
    holds_suspects: bool = False
    pace: float = 0.0
    """Rows that it has lately finished in one exchange."""
    meter: Meter = field(init=False)


class Fleet:
    def __init__(
        self,
        assignment: Assignment,
        *,
        workers: int | None,
        stall_timeout: float,
        max_workers: int | None = None,
        elastic: bool = False,
        started: list[tuple[cluster.Actor, cluster.Call]] | None = None,
    ) -> None:
        """It takes workers out of `started` before it makes new ones."""
        self._started = started
        self.members: list[Member] = []
        self._assignment, self._stall_timeout = assignment, stall_timeout
        self._gpu = assignment.engine_options["device"] == "cuda"
        batch = assignment.engine_options.get("max_batch") or (_BATCH_BEFORE_ANY_RAN if self._gpu else 1)
        self._demand = Demand(workers, max_workers, elastic, batch)
        self._failed_starts = 0
        self._survey_at = self._hire_at = 0.0
        self._said: set[str] = set()

    @property
    def placed(self) -> int:
        return sum(member.phase != "queued" for member in self.members)

    @property
    def packed(self) -> int:
        return sum(len(member.packed) for member in self.members)

    def resize(self, rows: int) -> list[Member]:
        """Returns those that it let go. It waits for none: on an autoscaling cluster some never come."""
        now = time.monotonic()
        if now < self._survey_at:
            return []
        self._survey_at = now + _SURVEY_SECONDS
        # A driver can outlive its own Ray node, and would then wait for workers for ever.
        if not cluster.node_is_alive(cluster.this_node()):
            raise RunStopped("Ray has died on this machine. Run the command again to resume.")
        slots = cluster.slots(gpu=self._gpu) * self._assignment.gpu_share
        busy = [len(member.held) for member in self.members if member.held and not member.inquest]
        wanted = self._demand.workers(rows, slots, busy)
        if now >= self._hire_at and wanted > len(self.members):
            self._hire(wanted - len(self.members), rows)
        released = self._release(wanted, rows_wait=rows > sum(busy)) if self._demand.elastic else []
        waited = now - min((member.heard_at for member in self.members), default=now)
        if not self.placed and (not slots or waited > _WAIT_NOTICE_SECONDS):
            what = "GPU" if self._gpu else "CPU"
            self._say(f"Waiting for a free {what}: the cluster has {slots} at the moment.")
        return released

    def greet(self, member: Member, name: str, node: str) -> None:
        member.phase, member.name, member.node, member.heard_at = "starting", name, node, time.monotonic()
        member.calls.append(member.actor.call("start", member.assignment))

    def admit(self, member: Member, ready: Ready) -> WorkerSummary:
        model, acceleration = self._assignment.model, ready.acceleration
        member.phase, self._failed_starts = "ready", 0
        self._demand.batch = ready.capacity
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

    def investigate(self, member: Member, fault: Fault) -> None:
        """For a worker that died or fell silent. It keeps its place and its rows until `ended` gives it."""
        member.actor.kill()
        member.calls.clear()
        # One that never said hello may have been on any node.
        nodes = {member.node} if member.node else cluster.nodes().keys() - member.dead_before
        member.inquest = Inquest(fault, nodes)

    def ended(self) -> list[tuple[Member, Fault]]:
        """Those whose cause of death is now known."""
        return [(m, fault) for m in self.members if m.inquest and (fault := m.inquest.verdict())]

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
        self._survey_at = self._hire_at = 0.0
        if fault.kind == "out_of_memory" and not member.holds_suspects:
            self._shrink(member)
        if member.phase == "ready" or fault.kind == "node_lost":
            return
        self._failed_starts += 1
        self._hire_at = time.monotonic() + min(2.0 ** min(self._failed_starts - 1, 9), 300)
        working = any(other.phase == "ready" for other in self.members)
        is_hopeless = not self.placed and (fault.kind == "refused" or self._failed_starts >= START_TRIES)
        if not working and (is_hopeless or self._failed_starts >= START_TRIES * (self.placed + 1)):
            if fault.kind == "refused":
                raise Refusal(fault.message)
            raise Refusal(f"No worker could start, in {self._failed_starts} tries. The last: {fault.message}")
        log.warning("The worker %s could not start: %s", member.name, fault.message)

    def close(self) -> None:
        for member in self.members:
            member.actor.kill()

    def _hire(self, count: int, rows: int) -> None:
        """One for which there is no room stays queued, and that is the demand that an autoscaler sees."""
        dead = frozenset(node for node, alive in cluster.nodes().items() if not alive)
        assignment = dataclasses.replace(self._assignment, rows=rows)
        for _ in range(count):
            if self._started:
                actor, hello = self._started.pop()
            else:
                actor = cluster.Actor(Worker, gpu=self._gpu, share=assignment.gpu_share)
                hello = actor.call("hello")
            self.members.append(Member(actor, assignment, deque([hello]), dead_before=dead))

    def _release(self, wanted: int, *, rows_wait: bool) -> list[Member]:
        """The newest requests go first. A worker that has a device stays while any row waits for one."""
        idle = [
            member
            for member in reversed(self.members)
            if not (member.held or member.packed or member.inquest)
        ]
        spare = [member for member in idle if member.phase == "queued"]
        spare += [member for member in idle if member.phase != "queued" and not rows_wait]
        released = spare[: max(0, len(self.members) - wanted)]
        for member in released:
            member.actor.kill()
            self.members.remove(member)
        return released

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
