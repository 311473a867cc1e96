from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.errors import Refusal
from pipeline.manifest import open_manifest
from pipeline.manifest.formats import parquet

PUBLIC = Path(__file__).parents[4] / "shared/inputs/parquet"


@pytest.mark.parametrize(
    "kind",
    [
        pa.binary(),
        pa.large_binary(),
        pa.large_string(),
        pa.string_view(),
        pa.dictionary(pa.int8(), pa.string()),
    ],
    ids=str,
)
def test_every_kind_of_string_reads_alike(save, read, kind):
    values = pa.array(["é", None, "b"])
    assert read(save(text=values.cast(kind), voice=values.cast(kind))) == read(
        save(text=values, voice=values)
    )


def test_numbers_as_pandas_stores_them(save, read):
    found = read(save(id=[1.0, 2e15], text=[12, 13], seed=[float("nan"), 7.0], skip=[False, True]))
    assert (found["id"], found["text"], found["seed"]) == (["1", "2000000000000000"], ["12", "13"], [None, 7])
    assert found["skip"] == [None, "marked in the manifest"]


def test_bytes_that_are_not_text_name_their_row(save, read):
    with pytest.raises(Refusal, match="row 3: text is not UTF-8"):
        read(save(text=[b"a", b"b", b"\xff"]))


def test_clips_as_audio_structs_bytes_or_binary_paths(tmp_path, save, read, clip):
    data = clip("a.wav").read_bytes()
    structs = [{"bytes": data, "path": "old.wav"}, {"bytes": None, "path": "a.wav"}, None]
    for audio in (structs, [data, b"a.wav", None]):
        found = read(save(text=["a"] * 3, audio=audio), columns={"ref_audio": "audio"})
        assert found["ref_audio"] == [None, f"{tmp_path}/a.wav", None]
        assert found["ref_audio_bytes"] == [data, None, None]


def test_batches_of_clips_are_bounded_by_size(save, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 50_000)
    batches = list(open_manifest(save(text=["a"] * 200, ref_audio=[bytes(5000)] * 200)).batches())
    assert sum(map(len, batches)) == 200 and max(map(len, batches)) <= 10


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public Parquet files are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "column", "count", "empty"),
    [
        ("delta_length_byte_array", "fruit", 1000, 0),
        ("delta_byte_array", "c_birth_country", 1000, 31),
        ("delta_byte_array", "c_login", 1000, 1000),
        ("alltypes_dictionary", "date_string_col", 2, 0),
        ("lz4_raw_compressed", "c1", 4, 0),
        ("datapage_v2.snappy", "a", 5, 1),
        ("data_index_bloom_encoding_stats", "String", 14, 0),
    ],
)
def test_files_from_other_writers(read, name, column, count, empty):
    path = PUBLIC / f"{name}.parquet"
    found, table = read(path, 300, columns={"text": column}), pq.read_table(path)
    stored = table[[name.lower() for name in table.column_names].index(column.lower())]
    assert found["text"] == stored.cast(pa.string()).fill_null("").to_pylist()
    assert (len(set(found["id"])), found["skip"].count("empty text")) == (count, empty)
