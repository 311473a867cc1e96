"""What a second run makes, and what it refuses."""

import json
import os
import shutil

import pyarrow.parquet as pq
import pytest

from pipeline.checks.asr.choice import Guesses
from pipeline.errors import Refusal
from pipeline.manifest import validate
from pipeline.run.planning import resolve
from pipeline.store import RunFolder
from tests.pipeline.run.helpers import MANIFESTS, history, quire, status

pytestmark = pytest.mark.usefixtures("no_ray")


def made_by(job, *flags):
    before = len(job.begun())
    job.run(*flags)
    return sorted(job.begun()[before:])


def test_an_edit_remakes_only_the_rows_that_it_touches(job):
    job.write(["One.", "Two.", "Three."], status=["mine", "b", "c"])
    job.run()
    job.write(["One.", "Too.", "Three.", "Four."], status=["changed", "b", "c", "d"])
    assert made_by(job) == ["Four.", "Too."]
    rows = pq.read_table(job.out / "results.parquet").to_pylist()
    assert [(row["status"], row["input_status"]) for row in rows] == [("ok", s) for s in ("changed", *"bcd")]


def test_a_deleted_or_cut_wav_is_made_again_with_its_seed(job):
    job.write(["One.", "Two.", "Three."])
    job.run()
    before = job.audit()
    (job.out / before[0]["audio_path"]).unlink()
    os.truncate(job.out / before[2]["audio_path"], 50)
    assert made_by(job) == ["One.", "Three."]
    assert [row["seed"] for row in job.audit()] == [row["seed"] for row in before]


