import types

import pytest

from engine import Acceleration, Stats
from pipeline.errors import Refusal
from pipeline.run.driving import fleet as module
from pipeline.run.driving.fleet import Fleet
from pipeline.run.messages import Fault, Ready
from pipeline.run.summary import RunStopped
from tests.pipeline.run.in_process import assignment_in


@pytest.fixture
def clock(monkeypatch):
    """The fleet's own, which the test sets."""
    clock = types.SimpleNamespace(now=1e9, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def fleet(no_ray, clock, tmp_path):
    return Fleet(assignment_in(tmp_path), workers=None, stall_timeout=10)


def started(fleet, clock, rows=1000, *, ready=True):
    clock.now += 1000
    fleet.resize(rows)
    fleet.greet(member := fleet.members[-1], "worker", "node")
    if ready:
        fleet.admit(
            member,
            Ready(acceleration=Acceleration(mode="cpu", device_name="CPU"), capacity=64, stats=Stats()),
        )
    return member


@pytest.mark.parametrize(("slots", "rows", "workers"), [(4, 1000, 4), (4, 9, 2), (0, 1000, 1)])
def test_it_asks_for_the_workers_that_the_cluster_and_the_rows_allow(fleet, no_ray, slots, rows, workers):
    no_ray.slots = slots
    fleet.resize(rows)
    assert len(fleet.members) == workers
    fleet.close()
    assert all(actor.killed for actor in no_ray.actors)


def test_a_worker_is_stalled_after_the_timeout_but_a_start_gets_longer(fleet, no_ray, clock):
    member = started(fleet, clock, ready=False)
    clock.now += 11
    assert fleet.stalled() == []
    member.phase = "ready"
    assert [(found, fault.kind) for found, fault in fleet.stalled()] == [(member, "worker_hung")]


def test_workers_that_run_out_of_memory_together_halve_the_batch_once(fleet, no_ray, clock):
    first = started(fleet, clock)
    no_ray.slots = 2
    for member in (first, started(fleet, clock)):
        fleet.dismiss(member, Fault("out_of_memory", "CUDA out of memory."))
    assert started(fleet, clock).assignment.engine_options["max_batch"] == 32


def test_three_failed_starts_refuse_the_run_but_lost_nodes_do_not_count(fleet, clock):
    for kind in ["node_lost"] * 5 + ["worker_crashed"] * 2:
        fleet.dismiss(started(fleet, clock, ready=False), Fault(kind, "Gone."))
    with pytest.raises(Refusal, match=r"in 3 tries\. The last: No kernel\."):
        fleet.dismiss(started(fleet, clock, ready=False), Fault("worker_crashed", "No kernel."))


def test_the_run_stops_when_ray_dies_under_the_driver(fleet, no_ray):
    no_ray.dead_nodes.add("here")
    with pytest.raises(RunStopped, match="Ray has died"):
        fleet.resize(1)
