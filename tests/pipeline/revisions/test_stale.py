"""Outputs name the inputs that have changed, and credit a recording to its file."""

import json
import shutil

import pytest
import soundfile

from tests.pipeline.revisions.project import RATE, Project, sound

BOOK = "# Chapter 1\n\nThe ferry left at 6.\n\nShe shut the door.\n"


@pytest.fixture
def project(tmp_path, narrator):
    def start(manifest):
        p = Project(tmp_path / "project", narrator, manifest)
        p.book.write_text(BOOK)
        p.lexicon.write_text("door = dore\n")
        (p.root / "voices.toml").write_text('[voices.ann]\npreset = "ryan"\n')
        lexicon = ("--lexicon", p.lexicon)
        if p.manifest != p.book:
            p.type("plan", p.book, "-o", p.manifest, *lexicon)
        p.run("--voices", p.root / "voices.toml", *lexicon * (p.manifest == p.book))
        return p

    return start


@pytest.mark.parametrize(
    ("manifest", "name", "old", "new", "remedy"),
    [
        ("plan.csv", "plan.csv", "ferry", "barge", "run"),
        ("plan.csv", "voices.toml", "ryan", "serena", "run"),
        ("plan.csv", "book.md", "ferry", "barge", "plan --update"),
        ("plan.csv", "words.txt", "dore", "dorr", "plan --update"),
        ("book.md", "book.md", "ferry", "barge", "run"),
        ("book.md", "words.txt", "dore", "dorr", "run"),
    ],
)
def test_a_changed_input_is_named_in_a_moved_project(project, manifest, name, old, new, remedy):
    p = project(manifest)
    p.root = p.root.rename(p.root.with_name("moved"))
    commands = [("report", p.out), ("export", p.out, "-o", p.root / "set")]
    assert not any("Out of date" in p.type(*command) for command in commands)
    (file := p.root / name).write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    if shutil.which("ffmpeg"):
        commands.append(("audiobook", p.out, "-o", p.root / "book.m4b"))
    for output in [*(p.type(*command) for command in commands), (p.out / "report.html").read_text()]:
        [line] = [line for line in output.splitlines() if "Out of date" in line]
        assert str(file) in line and f"`pipeline {remedy}`" in line and "Every limit" not in output
    assert str(file) in p.type("status", p.out)
    assert ("Out of date" in p.run("--redo-changed")) == (remedy != "run")


@pytest.mark.parametrize("go", [shutil.copytree, shutil.move])
def test_a_plan_of_the_first_release_watches_the_book_of_its_own_project(project, go):
    p = project("plan.csv")
    about = p.root / "plan.meta.json"
    about.write_text(about.read_text().replace('"inputs"', '"unknown"'))
    original, p.root = p.book, go(p.root, p.root.with_name("other"))
    if original.exists():
        original.write_text("The original has gone another way.")
    assert "Out of date" not in p.run()
    p.book.write_text(BOOK + "\nAnd that was all.\n")
    assert f"The book {p.book} has changed" in p.type("status", p.out)


def test_a_recording_is_credited_to_its_file(project):
    p = project("plan.csv")
    p.save([row | {"voice": "ann"} for row in p.cells()])
    p.run("--redo-changed")
    soundfile.write(p.root / "me.wav", sound("me"), 2 * RATE)
    p.type("replace", p.out, p.results()[1]["id"], p.root / "me.wav")
    p.type("export", p.out, "-o", p.root / "set", "--format", "nemo")
    made, mine, _ = map(json.loads, (p.root / "set/train.jsonl").read_text().splitlines())
    names = ("model", "voice", "speaker_name", "seed", "sample_rate")
    assert [mine[name] for name in names] == ["file:me.wav", None, "recorded", None, RATE]
    assert (made["model"], made["speaker_name"]) == ("custom_voice", "ann")
    assert "All but 1 item(s) are synthetic" in (p.root / "set/README.md").read_text()
