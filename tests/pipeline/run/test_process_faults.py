"""Whole commands that are killed, interrupted, doubled or out of space. `Command.wait` sees leftovers."""

import os
import random
import signal
import subprocess

import pytest

from scripts.stand_in.kills import VICTIMS, Ordeal, Tally
from tests.pipeline.run.helpers import status


def test_kills_at_seeded_moments_lose_nothing(tmp_path):
    tally = Tally()
    Ordeal(tmp_path, 400, random.Random(1), tally).endure(["worker", "driver", "node"])
    assert tally.rows == 400 and tally.kills.total() == 3 and set(tally.kills) <= set(VICTIMS)


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_a_second_run_on_its_folder_is_refused(job, sent, interruptible):
    job.write(2000)
    with job.start(step_seconds=0.2) as command:
        assert command.wait_for(lambda: len(job.begun()) > 60)
        assert status(job.out)["running"]
        assert "Another run is writing" in job.run(code=2)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if sent == signal.SIGINT else os.kill)(command.process.pid, sent)
        assert command.wait() == 130
        assert "Traceback" not in command.output
    state = status(job.out)
    assert state["ok"] and state["pending"] and not state["running"]
    job.run(batch=256)
    job.audit()
    assert len(job.begun()) <= 2000 + 32


@pytest.fixture
def small_disk(tmp_path):
    """Gives a folder of 2 MB, and a function that enlarges it."""
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk, lambda: subprocess.run(["mount", "-o", "remount,size=64m", disk], check=True)
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_run_and_fails_no_row(job, small_disk):
    disk, enlarge = small_disk
    job.out = disk / "run"
    job.write(100)
    assert "The disk is full" in job.run(take_seconds=1, code=1)
    enlarge()
    job.run(take_seconds=1)
    assert {row["attempts"] for row in job.audit()} == {1}


def test_a_driver_that_outlives_its_ray_stops(job, monkeypatch):
    job.write(2000)
    monkeypatch.setattr("pipeline.cluster.node_is_alive", lambda _: not job.begun())
    assert "Ray has died" in job.run(step_seconds=0.2, code=1)
    assert status(job.out)["pending"]


def test_a_users_own_modules_in_the_current_folder_do_not_reach_the_workers(job, tmp_path, monkeypatch):
    for name in ("engine", "pipeline"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is not Quire.')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # The driver's path is then that of the installed program.
    job.write(2)
    with job.start() as command:
        assert command.wait() == 0, command.output
    job.audit()