def test_a_cut_off_ledger_part_costs_only_its_own_rows(job):
    job.write(["One.", "Two."])
    job.run()
    earlier = set((job.out / "ledger").iterdir())
    job.write(["One.", "Two.", "Three."])
    job.run()
    [part] = set((job.out / "ledger").iterdir()) - earlier
    os.truncate(part, part.stat().st_size // 2)
    assert made_by(job) == ["Three."]
    job.audit()


def test_changed_settings_say_what_they_would_redo_and_need_a_flag(job):
    job.write(3)
    job.run("--seed", 1)
    assert made_by(job) == []
    refusal = job.run("--seed", 2, code=2)
    assert (
        "3 finished row(s)" in refusal
        and "seed was 1, and is now 2" in refusal
        and "--redo-changed" in refusal
    )
    assert len(made_by(job, "--seed", 2, "--redo-changed")) == 3


def test_a_changed_model_needs_the_flag_too(job):
    job.write(3)
    job.run()
    config = job.models / "custom_voice/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"tuned": True}))
    assert "have changed" in job.run(code=2)


def test_failed_rows_stay_failed_until_they_are_retried(job):
    job.write(["Fine.", "Bad !fail-once", "Endless !runaway"])
    job.run("--max-attempts", 1, code=1)
    assert [row["error_kind"] for row in job.audit(failed=[1, 2])] == [None, "not_finite", "runaway"]
    job.run(code=1)
    assert len(job.begun()) == 3
    job.run("--retry-failed", code=1)
    assert [row["attempts"] for row in job.audit(failed=[2])] == [1, 2, 4]
    assert len({entry["seed"] for entry in history(job.out) if entry["id"] == job.ids[2]}) == 4
    assert status(job.out)["failures"]["runaway"]["rows"] == 1


def test_shards_share_a_folder_and_every_reader_merges_them(job):
    job.write(40)
    job.run("--shard", "0/2", "--audio-format", "flac")
    assert 0 < status(job.out)["pending"] < 40
    job.run("--shard", "1/2")
    assert {row["audio_path"].rpartition(".")[2] for row in job.audit()} == {"flac"}
    assert made_by(job) == [] and len(job.begun()) == 40


def test_a_manifest_that_cannot_work_is_refused_with_its_rows_before_any_work(job):
    job.write(["One.", "Two.", "Three."], voice=["ryan", "nobody", None], language=[None, None, "klingon"])
    refusal = job.run(code=2)
    assert "row 2" in refusal and "nobody" in refusal and "row 3" in refusal and "klingon" in refusal
    assert not job.out.exists()


def test_a_folder_that_is_not_a_run_keeps_its_files(job):
    job.write(1)
    job.out.mkdir()
    (job.out / "results.parquet").write_text("mine")
    assert "not a run folder" in job.run(code=2)
    assert (job.out / "results.parquet").read_text() == "mine"
    assert "not a run folder" in quire("status", job.out, code=2)


def test_a_sample_of_a_book_is_kept_and_one_correction_is_one_take(job):
    job.manifest = job.manifest.with_name("tale.md")
    story = "# One\n\nDr. Lee paid $3 at Keighley.\n\n# Two\n\nThe boat left the quay at dawn.\n"
    job.manifest.write_text(story)
    assert made_by(job, "--chapters", 1) == ["Doctor Lee paid three dollars at Keighley.", "One"]
    assert made_by(job) == ["The boat left the quay at dawn.", "Two"]
    job.manifest.write_text(story.replace("dawn", "dusk"))
    assert made_by(job) == ["The boat left the quay at dusk."]
    (lexicon := job.manifest.with_name("words.csv")).write_text("Keighley,Keethlee\n")
    assert made_by(job, "--lexicon", lexicon) == ["Doctor Lee paid three dollars at Keethlee."]
    assert made_by(job) == []
    assert "no chapter 7" in job.run("--chapters", 7, code=2)
    assert RunFolder.open(job.out).info["manifest"] == str(job.manifest)


def test_any_manifest_can_be_given_a_spoken_form(job):
    job.write(["It cost $3.", "As written."], language=["english"] * 2)
    assert made_by(job, "--spoken-form") == ["As written.", "It cost three dollars."]
    assert [row["text"] for row in job.audit()] == ["It cost $3.", "As written."]
    assert "is for a book" in job.run("--dialogue-voice", "ryan", code=2)


def test_a_job_file_casts_speaks_and_exports(job, tmp_path):
    (file := tmp_path / "job.toml").write_text(
        'manifest = "rows.parquet"\nout = "run"\nmodel = "./models"\ndevice = "cpu"\nworkers = 1\n'
        '[cast]\nvoices = ["ryan", "serena"]\ntakes = 2\n[export]\nout = "set"\nformat = "nemo"\n'
    )

    def exported(rows):
        job.write(rows)
        quire("run", file, engine=job.engine())
        lines = map(json.loads, (tmp_path / "set/train.jsonl").read_text().splitlines())
        return [(line["id"], line["voice"]) for line in lines]

    first, second = exported(3), exported(5)
    assert second[:6] == first and len(job.begun()) == len(second) == 10
    assert sorted(voice for _, voice in second) == ["ryan"] * 5 + ["serena"] * 5
    assert "Rows: 10" in quire("validate", file)
    file.write_text(file.read_text().replace("format", "formt"))
    assert "Did you mean 'format'" in quire("run", file, code=2)


def test_in_an_edited_plan_the_cell_that_was_changed_is_spoken(job, tmp_path):
    (book := tmp_path / "tale.md").write_text(
        "It cost $5 then.\n\nIt weighed 2 kg then.\n\nIt was cheap then.\n"
    )
    job.manifest = book
    job.run("--max-chars", 100)
    job.manifest = tmp_path / "tale.csv"
    quire("plan", book, "-o", job.manifest)
    assert made_by(job) == []
    plan = job.manifest.read_text()
    job.manifest.write_text(
        plan.replace("$5", "$9").replace("two kilograms", "two kilos").replace("cheap", "$1")
    )
    assert made_by(job) == [
        "It cost nine dollars then.",
        "It was one dollar then.",
        "It weighed two kilos then.",
    ]


def test_english_rules_spare_the_rows_of_a_voice_or_a_manifest_in_another_language(job, tmp_path):
    (voices := tmp_path / "voices.toml").write_text('[voices.hans]\npreset = "ryan"\nlanguage = "german"\n')
    texts = [
        "Im Jahr 1984.",
        "Mi hermana vive en una casa muy grande cerca del río con sus hijos.",
        "Tengo 3 gatos.",
    ]
    job.write(texts, voice=["hans", None, None])
    said = ["Im Jahr neunzehnhundertvierundachtzig.", texts[1], "Tengo tres gatos."]
    assert made_by(job, "--spoken-form", "--voices", voices) == said


def test_a_setting_can_be_dropped(job, tmp_path):
    job.write(["At Keighley."])
    (lexicon := tmp_path / "words.txt").write_text("Keighley = Keethlee")
    job.run("--lexicon", lexicon)
    lexicon.unlink()
    assert "Kept from the last run: lexicon" in job.run(code=2)
    assert made_by(job, "--fresh-settings") == ["At Keighley."]


def test_a_job_file_is_the_whole_job_wherever_it_has_moved(job, tmp_path):
    job.write(2)
    (tmp_path / "voices.toml").write_text('[voices.ann]\npreset = "ryan"\n')
    lines = (
        'manifest = "rows.parquet"\nout = "run"\nmodel = "models"\nvoices = "voices.toml"\ndevice = "cpu"\n'
    )
    (file := tmp_path / "job.toml").write_text(lines + "temperature = 0.5")
    quire("run", file, engine=job.engine())
    file.write_text(lines)
    assert "temperature was 0.5, and is now not set" in quire("run", file, code=2)
    file.write_text(
        lines.replace("voices.toml", (tmp_path / "voices.toml").rename(tmp_path / "moved.toml").name)
        + "temperature = 0.5"
    )
    quire("redo", job.out, job.ids[0], "--manifest", file, "--device", "cpu", engine=job.engine())
    assert len(job.begun()) == 3
    for fault, phrase in (
        ("chapters = 1", "`chapter` column"),
        ('[export]\nout = "run"', "holds other files"),
    ):
        file.write_text(lines.replace("voices.toml", "moved.toml") + fault)
        assert phrase in quire("validate", file, code=2)


def test_another_manifest_does_not_take_over_a_finished_folder(job, tmp_path):
    job.write(["One."])
    job.run()
    job.manifest = job.manifest.rename(tmp_path / "moved.parquet")
    assert made_by(job) == []
    job.manifest = tmp_path / "other.parquet"
    job.write(["Another."])
    assert "would be left out" in job.run(code=2)
    assert made_by(job, "--redo-changed") == ["Another."]


def test_workers_are_told_what_the_rows_of_no_stated_language_are_in(job, monkeypatch):
    told = []

    def refuse(assignment, **options):
        told.append(assignment.guesses)
        raise Refusal("Seen enough.")

    monkeypatch.setattr("pipeline.run.driving.speak.Fleet", refuse)
    texts = ["Das ist nicht gut.", "Es ist zu kalt.", "It is the end.", "It was the start."]
    job.write(texts, language=[None, "auto", None, "English"])
    job.run("--check", "asr", code=2)
    assert told == [Guesses(english=1, other=2)]


def test_a_run_validates_once_and_a_resumed_one_still_refuses_a_bad_clip_by_row(job, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(resolve, "validate", lambda *a, **k: calls.append(k["clips"]) or validate(*a, **k))
    (bad := tmp_path / "bad.wav").write_text("not audio")
    good = str(MANIFESTS / "martha.ogg")
    for rows in (1, 2):
        job.write(rows, ref_audio=[good] * rows)
        job.run()
    assert calls == [True, False]
    for clip in (bad, tmp_path / "gone.wav"):
        job.write(3, ref_audio=[good, good, str(clip)])
        refusal = job.run(code=2)
        assert "row 3" in refusal and clip.name in refusal


def test_a_run_takes_the_revision_that_it_is_given_and_keeps_it(job, monkeypatch, tmp_path):
    old, new, name = "a" * 40, "b" * 40, "someone/tuned"
    cache = tmp_path / "hub/models--someone--tuned"
    for revision in (old, new):
        shutil.copytree(job.models / "custom_voice", cache / "snapshots" / revision)
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text(new)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("pipeline.run.driving.speak.download", lambda model: tmp_path)
    job.models = name
    job.write(1)
    job.run("--revision", old)
    job.write(2)
    job.run()
    assert [row["revision"] for row in job.results()] == [old, old]
    assert f"revision {old}, and now {new}" in job.run("--revision", new, code=2)
    job.run("--revision", new, "--redo-changed")
    assert [row["revision"] for row in job.results()] == [new, new]


def test_the_results_give_the_precision_and_a_manifests_column_keeps_that_name(job, no_ray):
    job.write(["One."])
    job.run()
    assert job.results()[0]["precision"] == "fp32"
    job.write(["One."], precision=[0.9])
    for _ in range(2):
        job.run()
        [row] = job.results()
        assert (row["precision"], row["run_precision"], job.begun()) == (0.9, "fp32", ["One."])
        (job.out / "rows.parquet").write_bytes(b"damaged")
