"""Filters, splits, counts, resuming and refusals."""

import json
import os
import random
import shutil
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
import soundfile

from pipeline.export.build import export
from pipeline.export.settings import ExportSettings, FormatName
from pipeline.files import locate
from pipeline.store import RunFolder
from tests.pipeline.run.helpers import quire

SPLITS = ("--validation", 0.2, "--test", 0.2)


def texts(count, **columns):
    return [{"text": f"Text {number}.", **columns} for number in range(count)]


def contents(folder):
    root = locate(folder)
    files = [info.path[len(root.path) + 1 :] for info in root.list(recursive=True) if info.is_file]
    return {name: (root / name).read_bytes() for name in files}


def items(folder):
    return {
        file.stem: list(map(json.loads, file.read_text().splitlines())) for file in folder.glob("*.jsonl")
    }


def counts(folder):
    return json.loads((folder / "export.json").read_text())["counts"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "set"


def test_every_row_is_counted_once_and_the_card_says_so(make_run, out):
    run, _ = make_run(
        [
            {"text": "Kept.", "voice": "<b>|ann", "language": "de"},
            {"text": " KEPT!"},
            {"text": "Short.", "seconds": 0.01},
            {"text": "Long.", "seconds": 2},
            {"text": "Failed.", "error": "no"},
            {"text": "Skipped.", "skip": "licence"},
            {"text": "Pending.", "take": None},
        ]
    )
    with RunFolder.open(run).writing() as writer:
        writer.write_info(models=[{"name": "/disk/Omni", "licence": "CC-BY-NC", "random_weights": True}])
    quire("export", run, run, "-o", out, "--min-seconds", 0.05, "--max-seconds", 1, "--drop-duplicates")
    reasons = {"duplicate text": 1, "the same row is in an earlier run": 2}
    reasons |= dict.fromkeys(("too short", "too long", "not spoken yet"), 2)
    assert counts(out) == {"rows": 14, "exported": 1, "filtered": reasons, "failed": 2, "skipped": 2}
    card = (out / "README.md").read_text()
    for phrase in (
        "synthetic",
        "noise, not speech",
        "| Omni | unknown | CC-BY-NC |",
        r"| \<b\>\|ann | 1 |",
        "| de | 1 |",
    ):
        assert phrase in card
    assert "/disk" not in card


def test_score_filters_keep_what_is_at_the_limit(make_run, out):
    run, _ = make_run(texts(4))
    folder = RunFolder.open(run)
    scores = [(0.1, 0.1), (0.2, 0.0), (0.0, 0.3), (0.0, None)]
    with folder.writing() as writer:
        rows = zip(folder.read_results().to_pylist(), scores, strict=True)
        writer.append([row | {"check_score": score, "error_rate": rate} for row, (score, rate) in rows])
    quire("export", run, "-o", out, "--format", "nemo", "--max-score", 0.1, "--max-error-rate", 0.1)
    assert [item["id"] for item in items(out)["train"]] == ["run0"]
    assert counts(out)["filtered"] == {
        "check_score too high": 1,
        "error_rate too high": 1,
        "no error_rate": 1,
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("speakers", [(), ("--split-speakers",)])
def test_splits_share_no_text_and_on_request_no_speaker(make_run, out, seed, speakers):
    chance = random.Random(seed)
    rows = [
        {
            "text": chance.choice([str.upper, str.lower])(
                f"Text {chance.randrange(150)}{chance.choice('.!')}"
            ),
            "spoken": chance.choice([None] * 9 + [f"text {chance.randrange(150)}"]),
            "voice": f"speaker{chance.randrange(10)}/{chance.choice(['calm', 'loud'])}",
        }
        for _ in range(200)
    ]
    quire("export", make_run(rows)[0], "-o", out, "--format", "nemo", "--seed", seed, *SPLITS, *speakers)
    found = items(out)
    assert len(found["train"]) > len(found["test"]) > 10 < len(found["validation"])
    assert sum(map(len, found.values())) + sum(counts(out)["filtered"].values()) == 200
    for pair in combinations(found.values(), 2):
        said = [{i[name].lower().strip(".!") for i in split for name in ("text", "spoken")} for split in pair]
        voices = [{item["voice"].partition("/")[0] for item in split} for split in pair]
        assert not said[0] & said[1] and bool(voices[0] & voices[1]) != bool(speakers)


def test_runs_of_different_rates_and_columns_make_one_set_without_aliasing(make_run, out, tmp_path):
    soundfile.write(tmp_path / "high.wav", 0.5 * np.sin(np.arange(24_000) * 2 * np.pi * 10 / 24), 24_000)
    first, _ = make_run([{"text": "High.", "take": tmp_path / "high.wav", "topic": "x"}], "first")
    second, _ = make_run([{"text": "Low.", "rate": 22_050, "seconds": 1, "level": 3}], "second")
    quire("export", first, second, "-o", out, "--format", "nemo", "--sample-rate", 16_000)
    high, low = found = items(out)["train"]
    assert (high["topic"], high["level"], low["level"]) == ("x", None, 3)
    (high, _), (low, rate) = (soundfile.read(out / item["audio_filepath"]) for item in found)
    assert (len(high), len(low), rate) == (16_000, 16_000, 16_000)
    assert np.abs(high[500:-500]).max() < 1e-3 and np.abs(np.fft.rfft(low)).argmax() == 300


@pytest.mark.parametrize("format", get_args(FormatName))
def test_a_resumed_or_changed_export_has_the_bytes_of_a_fresh_one(make_run, out, tmp_path, format):
    run, _ = make_run(texts(20, rate=22_050))
    flags = ("--format", format, "--sample-rate", 24_000, "--shard-size", 4)
    quire("export", run, "-o", tmp_path / "fresh", *flags, "--jobs", 1)
    fresh = contents(tmp_path / "fresh")

    quire("export", run, "-o", out, *flags, "--shard-size", 2, *SPLITS)
    (out / "notes.txt").write_text("mine")
    quire("export", run, "-o", out, *flags)
    assert contents(out) == fresh | {"notes.txt": b"mine"}

    os.truncate(out / next(name for name in fresh if name.endswith((".wav", ".tar", ".parquet"))), 10)
    assert "Wrote 1 of 5" in quire("export", run, "-o", out, *flags)
    assert contents(out) == fresh | {"notes.txt": b"mine"}


@pytest.mark.parametrize("format", ["hf", "lhotse", "nemo"])
def test_s3_gets_the_same_bytes(make_run, out, s3, format):
    run, _ = make_run(texts(3))
    for target in (out, f"{s3.url}/set"):
        quire("export", run, "-o", target, "--format", format, "--shard-size", 2)
    assert contents(f"{s3.url}/set") == contents(out)
    assert "Wrote 0 of 2" in quire(
        "export", run, "-o", f"{s3.url}/set", "--format", format, "--shard-size", 2
    )


def test_qwen_gets_a_list_and_a_reference_for_each_speaker(make_run, out):
    quire("export", make_run(texts(2, voice="a.b") + texts(2, voice="a b"))[0], "-o", out, "--format", "qwen")
    assert len(items(out)) == 2
    for listed in items(out).values():
        [reference] = {item["ref_audio"] for item in listed}
        assert reference in [item["audio"] for item in listed]


def test_refusals_name_their_cause_and_harm_nothing(make_run, out):
    run, _ = make_run(texts(2))
    before = contents(run)
    assert "holds other files" in quire("export", run, "-o", run, code=2) and contents(run) == before
    assert "2 filtered: too short" in quire("export", run, "-o", out, "--min-seconds", 5, code=2)
    assert "need as many speakers" in quire("export", run, "-o", out, *SPLITS, "--split-speakers", code=2)
    assert "from 0 to 1" in quire("export", run, "-o", out, "--test", 10, code=2)
    quire("export", run, "-o", out)
    assert "holds an export as hf" in quire("export", run, "-o", out, "--format", "nemo", code=2)
    os.truncate(min(run.glob("audio/*/*.wav")), 500)
    assert "'run0'" in quire("export", run, "-o", out, "--audio-format", "flac", code=2)
    assert not (out / "export.json").exists()


def test_texts_with_other_numbers_are_no_duplicates(make_run, out):
    numbers = ["2.5", "25", "2/5", "2 5", "-25", "25%"]
    run, _ = make_run([{"text": f"Take {number} now."} for number in numbers] + [{"text": "take 25, now"}])
    quire("export", run, "-o", out, "--drop-duplicates")
    assert (counts(out)["exported"], counts(out)["filtered"]) == (6, {"duplicate text": 1})


def test_voices_made_from_different_instructions_are_different_speakers(make_run, out):
    rows = texts(2, instruct="male") + texts(1, instruct="female") + texts(1, instruct="male", voice="ryan")
    quire("export", make_run(rows)[0], "-o", out, "--format", "qwen")
    assert sorted(map(len, items(out).values())) == [1, 1, 2]


def test_an_edited_card_stays(make_run, out):
    run, _ = make_run(texts(2))
    quire("export", run, "-o", out)
    (out / "README.md").write_text("Mine.")
    quire("export", run, "-o", out, "--sample-rate", 8000)
    assert (out / "README.md").read_text() == "Mine." and "8,000 Hz" in (out / "README.new.md").read_text()


def silence(file):
    """As an editor might: the same size and, here, the same date."""
    (pcm, rate), before = soundfile.read(file, dtype="int16"), file.stat()
    pcm[100:900] = 0
    soundfile.write(file, pcm, rate)
    return lambda: os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("format", ["hf", "ljspeech"])
def test_a_take_is_known_by_its_contents(make_run, out, tmp_path, format):
    run, _ = make_run(texts(4))
    flags = ("--format", format, "--shard-size", 2)
    quire("export", run, "-o", out, *flags)
    silence(min(run.glob("audio/*/*.wav")))()
    assert "Wrote 1 of 2" in quire("export", run, "-o", out, *flags)
    quire("export", run, "-o", tmp_path / "fresh", *flags)
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_set_of_the_first_release_resumes_and_follows_its_takes(make_run, out):
    run, _ = make_run(texts(4))
    flags = ("-o", out, "--format", "nemo", "--shard-size", 2)
    quire("export", run, *flags)
    shutil.rmtree(out / ".quire")
    for file in out.glob(".export/train-*.json"):
        receipt = json.loads(file.read_text())
        file.write_text(json.dumps({name: receipt[name] for name in ("digest", "split", "files", "items")}))
    assert "Wrote 0 of 2" in quire("export", run, *flags) and not list(out.glob(".quire/*.old-*"))
    silence(min(run.glob("audio/*/*.wav")))
    assert "Wrote 1 of 2" in quire("export", run, *flags)


@pytest.mark.parametrize(
    ("pattern", "edit"),
    [
        ("wavs/*", silence),
        ("wavs/*", lambda file: soundfile.write(file, np.ones(9), 8000)),
        ("metadata.csv", lambda file: file.write_text("Mine.")),
    ],
)
def test_an_edited_file_of_the_set_is_not_replaced(make_run, out, pattern, edit):
    command = ("export", make_run(texts(2))[0], "-o", out, "--format", "ljspeech")
    quire(*command)
    edit(file := min(out.glob(pattern)))
    before = contents(out)
    assert str(file) in quire(*command, "--sample-rate", 8000, code=2) and contents(out) == before
    file.unlink()
    quire(*command)
    assert file.exists()


def test_a_second_export_into_the_folder_is_refused(make_run, out):
    run, refusals = make_run(texts(4))[0], []

    def second(*_):
        refusals.append(quire("export", run, "-o", out, "--format", "nemo", "--sample-rate", 8000, code=2))

    export([run], ExportSettings(out=str(out), format="nemo", shard_size=2), progress=second)
    assert len(refusals) == 2 and "Another export is writing" in refusals[0]
    assert {soundfile.info(file).samplerate for file in out.glob("audio/*/*")} == {24_000}
