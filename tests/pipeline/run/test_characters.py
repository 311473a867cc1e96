"""A run gives rows their characters' voices, and makes again only what an edit touches."""

import shutil
from pathlib import Path

import pytest

from engine.catalog import describe, download
from pipeline.books.characters import speakers
from pipeline.store import RunFolder
from tests.pipeline.books.test_characters import STORY, Project, change
from tests.pipeline.run.helpers import quire

pytestmark = pytest.mark.usefixtures("no_ray")


def made_by(job, *flags):
    before = len(job.begun())
    job.said = job.run(*flags)
    return job.begun()[before:]


def voice_of(job, words):
    return next(row["voice"] for row in job.results() if words in row["text"])


def test_a_book_is_cast_at_once_and_its_voices_file_can_be_edited(job, tmp_path, monkeypatch):
    job.manifest = tmp_path / "book.md"
    job.manifest.write_text(STORY)
    job.run("--characters")
    heard = [voice_of(job, words) for words in ("asked Ann", "ferry late", "row you", "Mind the step")]
    assert heard == ["narrator", "serena", "young-man-moderate", "dialogue"]
    assert not RunFolder.open(job.out).changed_inputs()

    change(job.out / "voices.toml", 'voice = "young-man-moderate"', 'voice = "ryan"')
    assert "voices.toml has changed" in RunFolder.open(job.out).changed_inputs()[0]
    made = made_by(job)
    assert voice_of(job, "row you") == "ryan"
    assert sorted(made) == sorted(row["text"] for row in job.results() if row["character"] == "Tom")

    # Rules that find other speakers remake nothing in a chapter that has not changed.
    monkeypatch.setattr(speakers, "find_speakers", lambda paragraphs: {})
    assert made_by(job) == []
    change(job.manifest, "Mind the step", "Mind the gap")
    assert "“Mind the gap as you get out,”" in made_by(job)
    assert (voice_of(job, "We have come"), voice_of(job, "ferry late")) == ("dialogue", "serena")


def test_the_last_runs_flags_undo_no_edit_of_the_voices_file(job, tmp_path):
    job.manifest, file, other = tmp_path / "book.md", job.out / "voices.toml", tmp_path / "other"
    job.manifest.write_text(STORY)
    job.run("--characters", "--voice", "serena")
    change(file, '[voices.narrator]\npreset = "serena"', '[voices.narrator]\npreset = "ryan"')
    edited = file.read_text()
    assert "asked Ann." in made_by(job, "--voice", "serena") and "the file decides" in job.said
    assert made_by(job) == [] and file.read_text() == edited

    shutil.copytree(job.models, other)
    change(file, str(job.models), str(other))
    quire("run", job.manifest, "--out", job.out, "--device", "cpu", engine=job.engine())
    assert RunFolder.open(job.out).info["settings"]["model"] == str(other) and str(other) in file.read_text()


def test_the_general_voices_follow_the_users_own_file(job, tmp_path):
    job.manifest, mine = tmp_path / "book.md", tmp_path / "mine.toml"
    job.manifest.write_text(STORY)
    mine.write_text('[voices.crowd]\npreset = "serena"\n[voices.narrator]\ndescription = "Hoarse."\n')
    job.run("--characters", "--voices", mine, "--dialogue-voice", "crowd")
    assert voice_of(job, "asked Ann") == "narrator"
    change(mine, "serena", "ryan")
    assert "“Mind the step as you get out,”" in made_by(job)


def test_a_plan_finds_its_voices_file_and_follows_its_character_column(job, tmp_path):
    project = Project(tmp_path)
    project.plan("--characters", "--model", job.models)
    project.edit("ferry late", voice="ryan")
    project.edit("whole of the fair", character="mr hale")
    project.edit("row you", character="Tomm")
    job.manifest = project.file
    printed = job.run("--voice", "serena")
    heard = [voice_of(job, words) for words in ("asked Ann", "ferry late", "whole of the fair", "row you")]
    assert heard == ["serena", "ryan", "middle-aged-man-moderate", "dialogue"]
    assert "no character 'Tomm'" in printed and "Did you mean 'tom'?" in printed
    project.edit("row you", character="Ann")
    assert made_by(job) == ["“I could row you both across,”"]


def test_a_character_column_of_the_users_own_only_passes_through(job):
    job.write(["Good morning to you all."], character=[7])
    assert "voices file" not in job.run()
    assert [(row["character"], row["voice"]) for row in job.results()] == [(7, "default")]


def test_rows_may_name_other_piper_voices(job, piper, tmp_path):
    source = download(describe(piper))
    for name in ("ann", "Tom"):
        (tmp_path / f"{name}.onnx").symlink_to(source)
        (tmp_path / f"{name}.onnx.json").write_text(source.with_suffix(".onnx.json").read_text())
    job.models = tmp_path / "ann.onnx"
    job.write(["One for the model.", "One by its name.", "One for another."], voice=[None, "ann", "tom"])
    printed = job.run("--check", "none")
    assert "Loading ann for 2 row(s)" in printed and "Loading Tom for 1 row(s)" in printed
    assert [Path(model["name"]).name for model in RunFolder.open(job.out).info["models"]] == [
        "ann.onnx",
        "Tom.onnx",
    ]
    assert made_by(job) == []
    job.write(["One for nobody."], voice=["bob"])
    assert "no voice 'bob'" in job.run(code=2)
