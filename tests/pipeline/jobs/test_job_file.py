import pytest

from pipeline.errors import Refusal
from pipeline.jobs.job_file import read_job

START = b'manifest = "rows.csv"\n'


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('voice = "Zoë Noël"\n'.encode() + b"# caf\xe9\n", "it is UTF-8, but line 3 is not"),
        (b"seed = " + b"[" * 5000 + b"]" * 5000, "nested too deeply"),
        (b"seed = " + b"{a=" * 5000 + b"1" + b"}" * 5000, "nested too deeply"),
        (b"seed" + b".a" * 5000 + b" = 1", "nested too deeply"),
        (b"seed = " + b"9" * 5000, "Cannot read the job file"),
        (b"model = 3", "model must be some text"),
        (b'model = "a\\u0000b"', "model must be some text"),
        (b"export = 3", "export must be a table"),
        (b'[export]\nformat = "nemo"', r"\[export\]: The setting `out` is missing"),
        (b'[[export]]\nout = "a"\n[[export]]\nout = "./a"', "Two exports have the same `out`"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_job_file_is_refused_by_name(tmp_path, lines, message):
    (file := tmp_path / "job.toml").write_bytes(START + lines)
    with pytest.raises(Refusal, match=message) as refusal:
        read_job(str(file))
    assert str(file) in str(refusal.value) and "--encoding" not in str(refusal.value)


def test_one_that_is_all_latin_1_is_read_with_a_note(tmp_path, monkeypatch):
    notes = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, note: notes.append(note))
    (file := tmp_path / "job.toml").write_bytes(START + b'voice = "Ren\xe9e"\n')
    assert read_job(str(file)).settings.voice == "Renée"
    assert notes == [f"{file} is not Unicode, and was read as cp1252. If that is wrong, save it as UTF-8."]


def test_paths_start_at_the_file_and_a_hub_name_is_no_path(tmp_path):
    lines = b'model = "Qwen/Qwen3"\nasr-model = "./ears"\n[audiobook]\nout = "a.m4b"\nsubtitles = "srt"'
    (file := tmp_path / "job.toml").write_bytes(START + lines)
    job = read_job(str(file))
    paths = job.settings.manifest, job.settings.asr_model, job.steps[0].out
    assert paths == tuple(str(tmp_path / name) for name in ("rows.csv", "ears", "a.m4b"))
    assert (job.settings.model, job.steps[0].subtitles) == ("Qwen/Qwen3", ("srt",))
