"""Retakes, the pilot, and check, redo and accept, on one Piper run through Ray."""

import dataclasses
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from click.testing import CliRunner

from engine import Speech
from engine.loading import load
from pipeline import cluster
from pipeline.checks.run_language import guesses_of
from pipeline.cli import main
from pipeline.store import RunFolder

TEXTS = {
    "good": "The boats came home before dark.",
    "other": "She opened the garden window.",
    "flaky": "This one needs a second try.",
    "hopeless": "This one never comes out right.",
    "short": "Good morning to you.",
}


def faulty_piper():
    """Local, so that the worker gets it by value. It ends some takes on so many seconds of silence."""
    gaps = {TEXTS["flaky"]: [5, 0], TEXTS["hopeless"]: [6, 4, 5]}

    def load_engine(model, **options):
        engine, texts = load(model, **options), {}
        add, step = engine.add, engine.step

        def spoil(event):
            if isinstance(event, Speech) and gaps.get(texts[event.id]):
                gap = gaps[texts[event.id]].pop(0) * event.sample_rate
                return dataclasses.replace(event, pcm=np.pad(event.pcm, (0, gap)))
            return event

        engine.add = lambda request: (texts.update({request.id: request.text}), add(request))
        engine.step = lambda: [spoil(event) for event in step()]
        return engine

    return {"load_engine": load_engine}


def quire(*arguments, code=0, obj=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), obj=obj, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def results(folder):
    return {row["id"]: row for row in pq.read_table(folder / "results.parquet").to_pylist()}


