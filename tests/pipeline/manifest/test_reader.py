from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import Refusal
from pipeline.manifest import Metadata, open_manifest, rows, with_ids, write_manifest
from pipeline.manifest.ids import Occurrences


def test_rows_come_with_their_place_and_the_users_own_columns(save, read):
    path = save(Text=["a", "b", "c"], ID=[7, 8, 9], tags=[[1], [], None], _row=[5, 5, 5])
    assert read(path) == {
        "id": ["7", "8", "9"],
        "text": ["a", "b", "c"],
        "skip": [None] * 3,
        "tags": [[1], [], None],
        "input__row": [5, 5, 5],
        "_file": ["m.parquet"] * 3,
        "_row": [1, 2, 3],
    }
    assert (open_manifest(path).name, open_manifest(path).count_rows()) == ("m", 3)


def test_inserting_or_editing_a_row_renames_no_other(save, read):
    before = read(save("a.parquet", text=["Yes.", "No.", "Yes."]))["id"]
    after = read(save("b.parquet", text=["New.", "Yes.", "No!", "Yes."], voice=[None] * 4))["id"]
    assert [after[1], after[3]] == [before[0], before[2]] == [before[0], f"{before[0]}-2"]
    assert len(set(before + after)) == 5
    assert with_ids(pa.table({"text": ["Yes.", "No.", "Yes."]}))["id"].to_pylist() == before


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 6), max_size=8)))
def test_occurrences_agree_with_counting(batches):
    occurrences, seen = Occurrences(), Counter()
    for batch in batches:
        for value, earlier in zip(batch, occurrences.add(np.array(batch, np.uint64)), strict=True):
            assert earlier == seen[value]
            seen[value] += 1


def test_rows_with_nothing_to_say_are_skipped_with_the_reason(save, read):
    path = save(
        text=[None, " ", "* * *", "§", "好", "a", "b", "c"],
        spoken=[None, None, "", "section", None, None, None, None],
        skip=[None, None, None, None, "", "licence", "FALSE", "yes"],
    )
    assert read(path)["skip"] == [
        *("empty text", "empty text", "no words", None, None, "licence", None, "marked in the manifest")
    ]


def test_a_folder_or_glob_is_one_manifest(tmp_path, save, read):
    save("set/part-10.parquet", text=["c"], score=[0.5])
    save("set/part-2.parquet", text=["a", "c"], score=[1, 2], voice=["ryan", None])
    save("set/_partial/part-1.parquet", text=["hidden"])
    for source in ("set", "set/part-*.parquet", "set/**/*.parquet"):
        found = read(tmp_path / source)
        assert found["text"] == ["a", "c", "c"]
        assert (found["score"], found["voice"]) == ([1, 2, 0.5], ["ryan", None, None])
        assert (found["_file"][2], found["_row"][2]) == ("part-10.parquet", 1)
        assert len(set(found["id"])) == 3
        assert open_manifest(tmp_path / source).name == "set"


def test_clip_paths_start_at_the_manifest_and_leave_ids_alone(tmp_path, save, read):
    clips = ["clips/a.wav", "/b.wav", "s3://bucket/c.wav", None]
    here, there = (read(save(f"{name}/m.parquet", text=["a"] * 4, ref_audio=clips)) for name in "xy")
    assert here["ref_audio"] == [f"{tmp_path}/x/clips/a.wav", *clips[1:]]
    assert here["id"] == there["id"]


def test_metadata_travels_with_the_file(tmp_path):
    metadata = Metadata(title="Tïtle", author="A", language="en", cover=b"\xff\0", cover_type="image/png")
    write_manifest(pa.table({"text": ["a"], "speed": [2]}), tmp_path / "m.parquet", metadata=metadata)
    manifest = open_manifest(tmp_path / "m.parquet")
    assert manifest.metadata == metadata
    assert rows(next(manifest.batches()))[0].lengths() == {"speed": 2.0}


def test_refusals_name_the_cause(tmp_path, save, read):
    path = save(sentence=["a", "b"], seed=["1", "x"])
    with pytest.raises(Refusal, match=r"no `text` column.*'sentence'.*--column text=NAME"):
        read(path)
    with pytest.raises(Refusal, match=r"m\.parquet, row 2: seed must be a plain number, not 'x'"):
        read(path, columns={"text": "sentence"})
    assert read(path, columns={"text": "sentence", "seed": ""})["input_seed"] == ["1", "x"]
    with pytest.raises(Refusal, match="no manifest at"):
        read(tmp_path / "gone.parquet")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(Refusal, match=r"Cannot read m\.parquet as Parquet"):
        read(path)
