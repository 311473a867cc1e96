"""A resumed run hashes its rows again exactly when something that they are made from has other contents."""

import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from pipeline.run.planning import reuse, witness
from pipeline.run.planning.held_forms import HeldForms
from pipeline.store import RunFolder
from tests.pipeline.run.helpers import MANIFESTS

pytestmark = pytest.mark.usefixtures("no_ray")


@pytest.fixture
def resume(job, monkeypatch):
    """Runs the job, and gives whether it hashed its rows, and what it spoke."""
    calls, hash_rows = [], reuse.hash_rows
    monkeypatch.setattr(reuse, "hash_rows", lambda *given: calls.append(1) or hash_rows(*given))

    def run(*flags):
        calls.clear()
        before = len(job.begun())
        job.run(*flags)
        return bool(calls), sorted(job.begun()[before:])

    return run


def edit_unseen(file, old, new):
    """It keeps its name, size and time."""
    stat, data = file.stat(), file.read_bytes()
    assert len(old) == len(new) and old in data
    file.write_bytes(data.replace(old, new))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_each_change_is_noticed_by_its_contents(job, resume, tmp_path, monkeypatch):
    job.manifest, voices, lexicon, clip = (tmp_path / n for n in ("a.csv", "voices.toml", "a.txt", "a.wav"))
    soundfile.write(clip, *soundfile.read(MANIFESTS / "martha.ogg"))
    job.manifest.write_text(
        "id,text,voice,ref_audio,note\na,At Keighley.,,,x\nb,Two.,ann,,x\nc,Three.,,a.wav,x\n"
    )
    voices.write_text('[voices.ann]\npreset = "ryan"  \n')
    lexicon.write_text("Keighley = Keethlee\n")
    resume("--voices", voices, "--lexicon", lexicon)
    for file, old, new, made in [
        (job.manifest, b"Two", b"Too", ["Too."]),
        (job.manifest, b",x", b",y", []),
        (voices, b'"ryan"  ', b'"serena"', ["Too."]),
        (lexicon, b"lee", b"lea", ["At Keethlea."]),
        (clip, clip.read_bytes()[-4000:], b"\1" * 4000, ["Three."]),
    ]:
        edit_unseen(file, old, new)
        assert file == clip or len(RunFolder.open(job.out).changed_inputs()) == 1
        assert (resume(), resume()) == ((True, made), (False, []))
    assert [row["note"] for row in job.results()] == ["y"] * 3
    (job.out / "edits.json").write_text(json.dumps({"b": {"text": "Too.", "spoken": "Also."}}))
    assert (resume(), resume()) == ((True, ["Also."]), (False, []))
    edit_unseen(job.out / "edits.json", b"Also", b"Then")
    assert resume() == (True, ["Then."])
    (config := job.models / "base/config.json").write_text(config.read_text()[:-1] + ', "tuned": true}')
    assert resume("--redo-changed") == (True, ["Three."])
    for flags in (["--seed", 5], ["--temperature", 0.5]):
        assert resume(*flags, "--redo-changed") == (True, ["At Keethlea.", "Then.", "Three."])
    assert resume("--replan") == (True, [])
    monkeypatch.setattr(reuse, "__version__", "later")
    assert (resume(), resume()) == ((True, []), (False, []))


def test_so_is_the_language_of_a_voice_that_only_names_a_clips_speaker(job, resume, tmp_path):
    job.write(["3 Hunde."], voice=["ann"], ref_audio=[str(MANIFESTS / "martha.ogg")])
    (voices := tmp_path / "voices.toml").write_text('[voices.ann]\npreset = "ryan"\nlanguage = "en"\n')
    assert resume("--voices", voices, "--spoken-form") == (True, ["three Hunde."])
    edit_unseen(voices, b'"en"', b'"de"')
    assert (resume(), resume()) == ((True, ["drei Hunde."]), (False, []))


CATEGORY = pa.dictionary(pa.int32(), pa.string())


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (CATEGORY, lambda mood: mood),
        (pa.list_(CATEGORY), lambda mood: [mood]),
        (pa.large_list(pa.struct([("mood", CATEGORY)])), lambda mood: [{"mood": mood}]),
        (pa.list_(CATEGORY, 1), lambda mood: [mood]),
        (pa.map_(pa.string(), CATEGORY), lambda mood: [("mood", mood)]),
    ],
)
def test_so_is_a_category_that_is_renamed(job, resume, kind, cell):
    for mood in ("glad", "sad"):
        pq.write_table(pa.table({"text": ["One."], "tags": pa.array([cell(mood)], kind)}), job.manifest)
        resume()
        assert job.results()[0]["tags"] == cell(mood)


def test_a_changed_cast_is_noticed(job, resume, tmp_path):
    job.write(["One."])
    (cast := tmp_path / "cast.toml").write_text('[cast]\nvoices = ["ryan", "serena"]\ntakes = 1\n')
    resume("--cast", cast)
    assert resume() == (False, [])
    edit_unseen(cast, b"= 1", b"= 2")
    assert (resume(), resume()) == ((True, ["One."]), (False, []))


@pytest.mark.parametrize("flags", [[], ["--pack", "--pack-takes", 1]])
def test_rows_that_are_left_lost_or_cut_are_spoken_without_hashing(job, resume, flags, monkeypatch):
    job.write(["1 cat.", "2 cats.", "3 cats.", "4 cats."])
    _, first = resume("--spoken-form", "--limit", 2, *flags)
    monkeypatch.delattr(HeldForms, "_held")  # Those of millions of rows would fill the memory.
    hashed, rest = resume()
    assert not hashed and sorted(first + rest) == ["four cats.", "one cat.", "three cats.", "two cats."]
    shutil.copy(job.manifest, moved := job.manifest.with_name("moved.parquet"))
    job.manifest = moved
    gone, cut, *_ = (
        job.out.joinpath(*row["audio_path"].split("/")[: 2 if flags else 3]) for row in job.results()
    )
    gone.unlink()
    os.truncate(cut, 50)
    assert resume() == (False, ["one cat.", "two cats."])
    assert all(len(job.samples(row["audio_path"])) for row in job.results())


def test_only_the_file_that_was_made_from_these_rows_is_taken(job, resume):
    job.write(["One."])
    resume()
    other = (file := job.out / "rows.parquet").read_bytes()
    job.write(["Two."])
    resume()
    for spoil in (lambda: file.write_bytes(other), lambda: os.truncate(file, 100), file.unlink):
        spoil()
        assert resume() == (True, [])
        assert [row["text"] for row in job.results()] == ["Two."]


def test_a_manifest_that_is_saved_between_the_two_readings_is_not_taken_for_the_first(job, monkeypatch):
    job.write(["One."])
    with monkeypatch.context() as patch:
        hash_rows = reuse.hash_rows
        patch.setattr(reuse, "hash_rows", lambda *given: job.write(["Two."]) or hash_rows(*given))
        job.run()
    job.write(["One."])
    job.run()
    assert job.begun() == ["Two.", "One."]


def test_rows_of_too_many_styles_are_always_hashed(job, resume, monkeypatch):
    monkeypatch.setattr(witness, "_MOST_STYLES", 1)
    job.write(["One.", "Two."], voice=["ryan", "serena"])
    resume()
    job.write(["One.", "Too."], voice=["ryan", "serena"])
    assert (resume(), resume()) == ((True, ["Too."]), (True, []))