def statuses(folder):
    return {id: row["error_kind"] or row["status"] for id, row in results(folder).items()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A pilot of one row, and then the rest."""
    home = tmp_path_factory.mktemp("commands")
    pq.write_table(pa.table({"id": list(TEXTS), "text": list(TEXTS.values())}), home / "rows.parquet")
    command = ["run", home / "rows.parquet", "--out", home / "run", "--model", "en_US-ljspeech-medium"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")
        with cluster.connect(None, cpus=1, gpus=0):
            pilot = quire(*command, "--limit", 1), results(home / "run")
            quire(*command, code=1, obj=faulty_piper())
            yield home / "run", pilot


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "moved")


def test_a_pilot_speaks_a_typical_row_and_forecasts_the_others(made):
    output, rows = made[1]
    assert Counter(row["status"] for row in rows.values()) == {"ok": 1, "pending": 4}
    scale = sum(map(len, TEXTS.values())) / len(TEXTS["other"]) - 1
    size = (made[0] / rows["other"]["audio_path"]).stat().st_size
    assert f"other 4 row(s): 0:00:{rows['other']['duration_s'] * scale:02.0f} of audio" in output
    assert f"{size * scale / 1e6:.1f} MB on disk" in output
    assert results(made[0])["other"] == rows["other"]


def test_a_rejected_take_is_made_again_and_the_best_is_kept_apart(folder):
    rows = results(folder)
    assert (rows["flaky"]["status"], rows["flaky"]["attempts"]) == ("ok", 2)
    hopeless = rows["hopeless"]
    assert (hopeless["error_kind"], hopeless["attempts"], hopeless["audio_path"]) == ("long_gap", 3, None)
    assert hopeless["rejected_path"].startswith("rejected/")
    assert hopeless["rejected_path"].endswith("-2.wav")
    attempts = pq.read_table(folder / "ledger", filters=[("id", "=", "hopeless")]).to_pylist()
    assert len({attempt["seed"] for attempt in attempts}) == 3
    assert all(attempt["check_score"] > 1 for attempt in attempts)


def test_a_person_accepts_a_take_and_no_check_overrules_that(folder):
    best = (folder / results(folder)["hopeless"]["rejected_path"]).read_bytes()
    assert "No row has the id 'nobody'" in quire("accept", folder, "hopeless", "nobody", code=2)
    assert "no take from attempt 9" in quire("accept", folder, "hopeless", "--attempt", 9, code=2)
    assert statuses(folder)["hopeless"] == "long_gap"
    quire("accept", folder, "hopeless")
    assert "1 take(s) that were accepted by id" in quire("check", folder, "--check", "signal")
    assert set(statuses(folder).values()) == {"ok"}
    assert (folder / results(folder)["hopeless"]["audio_path"]).read_bytes() == best


def test_an_accepted_take_is_judged_once_it_has_changed(folder):
    quire("accept", folder, "hopeless")
    file = folder / results(folder)["hopeless"]["audio_path"]
    data = file.read_bytes()
    file.write_bytes(data[:44].ljust(len(data), b"\0"))
    quire("check", folder, "--check", "signal", code=1)
    assert statuses(folder)["hopeless"] == "silence"


def test_a_take_that_was_accepted_with_no_receipt_still_stands(folder):
    quire("accept", folder, "hopeless")
    shutil.rmtree(folder / "receipts")
    assert "1 take(s) that were accepted by id" in quire("check", folder, "--check", "signal")


def test_a_file_with_no_sound_cannot_be_accepted(folder):
    file = folder / results(folder)["hopeless"]["rejected_path"]
    soundfile.write(file, np.zeros(0), 22_050)
    assert f"{file} is empty" in quire("accept", folder, "hopeless", code=2)
    file.write_bytes(b"not audio")
    assert f"{file} is not a sound file" in quire("accept", folder, "hopeless", code=2)
    assert statuses(folder)["hopeless"] == "long_gap"


def test_an_english_voices_rows_are_all_heard_as_english(made, tmp_path):
    pytest.importorskip("transformers")
    (tmp_path / "rows.csv").write_text("text\nUm la di da.\n")
    flags = "--model", "en_US-ljspeech-medium", "--check", "asr", "--max-attempts", 1
    CliRunner().invoke(
        main, list(map(str, ["run", tmp_path / "rows.csv", "--out", tmp_path / "run", *flags]))
    )
    assert [row["asr_model"] for row in results(tmp_path / "run").values()] == ["facebook/wav2vec2-base-960h"]
    assert guesses_of(RunFolder.open(tmp_path / "run"))[1].language_of("Um la di da.", None) == "en"


def test_redo_makes_one_row_again_and_the_old_take_can_come_back(folder):
    before = results(folder)
    old = before["short"]["audio_path"]
    assert "No row has the id" in quire("redo", folder, "nobody", code=2)
    assert f"the old take is {old}" in quire("redo", folder, "short")
    after = results(folder)
    assert [id for id in TEXTS if after[id] != before[id]] == ["short"]
    assert (after["short"]["status"], after["short"]["attempts"]) == ("ok", 2)
    assert (folder / after["short"]["audio_path"]).read_bytes() != (folder / old).read_bytes()
    quire("accept", folder, "short", "--attempt", 1)
    assert [results(folder)["short"][name] for name in ("audio_path", "seed")] == [
        old,
        before["short"]["seed"],
    ]


def test_redo_asks_for_a_manifest_that_has_moved(folder, tmp_path):
    with RunFolder.open(folder).writing() as writer:
        writer.write_info(manifest=str(tmp_path / "gone.parquet"))
    assert "--manifest" in quire("redo", folder, "short", code=2)
    assert statuses(folder)["short"] == "ok"


def test_check_judges_the_files_as_they_are_now(folder):
    files = {id: folder / row["audio_path"] for id, row in results(folder).items() if row["audio_path"]}
    whole = files["short"].read_bytes()
    files["good"].unlink()
    files["other"].write_bytes(b"not audio")
    soundfile.write(files["short"], np.full(22_050, np.nan), 22_050, subtype="FLOAT")
    pcm, rate = soundfile.read(files["flaky"])
    soundfile.write(files["flaky"], np.repeat(pcm, 2)[:, None] * [1, 1], 2 * rate, subtype="PCM_24")
    assert "1 passed, 3 rejected" in quire("check", folder, "--check", "signal", code=1)
    expected = {"good": "missing_file", "other": "unreadable", "flaky": "ok", "hopeless": "long_gap"}
    assert statuses(folder) == expected | {"short": "not_finite"}
    assert results(folder)["flaky"]["sample_rate"] == 2 * rate
    assert not files["short"].exists()

    files["short"].write_bytes(whole)
    quire("check", folder, "--check", "signal", code=1)
    assert statuses(folder) == expected | {"short": "ok"}
    assert (folder / results(folder)["short"]["audio_path"]).read_bytes() == whole


@pytest.mark.parametrize("level", ["signal", "asr"])
def test_check_leaves_a_cut_file_for_run_to_repair(folder, level):
    before = results(folder)
    cut, edited = (folder / before[id]["audio_path"] for id in ("good", "other"))
    whole = cut.read_bytes()
    cut.write_bytes(whole[: len(whole) // 2])
    pcm, rate = soundfile.read(edited)
    soundfile.write(edited, np.pad(pcm, (rate // 2, 0)), rate)
    assert "good: cut_file" in quire("check", folder, "--check", level, "--check-fraction", 0, code=1)
    assert (statuses(folder)["good"], statuses(folder)["other"]) == ("pending", "ok")
    if level == "signal":
        quire("run", RunFolder.open(folder).info["manifest"], "--out", folder, code=1)
        assert cut.read_bytes() == whole
        assert soundfile.info(edited).frames == len(pcm) + rate // 2


def test_check_and_the_report_know_the_language_of_a_voice_that_has_only_one(folder):
    run = RunFolder.open(folder)
    [recorded] = run.info["models"]
    assert guesses_of(run)[1].certain == "en"
    del recorded["languages"]  # As earlier releases wrote it.
    for name, language in [
        ("de_DE-thorsten-low", "de"),
        ("/gone/fr_FR-siwis-low.onnx", "fr"),
        ("k2-fsa/OmniVoice", None),
    ]:
        recorded["name"] = name
        assert guesses_of(run)[1].certain == language


def test_check_hears_another_rows_audio_which_the_signal_does_not_show(folder):
    pytest.importorskip("transformers")
    before = results(folder)
    shutil.copy(folder / before["other"]["audio_path"], folder / before["good"]["audio_path"])
    assert "transcribed 4: 3 passed, 1 rejected" in quire("check", folder, code=1)
    quire("check", folder, "--check", "signal", code=1)
    rows = results(folder)
    assert (rows["good"]["error_kind"], rows["good"]["audio_path"]) == ("mismatch", None)
    assert rows["good"]["transcript"] == rows["other"]["transcript"] == "she opened the garden window"
    assert (folder / rows["good"]["rejected_path"]).exists()
