"""Sources that training sets are made from: folders of splits, chats, and texts with sound tags."""

import json

import pyarrow as pa
import pytest

from pipeline.errors import Refusal
from pipeline.manifest import open_manifest
from pipeline.manifest.sounds import performed


def read(source, *names):
    manifest = open_manifest(source)
    rows = pa.Table.from_batches(manifest.batches(2), manifest.schema).to_pylist()
    assert len(rows) == manifest.count_rows()
    return [tuple(row.get(name) for name in names) for row in rows]


def test_a_folders_splits_are_kept(tmp_path):
    import datasets

    parts = {
        name: datasets.Dataset.from_dict({"text": [f"{name} {n}" for n in "123"]})
        for name in ("dev", "train")
    }
    datasets.DatasetDict(parts).save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"text": "cached"})
    for name, part in parts.items():
        part.to_parquet(tmp_path / f"hub/data/{name}-00000-of-00001.parquet")
    wanted = [
        (f"{name} {n}", split) for name, split in (("dev", "validation"), ("train",) * 2) for n in "123"
    ]
    assert read(tmp_path / "saved", "text", "split") == wanted == read(tmp_path / "hub", "text", "split")
    assert read(tmp_path / "saved/dev", "split") == [(None,)] * 3 == read(tmp_path / "hub/data/dev*", "split")
    (file := next(tmp_path.glob("saved/dev/data-*"))).write_bytes(file.read_bytes()[:-30])
    with pytest.raises(Refusal, match=r"Cannot read dev/data.* as Arrow"):
        read(tmp_path / "saved")


def test_each_message_is_a_row(tmp_path):
    hello = {"messages": [{"from": "human", "value": "Hello."}]}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Ann", "content": [{"type": "text", "text": "Hi."}], "language": "de"},
        {"role": "assistant", "content": None},
    ]
    file, chats = tmp_path / "chats.jsonl", [{"id": 7, "language": "en", "topic": "x", "messages": messages}]
    file.write_text("\n".join(map(json.dumps, [*chats, hello, hello])))
    found = read(file, "id", "conversation", "speaker", "text", "skip", "language", "topic", "_row")
    assert found[:3] == [
        ("7-1", "7", "system", "Be brief.", "system message", "en", "x", 1),
        ("7-2", "7", "Ann", "Hi.", None, "de", "x", 1),
        ("7-3", "7", "assistant", "", "empty text", "en", "x", 1),
    ]
    assert found[3][2:4] == ("human", "Hello.") and found[3][1] != found[4][1]
    for bad in ([], "words", [{"content": "Whose?"}], [["user", "Hi."]]):
        file.write_text("\n".join(map(json.dumps, [hello, {"messages": bad}])))
        with pytest.raises(Refusal, match="2: messages cannot be read"):
            read(file)


@pytest.mark.parametrize(
    ("text", "spoken", "omnivoice", "others"),
    [
        ("[Laughs] No.", None, "[laughter] No.", "No."),
        ("Oh [sighs deeply], no [coughs].", None, "Oh [sigh], no.", "Oh, no."),
        ("A [clears throat] b [question-en]", None, "A b [question-en]", "A b"),
        ("2 [laughs] (so)", "two (laughs) (so)", "two [laughter] (so)", "two (so)"),
        ("He [sic] is [human] [B EY1 S] (laughs)", None, None, None),
    ],
)
def test_a_tag_is_performed_or_left_out(text, spoken, omnivoice, others):
    said = [performed(text, spoken or text, family) for family in ("omnivoice", "piper")]
    assert said == [omnivoice or text, others or text]
