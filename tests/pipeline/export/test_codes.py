"""Codes reach each format in its own way."""

import json

import numpy as np
import pytest

from pipeline.store import RunFolder
from pipeline.store.codes import code_columns
from pipeline.store.entry import from_table
from tests.pipeline.export.test_export import items, texts
from tests.pipeline.run.helpers import quire

QWEN = "qwen3-tts-tokenizer-12hz"
CODES = [np.arange(48).reshape(3, 16).tolist(), None, np.arange(2000, 2016).reshape(2, 8).tolist()]


@pytest.fixture
def coded(make_run, tmp_path):
    def export(format, *flags, **columns):
        folder = RunFolder.open(make_run(texts(3, **columns))[0])
        entries = from_table(folder.ledger().latest(folder.read_results()["row_hash"].to_numpy()))
        with folder.writing() as writer:
            for number, codec in ((0, QWEN), (2, "other")):
                writer.append(
                    [entries[number]._replace(**code_columns([np.array(CODES[number])], codec, 12.5))]
                )
        quire("export", folder.root.path, "-o", tmp_path / "set", "--format", format, *flags)
        return tmp_path / "set"

    return export


@pytest.fixture
def load(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load(folder, audio):
        place = {"path": str(folder), "cache_dir": str(tmp_path / "cache")}
        features = datasets.load_dataset_builder(**place).info.features
        if audio == "wav":
            features[audio] = datasets.Value("binary")
        return datasets.load_dataset(**place, features=features)["train"].remove_columns(audio)

    return load


def test_datasets_reads_them_from_parquet(coded, load, caplog):
    rows = load(coded("hf"), "audio")
    assert list(rows["codes"]) == CODES and list(rows["codec"]) == [QWEN, None, "other"]
    assert "1 take(s) have no codes" in caplog.text


def test_a_webdataset_has_an_array_for_each_item(coded, load):
    rows = load(coded("webdataset"), "wav")
    assert [codes or None for codes in rows["codes.npy"]] == CODES and "codes" not in rows[0]["json"]


def test_lhotse_loads_them_as_an_array(coded):
    import lhotse

    cuts = lhotse.CutSet.from_shar(in_dir=coded("lhotse") / "train")
    assert [cut.load_codes().tolist() if cut.has_custom("codes") else None for cut in cuts] == CODES


def test_a_conversations_turns_have_them(coded, load):
    [row] = load(coded("hf", "--conversations", "mono", conversation="c", speaker="ann"), "audio")
    assert [turn["codes"] for turn in row["turns"]] == CODES and row["codes"] is None


def test_qwens_trainer_gets_only_its_own_codecs(coded):
    rows = list(map(json.loads, (coded("qwen") / "train.jsonl").read_text().splitlines()))
    assert [row.get("audio_codes") for row in rows] == [CODES[0], None, None]


def test_a_users_column_of_that_name_is_left_alone(coded):
    rows = items(coded("nemo", "--where", "run_codes IS NOT NULL", codes="A1"))["train"]
    assert [(row["codes"], row["run_codes"]) for row in rows] == [("A1", CODES[0]), ("A1", CODES[2])]
