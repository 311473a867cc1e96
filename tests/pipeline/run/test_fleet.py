import types

import pytest

from engine import Acceleration, Stats
from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.run.driving import fleet as module
from pipeline.run.driving import inquest
from pipeline.run.driving.demand import Demand
from pipeline.run.driving.fleet import Fleet
from pipeline.run.messages import Fault, Ready
from pipeline.run.summary import RunStopped
from tests.pipeline.run.in_process import assignment_in


@pytest.fixture
def clock(monkeypatch):
    """The fleet's own, which the test sets."""
    clock = types.SimpleNamespace(now=1e9, monotonic=lambda: clock.now)
    for each in (module, inquest):
        monkeypatch.setattr(each, "time", clock)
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


@pytest.mark.parametrize(
    ("exact", "most", "rows", "slots", "busy", "workers"),
    [
        (None, 64, 4000, 0, [], 40),  # a batch each
        (None, 4, 4000, 0, [], 4),
        (None, 4, 4000, 8, [], 4),
        (None, None, 10**7, 10, [100] * 10, 42),
        (None, 64, 50, 0, [], 1),
        (None, 64, 50, 4, [], 4),  # devices that are there anyway
        (None, 64, 150, 1, [100], 1),  # too few left for a new node
        (None, 64, 200, 8, [100, 100], 2),  # the tail
        (8, None, 4000, 0, [], 8),
        (8, None, 200, 8, [100, 100], 2),
    ],
)
def test_a_cluster_is_asked_for_what_the_backlog_can_use(exact, most, rows, slots, busy, workers):
    assert Demand(exact, most, elastic=True, batch=100).workers(rows, slots, busy) == workers


def test_in_the_tail_requests_are_withdrawn_first_and_then_idle_workers_go(no_ray, clock, tmp_path):
    fleet = Fleet(assignment_in(tmp_path), workers=None, stall_timeout=10, max_workers=4, elastic=True)
    fleet.resize(1000)
    busy, idle, *queued = fleet.members
    busy.phase, busy.held, idle.phase = "ready", dict.fromkeys(range(8)), "ready"
    for rows, released in [(9, queued[::-1]), (8, [idle]), (8, [])]:
        clock.now += 1
        assert fleet.resize(rows) == released
    assert [actor.killed for actor in no_ray.actors] == [False, True, True, True]


@pytest.mark.parametrize(("answers", "seconds"), [(True, 1), (False, inquest.LONGEST_SECONDS + 1)])
def test_a_crash_on_a_living_node_is_a_crash(fleet, clock, monkeypatch, answers, seconds):
    monkeypatch.setattr(cluster, "nodes_answer", lambda _: answers)
    (member := started(fleet, clock)).node = "there"
    fleet.investigate(member, crash := Fault("worker_crashed", "Gone."))
    clock.now += seconds - 1
    assert fleet.ended() == []
    clock.now += 1
    assert fleet.ended() == [(member, crash)]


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
