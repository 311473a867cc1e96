"""Speakers, the source's splits, conditions, order and texts."""

import csv

import pytest

from pipeline.manifest import Metadata
from pipeline.store import RunFolder
from scripts.stitched_run import stitch_run
from tests.pipeline.export.test_export import counts, items, texts
from tests.pipeline.run.helpers import quire


@pytest.fixture
def listed(tmp_path):
    def listed(run, *flags):
        quire("export", run, "-o", tmp_path / "set", "--format", "nemo", *flags)
        return items(tmp_path / "set")

    return listed


def ids(found):
    return {split: [int(item["id"][3:]) for item in each] for split, each in found.items()}


def test_names_that_share_a_voice_share_a_split(make_run, listed):
    rows = [{"text": f"T {n}.", "speaker": f"s{n % 12}", "voice": f"v{n % 4}/{n}"} for n in range(24)]
    run = make_run(rows)[0]
    for seed in range(3):
        found = listed(run, "--test", 0.4, "--split-speakers", "--seed", seed)
        train, test = ({item["voice"][:2] for item in found[split]} for split in ("train", "test"))
        assert train and test and not train & test and len(found["train"]) + len(found["test"]) == 24


def test_a_name_that_was_cast_as_two_voices_is_two_speakers(make_run, listed, tmp_path):
    rows = [{"text": f"T {n}.", "speaker": "ann", "voice": voice} for n, voice in enumerate("aba")]
    assert {item["speaker_name"] for item in listed(make_run(rows)[0])["train"]} == {"ann"}
    take = {"take": tmp_path / "run-takes/0.wav"}
    stitch_run(tmp_path / "cast", [row | take for row in rows], Metadata(extra={"cast": {}}))
    found = [
        (i["speaker"], i["speaker_name"], i["input_speaker"]) for i in listed(tmp_path / "cast")["train"]
    ]
    assert found == [(0, "a", "ann"), (1, "b", "ann"), (0, "a", "ann")]


def test_the_sources_splits_are_kept(make_run, listed, tmp_path):
    rows = texts(20, split="train") + [{"text": t, "split": "test.clean"} for t in ("Held.", "text 0")]
    run = make_run(rows)[0]
    kept = {"train": list(range(1, 20)), "test": [20, 21]}
    assert ids(listed(run)) == kept == ids(listed(run, "--test", 0.5))
    assert counts(tmp_path / "set")["filtered"] == {"its text is in another split": 1}
    found = ids(listed(run, "--validation", 0.5))
    assert found["test"] == [20, 21] and sorted(found["train"] + found["validation"]) == kept["train"]
    assert ids(listed(run, "--resplit")) == {"train": list(range(22))}


def test_where_sees_every_column(make_run, listed, tmp_path):
    own = [{"level": "9", "My Topic": "it's", "wer": 7}, {"level": "10"}, {"level": None, "seconds": 1}]
    run = make_run([row | more for row, more in zip(texts(3), own, strict=True)])[0]
    with (folder := RunFolder.open(run)).writing() as writer:
        rows = zip(folder.read_results().to_pylist(), (0.1, 0.2, None), strict=True)
        writer.append([row | {"wer": wer} for row, wer in rows])
    for condition, kept in {
        "level > 9.5": [1],
        "\"My Topic\" = 'it''s' AND wer = 7": [0],
        "run_wer <= 0.1 or level is null -- a note": [0, 2],
        "speaking_rate between 1.9 and 2": [2],
        "text like '%1.'": [1],
    }.items():
        assert ids(listed(run, "--where", condition)) == {"train": kept}, condition
    for condition, message in {
        "levle > 1": "Did you mean 'level'",
        "level >": "Write SQL",
        "level > 99": "3 filtered: does not meet --where",
    }.items():
        assert message in quire("export", run, "-o", tmp_path / "other", "--where", condition, code=2)


def test_a_shuffle_follows_its_seed(make_run, listed):
    run = make_run(texts(12))[0]
    first, other, again = (ids(listed(run, "--shuffle", "--seed", n))["train"] for n in (1, 2, 1))
    assert other != first == again != sorted(first) == list(range(12))


def test_the_text_is_the_users_choice(make_run, listed):
    run = make_run([{"text": "2", "spoken": "two"}])[0]
    for flags, wanted in {
        (): ("2", "two", None),
        ("--text", "written"): ("2", "2", None),
        ("--text", "spoken"): ("two", "two", "2"),
    }.items():
        [item] = listed(run, *flags)["train"]
        assert (item["text"], item["normalized_text"], item.get("written")) == wanted


def test_ljspeech_reads_alike_with_and_without_quoting(make_run, tmp_path):
    said = ['"Never closed.', '"Closed," he said.', "Plain."]
    run = make_run([{"text": text, "voice": text[:2]} for text in said])[0]
    quire("export", run, "-o", tmp_path / "set", "--format", "ljspeech")
    for name, second in (("metadata", said), ("speakers", ['"N', '"C', "Pl"])):
        lines = (tmp_path / f"set/{name}.csv").read_text().splitlines()
        found = list(csv.reader(lines, delimiter="|"))
        assert found == [line.split("|") for line in lines]
        assert [(b.strip(), c.strip()) for _, b, c in found] == list(zip(second, said, strict=True))


def test_datasets_loads_a_webdataset_whose_first_cells_are_empty(make_run, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    late = {"note": "x", "level": 2, "flag": True, "grid": [[1.5]], "parts": [{"a": 1}], "size": {"b": ["c"]}}
    quire(
        "export", make_run(texts(6) + texts(1, **late))[0], "-o", tmp_path / "set", "--format", "webdataset"
    )
    place = {"path": str(tmp_path / "set"), "cache_dir": str(tmp_path / "cache")}
    features = datasets.load_dataset_builder(**place).info.features
    assert isinstance(features["wav"], datasets.Audio)
    features["wav"] = datasets.Value("binary")  # Audio would need torchcodec.
    loaded = datasets.load_dataset(**place, features=features)["train"]
    assert loaded["json"][6].items() >= late.items() and loaded["json"][0]["note"] is None


def test_lhotse_makes_a_batch_for_speech_synthesis(exported):
    import lhotse
    from lhotse.dataset import AudioSamples, SpeechSynthesisDataset

    cuts = lhotse.CutSet.from_shar(in_dir=exported("lhotse")[0] / "train").to_eager()
    batch = SpeechSynthesisDataset(feature_input_strategy=AudioSamples(), return_spk_ids=True)[cuts]
    assert (batch["text"][0], batch["speakers"], len(batch["audio"])) == ("Said otherwise.", ["ann"] * 5, 5)
