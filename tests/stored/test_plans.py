"""`v1-plans` is a project of the first release: two edited plans of a book, and a run of one of them."""

import shutil
from pathlib import Path

import pytest

from tests.pipeline.run.helpers import quire
from tests.pipeline.run.in_process import Cluster, Script


@pytest.mark.parametrize("plan", ["plan.csv", "plan.parquet"])
@pytest.mark.parametrize("is_revised", [False, True])
def test_an_update_keeps_its_edits_and_remakes_only_what_changed(plan, is_revised, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v1-plans"), tmp_path / "project"))
    Cluster(monkeypatch)
    book, engine = Path("book.md"), Script()
    if is_revised:
        text = book.read_text().replace("the fair", "the show")
        book.write_text(text.replace("Chapter 1\n\n", "Chapter 1\n\nShe shut the door behind her.\n\n"))
    assert "has been edited" in quire("plan", book, "-o", plan, code=2)
    assert "Every edit was carried over" in quire("plan", book, "-o", plan, "--update")
    output = quire("run", plan, "--out", "run", "--model", "models", "--device", "cpu", engine=engine)
    changed = {"She shut the door behind her.": None, "“We shall be late for the show,” said Ann.": "serena"}
    spoken = [(request.text, request.voice.preset) for request in engine.requests]
    assert sorted(spoken) == sorted(changed.items()) * is_revised
    assert f"{11 + is_revised} ok, 1 skipped" in output
