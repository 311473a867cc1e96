"""Real worker processes that crash, hang, run out of memory or never start."""

from collections import Counter

import pytest

from tests.pipeline.run.helpers import status

pytestmark = pytest.mark.usefixtures("ray")


@pytest.mark.parametrize("fault", ["!crash", "!raise"])
def test_a_row_that_ends_its_worker_fails_alone(job, fault):
    job.write(["One.", "Two.", f"Bad {fault}", "Four."])
    job.run(code=1)
    rows = job.audit(failed=[2])
    assert rows[2]["error_kind"] == "worker_crashed"
    assert [row["attempts"] for row in rows] == [1] * 4


def test_a_worker_that_hangs_is_replaced(job):
    job.write(["One.", "Stuck !hang-once"])
    assert "Lost the worker" in job.run("--stall-timeout", 3)
    job.audit()


def test_after_running_out_of_memory_it_goes_on_with_a_smaller_batch(job):
    job.write(60)
    assert "out_of_memory" in job.run(batch=16, fitting_batch=8)
    job.audit()
    assert set(Counter(job.begun()).values()) == {1}


def test_a_worker_that_can_never_start_stops_the_run(job):
    job.write(3)
    assert "start" in job.run(starts=False, code=2)
    assert status(job.out)["pending"] == 3
    job.run()
    job.audit()


def test_a_run_in_which_nearly_all_rows_fail_stops_early(job):
    job.write([f"Row {number} !fail" for number in range(3000)])
    output = job.run(code=1)
    assert "Nearly every row is failing" in output and "not_finite" in output
    assert status(job.out)["pending"] > 2000
