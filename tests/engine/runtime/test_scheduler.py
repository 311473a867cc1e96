import random

import numpy as np
import pytest

from engine.runtime.graphs import batch_buckets, bucket_for
from engine.runtime.scheduler import PAGE, SCRATCH_PAGE, Scheduler


def drive(scheduler, rows):
    """Runs (prompt, guess, true length) rows to their ends. Gives the most at once, and the requeues."""
    waiting, running, most, requeued = list(rows), {}, 0, 0
    for _ in range(20_000):
        lengths = scheduler.lengths.copy()
        for slot in scheduler.make_room():
            assert slot == list(running)[-1], "the youngest goes first"
            waiting.insert(0, (lengths[slot], *running.pop(slot)[1:]))
            requeued += 1
        while waiting and (slot := scheduler.admit(*waiting[0][:2])) is not None:
            running[slot] = waiting.pop(0)
        if not running:
            assert not waiting
            return most, requeued
        most = max(most, len(running))
        places = np.concatenate(
            [scheduler.locations(np.array([s]), np.arange(scheduler.lengths[s] + 1)) for s in running]
        )
        assert len(np.unique(places)) == len(places) and SCRATCH_PAGE not in places // PAGE
        scheduler.advance(scheduler.running)
        for slot in [slot for slot in running if scheduler.lengths[slot] == running[slot][2]]:
            scheduler.release(slot)
            del running[slot]
    raise AssertionError("the rows never ended")


@pytest.mark.parametrize("seed", range(12))
def test_every_row_ends_no_place_is_shared_and_all_pages_come_back(seed):
    dice = random.Random(seed)
    slots, pages = dice.randint(1, 8), dice.randint(3, 20)
    scheduler = Scheduler(slots, pages, 200)
    ends = [dice.randint(2, scheduler.max_tokens) for _ in range(15)]
    drive(scheduler, [(dice.randint(1, end - 1), dice.randint(1, 400), end) for end in ends])
    assert (scheduler.free_slots, scheduler.free_pages) == (slots, pages - 1)


def test_good_guesses_spare_the_requeues_that_low_ones_cause():
    most, requeued = drive(Scheduler(16, 33, 200), [(10, 100, 100)] * 16)
    assert most >= 4 and requeued == 0
    assert drive(Scheduler(16, 33, 200), [(10, 11, 100)] * 16)[1] > 0


def test_buckets_end_at_the_largest_batch():
    assert batch_buckets(1) == [1]
    assert batch_buckets(300) == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]
    assert [bucket_for(rows, batch_buckets(300)) for rows in (1, 3, 128, 129, 257)] == [1, 4, 128, 256, 300]


@pytest.mark.parametrize("seed", range(6))
def test_rows_admitted_together_are_forecast_as_if_one_by_one(seed):
    dice = random.Random(seed)
    together, afresh = Scheduler(64, 150, 200), Scheduler(64, 150, 200)
    answers = []
    for _ in range(60):
        row = dice.randint(1, 40), dice.randint(1, 400)
        afresh.advance(afresh.running[:0])  # Moves no row, but makes it forecast again.
        answers.append(together.admit(*row))
        assert answers[-1] == afresh.admit(*row)
    assert None in answers and together.free_pages > 3
