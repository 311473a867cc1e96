"""Recordings, edited takes and chosen takes outlive every command."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pipeline.store import TakeFiles, sweep
from tests.pipeline.run.helpers import history, quire, status
from tests.pipeline.run.in_process import Script

RATE = 24_000


@pytest.fixture
def made(scripted):
    scripted.write(["One.", "Two."])
    scripted.follow(Script(stretch=100))
    return scripted


def resume(job, *flags):
    """What it printed, and what it spoke."""
    script = Script(stretch=100)
    return job.follow(script, *flags), [request.text for request in script.requests]


def first_file(job):
    return job.out / job.results()[0]["audio_path"]


def everything(job):
    return [file.read_bytes() for file in job.out.rglob("*.wav")]


def tone(rate, seconds=0.5):
    return 0.25 * np.sin(np.arange(int(rate * seconds)) * 2 * np.pi * 440 / rate)


def silence_a_word(file):
    file.write_bytes(data := file.read_bytes()[:-200] + bytes(200))
    return data


@pytest.mark.parametrize("name", ["mine.wav", "mine.flac", "mine.mp3", "mine.m4a"])
def test_a_recording_becomes_the_take_at_the_runs_rate(made, tmp_path, name):
    soundfile.write(wav := tmp_path / "studio.wav", tone(48_000)[:, None] * [1, 1], 48_000, "FLOAT")
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-i", wav, tmp_path / name], check=True)
    old = first_file(made)
    quire("replace", made.out, "row-0", tmp_path / name)
    assert resume(made)[1] == []
    assert "1 take(s) that were accepted" in quire("check", made.out, "--check", "signal")
    row = made.results()[0]
    assert (row["model"], row["seed"], row["check"], row["sample_rate"]) == (f"file:{name}", None, None, RATE)
    pcm = made.samples(row["audio_path"])
    assert np.abs(np.fft.rfft(pcm, RATE)).argmax() == 440 and 0.5 <= len(pcm) / RATE < 0.55
    first, second = quire("takes", made.out, "row-0").splitlines()
    assert old.name in first and second.startswith("2*") and f"recording {name}" in second
    quire("accept", made.out, "row-0", "--take", 1)
    assert first_file(made) == old and not made.results()[0]["model"].startswith("file:")


def test_a_file_that_is_no_recording_is_refused(made, tmp_path):
    whole, before = first_file(made).read_bytes(), history(made.out)
    for data, why in [(b"", "empty"), (whole[:99], "cut short"), (b"words", "Cannot read"), (None, "Cannot")]:
        file = tmp_path / f"{why}.wav"
        if data is not None:
            file.write_bytes(data)
        assert why in quire("replace", made.out, "row-0", file, code=2).replace(file.name, "")
    assert "No row has" in quire("replace", made.out, "nobody", first_file(made), code=2)
    assert "No row has" in quire("takes", made.out, "nobody", code=2)
    assert history(made.out) == before


@pytest.mark.parametrize("accepted", [False, True])
@pytest.mark.parametrize("edit", ["same size", "longer", "floats", "48 kHz"])
def test_an_edited_take_is_kept_and_recorded(made, edit, accepted):
    file, rate = first_file(made), 48_000 if edit == "48 kHz" else RATE
    if edit == "same size":
        silence_a_word(file)
    else:
        soundfile.write(file, tone(rate), rate, "FLOAT" if edit == "floats" else "PCM_16")
    data, seconds = file.read_bytes(), soundfile.info(file).duration
    if accepted:
        quire("accept", made.out, "row-0")
    said, spoken = resume(made)
    assert spoken == [] and file.read_bytes() == data and ("was edited" in said) != accepted
    entry = history(made.out)[-1]
    assert (entry["event"], entry["edited"]) == ("accept" if accepted else "edit", True)
    assert (entry["sample_rate"], entry["duration_s"], entry["check"]) == (RATE, seconds, None)
    assert edit == "same size" or made.samples(entry["audio_path"]).max() > 8000
    assert "was edited" not in resume(made)[0]


@pytest.mark.parametrize("how", ["replace", "accept", "edit"])
def test_text_that_changes_under_a_persons_take_is_said(made, how):
    data = silence_a_word(first_file(made)) if how != "accept" else first_file(made).read_bytes()
    if how != "edit":
        quire(how, made.out, "row-0", *[first_file(made)] * (how == "replace"))
    old = made.results()[0]["audio_path"]
    made.write(["Won.", "Too."])
    assert "has changed since the last run" in quire("status", made.out)
    said, spoken = resume(made)
    assert said.count("no longer used") == 1 and old in said and sorted(spoken) == ["Too.", "Won."]
    assert status(made.out)["displaced"] == {"row-0": old}
    [line] = [line for line in quire("takes", made.out, "row-0").splitlines() if old in line]
    assert "before the row changed" in line
    quire("accept", made.out, "row-0", "--take", line[0])
    assert resume(made)[1] == [] and first_file(made).read_bytes() == data
    assert status(made.out)["displaced"] == {}


@pytest.mark.parametrize(
    "mishap", ["ledger cut", "ledger gone", "not audio", "put back", "next name", "copy"]
)
def test_no_mishap_lets_a_run_destroy_an_edit(made, mishap):
    data = silence_a_word(file := first_file(made))
    if mishap == "ledger cut":
        os.truncate(next((made.out / "ledger").iterdir()), 99)
    elif mishap == "ledger gone":
        shutil.rmtree(made.out / "ledger")
    elif mishap == "not audio":
        file.write_bytes(data := b"a format of the editor's own " * 9)
    elif mishap == "put back":
        os.truncate(file, 99)
        quire("check", made.out, "--check", "signal", code=1)
        file.write_bytes(data)
    else:
        file.rename(
            file.with_name(file.name.replace("-1.", "-2.") if mishap != "copy" else f"my {file.name}")
        )
        shutil.copy(made.out / made.results()[1]["audio_path"], file)
    resume(made)
    quire("redo", made.out, "row-0", "--device", "cpu", engine=Script(stretch=100))
    assert data in everything(made) and status(made.out)["ok"] == 2
    assert ("kept/" in quire("takes", made.out, "row-0")) == (mishap != "copy")


def test_a_check_keeps_each_version_that_it_rejects(made):
    file, versions = first_file(made), []
    for score in (150, 160):
        soundfile.write(file, np.full(500, score, np.int16), RATE)
        versions.append(file.read_bytes())
        quire("check", made.out, "--check", "signal", code=1)
    assert all(data in everything(made) for data in versions)


def test_a_resume_reads_no_untouched_take_and_few_of_a_copy(scripted, tmp_path, monkeypatch):
    scripted.write(12)
    resume(scripted)
    read, paths = TakeFiles.read, []
    monkeypatch.setattr(TakeFiles, "read", lambda self, path: paths.append(path) or read(self, path))
    monkeypatch.setattr(sweep, "_READ_AT_ONCE", 3)
    resume(scripted)
    assert paths == []
    scripted.out = shutil.copytree(scripted.out, tmp_path / "copy")
    resume(scripted)
    assert len(paths) == 3
    silence = first_file(scripted)
    silence.write_bytes(silence.read_bytes()[:-2] + bytes(2))
    assert "'row-0' was edited" in resume(scripted)[0]


@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_damaged_rows_are_refused_by_readers_and_rebuilt_by_a_run(made, tmp_path, damage):
    before = made.results()
    for name in ("rows.parquet", "throughput.parquet"):
        data = (made.out / name).read_bytes()
        is_cut = damage == "cut" or name != "rows.parquet"
        (made.out / name).write_bytes(data[:-99] if is_cut else data[:30] + bytes(9) + data[39:])
    export = ["export", made.out, "-o", tmp_path / "set", "--format", "nemo"]
    for command in (["status", made.out], ["report", made.out], export, ["takes", made.out, "row-0"]):
        assert "rows.parquet is damaged" in quire(*command, code=2)
    assert resume(made)[1] == [] and made.results() == before
    assert (made.out / "throughput.parquet").read_bytes().endswith(b"PAR1")


@contextlib.contextmanager
def read_only_copy(out):
    """Root may write anywhere, so it acts as another user, for whom pytest's own folders are closed."""
    with tempfile.TemporaryDirectory() as home:
        copy, user = shutil.copytree(out, Path(home, "run")), os.geteuid()
        for folder in filter(os.path.isdir, [home, *Path(home).rglob("*")]):
            os.chmod(folder, 0o555)
        os.seteuid(user or 65534)
        try:
            yield copy
        finally:
            os.seteuid(user)


def test_a_read_only_folder_is_read_and_refuses_writers(made):
    path = made.results()[0]["audio_path"]
    commands = [["check", "--check", "signal"], ["accept", "row-0"], ["replace", "row-0", made.out / path]]
    for name, *arguments in commands:  # The other user may not be able to import.
        quire(name, made.out, *arguments)
    status(made.out)
    with read_only_copy(made.out) as copy:
        commands[-1][-1] = copy / path
        for name, *arguments in commands:
            assert "read-only" in quire(name, copy, *arguments, code=2)
        assert status(copy)["ok"] == 2
