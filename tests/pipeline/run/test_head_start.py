"""A new run of a book has its workers load the model while the book is planned."""

import time
from pathlib import Path

import pytest

from pipeline.books import plan
from scripts.stand_in.engine import StandIn
from tests.pipeline.run.helpers import MANIFESTS, quire


@pytest.fixture
def book(job):
    job.manifest = job.manifest.with_name("book.md")
    job.manifest.write_text("# One\n\nIt was late. The lamps were lit.\n")
    return job


def noting(log, failures=0):
    def load(model, **options):
        with log.open("a") as file:
            print(Path(model.name).name, file=file)
        if len(log.read_text().split()) <= failures:
            raise RuntimeError("not yet")
        return StandIn()(model, **options)

    return load


@pytest.mark.slow
def test_the_model_is_loaded_once_and_before_planning_ends(book, tmp_path, monkeypatch):
    log, plan_book = tmp_path / "loads", plan.plan_book

    def waiting(*arguments, **keywords):
        deadline = time.monotonic() + 120
        while not log.exists():
            assert time.monotonic() < deadline, "no worker began to load"
            time.sleep(0.05)
        return plan_book(*arguments, **keywords)

    monkeypatch.setattr(plan, "plan_book", waiting)
    for _ in range(2):
        quire(*book.arguments(), engine=noting(log))
    assert log.read_text().split() == ["custom_voice"]
    assert {row["status"] for row in book.results()} == {"ok"}


@pytest.mark.parametrize(
    ("flags", "failures", "loads"),
    [
        (["--voices", MANIFESTS / "voices.toml", "--voice", "martha"], 0, ["custom_voice", "base"]),
        ([], 1, ["custom_voice", "custom_voice"]),
    ],
)
def test_a_wrong_guess_or_an_early_failure_only_costs_another_load(book, no_ray, flags, failures, loads):
    log = book.out.with_name("loads")
    quire(*book.arguments(*flags), engine=noting(log, failures))
    assert log.read_text().split() == loads
    assert {(row["status"], Path(row["model"]).name) for row in book.results()} == {("ok", loads[-1])}
