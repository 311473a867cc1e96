import itertools

import pytest

from pipeline import cluster
from pipeline.run.driving import inquest
from pipeline.run.driving.backlog import Backlog
from pipeline.run.driving.driver import Driver
from pipeline.run.driving.fleet import Fleet
from pipeline.run.driving.progress import Progress
from pipeline.run.driving.tally import Tally
from pipeline.run.messages import Ready, Reply
from pipeline.run.summary import RunStopped, Summary
from tests.pipeline.run.in_process import Script, assignment_in, tasks_of

ROWS = [f"Row {number:03}." for number in range(100)]


@pytest.fixture
def drive(scripted, tmp_path):
    """Gives the ledger's entries and the summary."""

    def drive(texts, script, workers=1):
        entries, intervals, summary = [], [], Summary(out="", started_at=0)
        fleet = Fleet(assignment_in(tmp_path, script), workers=workers, stall_timeout=300)
        tally = Tally(summary, Progress(len(texts), 1))
        Driver(
            Backlog(iter(tasks_of(texts)), len(texts)), fleet, tally, entries.extend, intervals.append
        ).run()
        assert sum(interval["rows"] for interval in intervals) == summary.made
        return entries, summary

    return drive


def test_every_row_is_spoken_once_and_the_workers_share_them(drive, no_ray):
    entries, summary = drive(ROWS, script := Script(), workers=3)
    assert sorted(request.text for request in script.requests) == ROWS
    assert len({entry.row_hash for entry in entries}) == summary.made == 100
    assert [worker.stats.row_steps > 10 for worker in summary.workers] == [True] * 3
    assert all(actor.killed for actor in no_ray.actors)


def test_a_row_gets_new_seeds_until_its_attempts_are_used_up(drive):
    entries, summary = drive(["Bad.", "Flaky."], Script({"Bad.": [2, "runaway", 2], "Flaky.": [2]}))
    assert [entry.status for entry in entries if entry.id == "Bad."] == ["pending", "pending", "failed"]
    assert [entry.status for entry in entries if entry.id == "Flaky."] == ["pending", "ok"]
    assert (len({entry.seed for entry in entries}), summary.made) == (5, 1)


def test_a_row_that_ends_its_workers_fails_alone(drive):
    entries, summary = drive(ROWS[:20], Script({ROWS[3]: ["crash"] * 9}))
    assert [(e.id, e.error_kind) for e in entries if e.status != "ok"] == [(ROWS[3], "worker_crashed")]
    assert summary.made == 19 and {entry.attempts for entry in entries} == {1}


def test_a_lost_node_is_held_against_no_row(drive, no_ray, monkeypatch):
    deaths = iter(range(5))

    def result(call):
        if isinstance(call.result(), Reply) and next(deaths, None) is not None:
            no_ray.dead_nodes.add("there")
            raise cluster.WorkerDied("The node is gone.")
        return ("worker", "there") if isinstance(call.result(), tuple) else call.result()

    monkeypatch.setattr(cluster, "result", result)
    entries, summary = drive(["One."], Script())
    assert ([(entry.status, entry.attempts) for entry in entries], len(summary.workers)) == ([("ok", 1)], 6)


@pytest.mark.parametrize("dies_at", [tuple, Ready, Reply], ids=["hello", "start", "exchange"])
def test_nor_is_one_that_ray_still_lists(drive, no_ray, monkeypatch, dies_at):
    deaths, asked = iter(range(5)), itertools.count(1)
    monkeypatch.setattr(inquest, "_LOOK_SECONDS", 0)
    monkeypatch.setattr("pipeline.run.driving.driver._POLL_SECONDS", 0)

    def result(call):
        if isinstance(call.result(), dies_at) and next(deaths, None) is not None:
            raise cluster.WorkerDied("Its connection broke.")
        return ("worker", "there") if isinstance(call.result(), tuple) else call.result()

    def nodes_answer(nodes):
        if next(asked) % 3 == 0:
            no_ray.dead_nodes.add("there")
        return False

    monkeypatch.setattr(cluster, "result", result)
    monkeypatch.setattr(cluster, "nodes_answer", nodes_answer)
    monkeypatch.setattr(no_ray, "on_start", no_ray.dead_nodes.clear)
    entries, _ = drive(["One."], Script())
    assert [(entry.status, entry.attempts) for entry in entries] == [("ok", 1)]
    assert len(no_ray.actors) == 6


def test_it_stops_when_workers_keep_dying_with_nothing_made(drive):
    with pytest.raises(RunStopped, match=r"no row finished.*illegal memory access"):
        drive(ROWS, Script({text: ["crash"] * 99 for text in ROWS}))
