"""What a release has stored opens in every later one. Never edit these folders: add one for each version."""

import shutil
from pathlib import Path

import pytest

from pipeline.store import RunFolder
from tests.pipeline.run.helpers import quire, snapshot


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_stored_run_opens_and_resumes_with_nothing_to_make(version, piper, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(version), tmp_path / version))
    folder, before = RunFolder.open("run"), snapshot(Path("run"))
    said, skipped = folder.read_results().to_pylist()
    assert (said["text"], said["voice"], said["topic"], skipped["status"]) == (
        "Yes.",
        "ann",
        "answers",
        "skipped",
    )
    pcm, rate = folder.read_take(said["audio_path"])
    assert len(pcm) / rate == said["duration_s"]
    assert "Nothing to make" in quire("run", "rows.csv", "--out", "run")
    assert snapshot(Path("run")) == before
