import pytest

from pipeline.run.driving import backlog as module
from pipeline.run.driving.backlog import Backlog
from tests.pipeline.run.in_process import tasks_of


def backlog_of(texts):
    return Backlog(iter(tasks_of(texts)), len(texts))


def test_retries_go_first_and_then_the_longest_rows():
    backlog = backlog_of(["a", "ccc", "bb", "漢字"])
    first, second = backlog.take(2)
    assert (first.text, second.text) == ("漢字", "ccc")
    backlog.retry(second)
    backlog.put_back([first])
    assert [(task.text, task.attempt) for task in backlog.take(9)] == [
        ("漢字", 1),
        ("ccc", 2),
        ("bb", 1),
        ("a", 1),
    ]
    assert backlog.unsettled == 4 and not backlog.has_fresh_rows


def test_only_a_window_of_the_rows_is_read_ahead(monkeypatch):
    monkeypatch.setattr(module, "WINDOW_ROWS", 3)
    source = iter(tasks_of(["x" * length for length in range(1, 11)]))
    assert [len(task.text) for task in Backlog(source, 10).take(2)] == [3, 4]
    assert len(list(source)) == 5


@pytest.mark.parametrize("rows", [1, 2, 9, 500])
def test_a_row_that_kills_workers_is_found_alone_and_costs_no_attempt(rows):
    backlog, guilty, crashes = backlog_of([f"Row {number}" for number in range(rows)]), [], 0
    while backlog.unsettled:
        held = backlog.take_suspects() if backlog.has_suspects else backlog.take(rows)
        assert held and {task.attempt for task in held} == {1}
        if any(task.text == "Row 0" for task in held):
            crashes += 1
            guilty += (held := backlog.blame(held))
        for task in held:
            backlog.settle(task)
    assert [task.text for task in guilty] == ["Row 0"] and 3 <= crashes <= 5
