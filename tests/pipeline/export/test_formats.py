"""Each format, read as its trainer reads it."""

import csv
import io
import json

import numpy as np
import pytest
import soundfile

from tests.pipeline.export.conftest import AWKWARD, RATE


def assert_whole(found, samples):
    """`found` has each item's id, text, and samples or file."""
    assert [(id, text) for id, text, _ in found] == list(AWKWARD.items())
    for id, _, audio in found:
        if not isinstance(audio, np.ndarray):
            audio, rate = soundfile.read(
                io.BytesIO(audio) if isinstance(audio, bytes) else audio, dtype="int16"
            )
            assert rate == RATE
        np.testing.assert_array_equal(audio, samples[id])


def lines(file):
    return [json.loads(line) for line in file.read_text("ascii").splitlines()]


@pytest.mark.parametrize("audio_format", ["wav", "flac"])
def test_hugging_face(exported, audio_format, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    folder, samples = exported("hf", audio_format=audio_format)
    loaded = datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "cache"))["train"]
    assert loaded.features["audio"] == datasets.Audio(sampling_rate=RATE)
    # Its own decoder is torchcodec, which is tied to one release of torch.
    rows = list(loaded.cast_column("audio", datasets.Audio(decode=False)))
    assert_whole([(row["id"], row["text"], row["audio"]["bytes"]) for row in rows], samples)
    assert [row["spoken"] for row in rows[:2]] == ["Said otherwise.", rows[1]["text"]]
    assert (rows[0]["input_duration"], str(rows[0]["day"]), rows[0]["size"]["width"]) == (9, "2020-01-02", 1)


@pytest.mark.parametrize("audio_format", ["wav", "flac"])
def test_lhotse(exported, audio_format):
    import lhotse

    folder, samples = exported("lhotse", audio_format=audio_format)
    found = []
    for cut in lhotse.CutSet.from_shar(in_dir=folder / "train"):
        lhotse.validate(cut, read_data=True)
        [said] = cut.supervisions
        assert (said.speaker, said.language, said.custom["size"][0]["width"]) == ("ann", "en", 1)
        found.append((said.custom["id"], said.text, (cut.load_audio()[0] * 32768).astype(np.int16)))
    assert_whole(found, samples)


def test_webdataset(exported):
    import webdataset

    folder, samples = exported("webdataset")
    shards = sorted(map(str, folder.glob("data/train-*.tar")))
    items = list(webdataset.WebDataset(shards, shardshuffle=False).decode(only=["txt", "json"]))
    assert len(shards) == 3
    assert_whole([(item["json"]["id"], item["txt"], item["wav"]) for item in items], samples)


def test_nemo(exported):
    """Its `manifest.py` needs `audio_filepath` and `duration`, and acts on `offset`."""
    folder, samples = exported("nemo")
    items = lines(folder / "train.jsonl")
    assert_whole([(item["id"], item["text"], folder / item["audio_filepath"]) for item in items], samples)
    assert [item["duration"] for item in items] == [len(pcm) / RATE for pcm in samples.values()]
    assert (items[0]["normalized_text"], items[0]["lang"], items[0]["day"]) == (
        "Said otherwise.",
        "en",
        "2020-01-02",
    )


def test_ljspeech(exported):
    """Read as torchaudio's `LJSPEECH` reads it."""
    folder, samples = exported("ljspeech")
    with open(folder / "metadata.csv", newline="", encoding="utf-8") as file:
        listed = list(csv.reader(file, delimiter="|", quoting=csv.QUOTE_NONE))
    assert [text for _, text, _ in listed[1:3]] == [
        'She said "a b", and left.',
        "First line second line third fourth tab",
    ]
    assert listed[0][2] == "Said otherwise."
    exact = zip(lines(folder / "train.jsonl"), listed, strict=True)
    assert_whole(
        [(item["id"], item["text"], folder / f"wavs/{name}.wav") for item, (name, _, _) in exact], samples
    )


def test_qwen(exported, tmp_path):
    """Its `dataset.py` reads `audio`, `text` and `ref_audio`, and cannot pad references."""
    folder, samples = exported("qwen", path_prefix=str(tmp_path / "moved"))
    items = lines(folder / "train.jsonl")
    assert_whole([(item["id"], item["written"], item["audio"]) for item in items], samples)
    assert items[0]["text"] == "Said otherwise."
    [reference] = {item["ref_audio"] for item in items}
    assert soundfile.info(reference).samplerate == 24_000
