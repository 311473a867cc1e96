"""Settings that came after the first release, and must leave its hashes alone."""

import shutil
from pathlib import Path

import pytest

from tests.pipeline.run.helpers import MANIFESTS, quire, snapshot
from tests.pipeline.run.in_process import Script

STORED = Path(__file__).parents[2] / "stored/v1-clones"


@pytest.fixture
def project(job, no_ray, tmp_path):
    """A preset's row, a clone's and a designed voice's, in the run that the first release made of them."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    shutil.copy(MANIFESTS / "martha.ogg", tmp_path)
    job.manifest, job.flags = tmp_path / "rows.csv", ["--voices", tmp_path / "voices.toml"]
    return job


def modes(script):
    return {request.text: request.non_streaming_mode for request in script.requests}


@pytest.mark.parametrize("flags", [[], ["--fresh-settings"], ["--shard", "1/2"], ["--precision", "auto"]])
def test_an_older_folder_remakes_nothing(project, flags):
    before = snapshot(project.out)
    for _ in range(2):
        assert "Nothing to make" in project.follow(Script(), *project.flags, *flags)
    assert snapshot(project.out) == before


def test_an_older_folder_goes_on_feeding_its_clones_by_frame(project):
    project.follow(Script(), *project.flags)
    quire("redo", project.out, "clone", "design", "--device", "cpu", engine=(script := Script()))
    assert modes(script) == {"Two.": None, "Three.": None}


def test_a_new_folder_puts_a_clones_whole_text_in_the_prompt(project):
    old = {row["id"]: row["row_hash"] for row in project.results()}
    for name in ("run.json", "rows.parquet", "results.parquet", "throughput.parquet"):
        (project.out / name).unlink()
    script = Script()
    for shard in ("0/2", "1/2"):
        project.follow(script, *project.flags, "--shard", shard)
    assert modes(script) == {"Two.": True, "Three.": True}
    assert [row["id"] for row in project.results() if row["row_hash"] == old[row["id"]]] == ["preset"]
    assert "Nothing to make" in project.follow(Script(), *project.flags, "--fresh-settings")
    project.follow(script, "--no-non-streaming-mode", "--redo-changed")
    assert set(modes(script).values()) == {False}


def test_a_precision_reaches_the_engine_and_is_part_of_a_rows_hash(job, no_ray):
    job.write(2)
    job.follow(script := Script())
    assert "precision" not in script.options
    assert "precision was not set, and is now fp32" in job.follow(script, "--precision", "fp32", code=2)
    assert "cannot run in the precision 'fp16'" in job.follow(script, "--precision", "fp16", code=2)
    job.follow(script, "--precision", "fp32", "--redo-changed")
    assert (script.options["precision"], len(script.requests)) == ("fp32", 4)
    assert "Nothing to make" in job.follow(script)
