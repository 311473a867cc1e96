"""A file that reads differently than at the last run must not pass for one that was edited."""

import json

import pytest

from tests.pipeline.run.helpers import snapshot

SHORT = "Grüße aus Köln und München."


def first_run(job, *flags):
    """Leaves the folder as the first release would after a wrong guess: it kept no record of one."""
    job.run("--encoding", "mac-roman", "--language", "de", *flags)
    info = json.loads((job.out / "run.json").read_text())
    del info["settings"]["encoding"]
    (job.out / "run.json").write_text(json.dumps(info))
    return snapshot(job.out)


@pytest.mark.parametrize(
    ("name", "form", "flag"),
    [
        ("rows.csv", "text\n{}\n", None),
        ("book.txt", "{}\n", None),
        ("words.txt", "text={}\n", "--lexicon"),
        ("v.toml", '[voices.default]\npreset="ryan"\ninstruct="{}"', "--voices"),
    ],
)
def test_another_reading_stops_the_run_and_names_the_flag(job, no_ray, tmp_path, name, form, flag):
    (file := tmp_path / name).write_bytes(form.format(SHORT).encode("cp1252"))
    job.write(["Some text to be spoken."])
    job.manifest, flags = (job.manifest, (flag, file)) if flag else (file, ())
    before = first_run(job, *flags)
    refusal = job.run(code=2)
    assert name in refusal and "--encoding mac-roman" in refusal
    assert "Nothing to make" in job.run("--encoding", "mac-roman")
    assert "Nothing to make" in job.run()
    assert snapshot(job.out) == before


def test_the_new_reading_can_be_taken(job, no_ray, tmp_path):
    job.manifest = tmp_path / "rows.csv"
    job.manifest.write_bytes(f"text\n{SHORT}\n".encode("cp1252"))
    first_run(job)
    assert "Made 1 row" in job.run("--redo-changed")


def test_an_edited_file_just_resumes(job, no_ray, tmp_path):
    job.manifest, text = tmp_path / "rows.csv", f"text\n{SHORT}\nEin schöner Tag.\n"
    job.manifest.write_bytes(text.encode("cp1252"))
    assert "read as cp1252" in job.run()
    job.manifest.write_bytes(text.replace("schöner", "trüber").encode("cp1252"))
    job.run()
    assert job.begun()[2:] == ["Ein trüber Tag."]
