"""Which files a folder reads, wherever it has gone, and whether they have changed."""

import json
import os
import shutil

import pytest

from pipeline.store import RunFolder
from tests.pipeline.run.helpers import quire

FILES = {
    "rows.csv": "id,text\na,At Keighley.\nb,Two.\n",
    "book.md": "# Chapter 1\n\nAt Keighley.\n\nTwo.\n",
    "words.txt": "Keighley = Keethlee\n",
    "voices.toml": '[voices.default]\npreset = "ryan"\n',
}


@pytest.fixture
def project(job, no_ray, tmp_path):
    def make(manifest="rows.csv", *, first_release=False):
        (home := tmp_path / "project").mkdir()
        for name, text in FILES.items():
            (home / name).write_text(text)
        job.manifest, job.out = home / manifest, home / "runs/it"
        job.run("--lexicon", home / "words.txt", "--voices", home / "voices.toml")
        if first_release:
            info = json.loads((job.out / "run.json").read_text())
            del info["folder"], info["inputs"]
            (job.out / "run.json").write_text(json.dumps(info))
        return home

    return make


def edit(file, old, new):
    later = file.stat().st_mtime + 60
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, (later, later))


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize(("manifest", "noun"), [("rows.csv", "manifest"), ("book.md", "book")])
def test_each_changed_file_is_named_until_the_next_run(job, project, manifest, noun, first_release):
    home = project(manifest, first_release=first_release)
    assert RunFolder.open(job.out).changed_inputs() == []
    edit(home / manifest, "Two", "Too")
    edit(home / "words.txt", "lee", "lea")
    edit(home / "voices.toml", "ryan", "serena")
    verb = "may have" if first_release else "has"
    assert RunFolder.open(job.out).changed_inputs() == [
        f"The {noun} {home / manifest} has changed since the last run.",
        f"The voices file {home / 'voices.toml'} {verb} changed since the last run.",
        f"The lexicon {home / 'words.txt'} {verb} changed since the last run.",
    ]
    job.run()
    edit(home / manifest, "saved again", "with no change")
    (home / "words.txt").unlink()
    assert RunFolder.open(job.out).changed_inputs() == []


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("go", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_project_reads_its_own_files(job, project, tmp_path, go, first_release):
    go(project(first_release=first_release), home := tmp_path / "deeper/copy")
    job.manifest, job.out = home / "rows.csv", home / "runs/it"
    edit(home / "rows.csv", "Two", "Too")
    quire("redo", job.out, "b", "--device", "cpu", engine=job.engine())
    edit(home / "words.txt", "lee", "lea")
    job.run()
    assert job.begun()[2:] == ["Too.", "At Keethlea."]


@pytest.mark.parametrize("first_release", [False, True])
def test_a_run_folder_that_moves_alone_keeps_its_files(job, project, tmp_path, first_release):
    home = project(first_release=first_release)
    moved = shutil.move(job.out, tmp_path / "elsewhere")
    assert set(map(str, RunFolder.open(moved).sources.values())) == {
        str(home / name) for name in FILES if name != "book.md"
    }


def test_the_first_releases_manifest_is_not_stale_for_being_saved_again(job, project):
    edit(project(first_release=True) / "rows.csv", "saved again", "with no change")
    assert RunFolder.open(job.out).changed_inputs() == []
