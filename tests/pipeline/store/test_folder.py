import json
import random
import shutil
import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.store import RunFolder, Shard, StagedRows, encode_take, journal, ledger, take_path
from pipeline.store.codes import packed
from pipeline.store.sweep import sweep
from pipeline.store.takes import is_cut

PCM = np.arange(-500, 500, dtype=np.int16)


def make_folder(path, count, skip=()):
    batch = pa.record_batch(
        {
            "id": [f"r{n}" for n in range(count)],
            "text": [f"Text {n}." for n in range(count)],
            "skip": pa.array(["why" if n in skip else None for n in range(count)], pa.string()),
            "row_hash": [n + 1 for n in range(count)],
        }
    )
    folder = RunFolder(locate(path), {})
    with folder.writing() as writer:
        writer.write_rows(StagedRows([batch], batch.schema))
        writer.write_info()
    return RunFolder.open(path)


def entry(n, status, attempts=1, **more):
    return {"id": f"r{n}", "row_hash": n + 1, "event": "take", "status": status, "attempts": attempts, **more}


def take(folder, n, place="0000"):
    path = take_path(folder=place, id=f"r{n}", row_hash=n + 1, attempt=1, format="wav")
    (folder.root / path).write_bytes(*encode_take(PCM, 24_000, "wav"))
    return entry(n, "ok", audio_path=path, audio_bytes=2044)


def column(folder, name):
    return folder.read_results([name])[name].to_pylist()


@pytest.mark.parametrize("seed", range(3))
def test_the_latest_entry_decides_across_shards_and_merges(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(journal, "SMALL_PARTS", 3)
    monkeypatch.setattr(journal, "ROW_GROUP", 4)
    monkeypatch.setattr(journal, "FULL_PART", 12)
    rng, folder = random.Random(seed), make_folder(tmp_path, 30, skip={7})
    expected, written = {}, 0
    for shard in (Shard(1, 2), Shard(), Shard(0, 3), Shard(1, 2)):
        with folder.writing(shard) as writer:
            for _ in range(5):
                entries = [
                    entry(n, rng.choice(["ok", "failed", "pending"]), seed=rng.randrange(10**9))
                    for n in rng.choices(range(25), k=3)
                ]
                writer.append(entries)
                writer.compact()
                expected |= {e["id"]: (e["status"], e["seed"]) for e in entries}
                written += len(entries)
    expected["r7"] = ("skipped", None)

    results = pq.read_table(tmp_path / "results.parquet").to_pylist()
    assert [row["id"] for row in results] == [f"r{n}" for n in range(30)]
    assert [(r["status"], r["seed"]) for r in results] == [
        expected.get(f"r{n}", ("pending", None)) for n in range(30)
    ]
    assert pq.read_table(tmp_path / "ledger").num_rows == written
    assert len(list((tmp_path / "ledger").iterdir())) <= 8
    assert folder.counts()["ok"] == sum(row["status"] == "ok" for row in results)


def coded(n):
    """An entry of a little over 4,000 bytes."""
    codes = np.random.default_rng(n).integers(2048, size=(125, 16), dtype=np.int16)
    codes[0, 0] = n
    return entry(n, "ok", codes=packed(codes))


def test_a_part_of_large_entries_is_full_by_its_bytes_and_then_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "SMALL_PARTS", 3)
    monkeypatch.setattr(journal, "FULL_PART_BYTES", 40_000)
    with make_folder(tmp_path, 25).writing() as writer:
        for n in range(25):
            writer.append([coded(n)])
            writer.compact()
    parts, _ = journal.list_parts(locate(tmp_path / "ledger"))
    assert [(part.first, part.last) for part in parts] == [(1, 10), (11, 20), (21, 25)]


def test_results_with_codes_come_in_portions_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "ROW_GROUP_BYTES", 20_000)
    monkeypatch.setattr(ledger, "PORTION_BYTES", 40_000)
    folder = make_folder(tmp_path, 60, skip={7})
    with folder.writing() as writer:
        writer.append([coded(n) for n in random.Random(0).sample(range(50), 50)])
    assert max(map(len, folder.ledger().history())) == 5
    tables = [table["codes"] for table in folder.results()]
    assert max(len(codes) - codes.null_count for codes in tables) in range(5, 11)
    firsts = [codes and codes[0][0] for table in tables for codes in table.to_pylist()]
    assert firsts == [n if n < 50 and n != 7 else None for n in range(60)]
    assert len(list(folder.results(["id", "status"]))) == 1


def test_a_merge_that_was_cut_short_doubles_nothing(tmp_path):
    folder = make_folder(tmp_path / "run", 4)
    with folder.writing() as writer:
        for n in range(4):
            writer.append([entry(n, "ok")])
        shutil.copytree(tmp_path / "run/ledger", tmp_path / "before")
    shutil.copytree(tmp_path / "before", tmp_path / "run/ledger", dirs_exist_ok=True)
    assert sum(map(len, folder.ledger().history())) == 4
    with folder.writing():
        assert len(list((tmp_path / "run/ledger").iterdir())) == 1


def test_a_reader_outlives_a_merge(tmp_path):
    folder = make_folder(tmp_path, 4)
    with folder.writing() as writer:
        for n in range(4):
            writer.append([entry(n, "ok")])
        view, history = folder.ledger(), folder.ledger().history(["id"])
        first = next(history)
    assert view.latest(np.array([4, 99, 1]))["id"].to_pylist() == ["r3", None, "r0"]
    assert pa.concat_tables([first, *history])["id"].to_pylist() == ["r0", "r1", "r2", "r3"]


def test_a_failed_row_shows_its_best_rejected_take_and_no_audio(tmp_path):
    folder = make_folder(tmp_path, 1)
    with folder.writing() as writer:
        writer.append(
            [
                entry(0, "pending", 1, rejected_path="rejected/a", check_score=3.0),
                entry(0, "pending", 2, rejected_path="rejected/b", check_score=1.5, transcript="best"),
                entry(0, "failed", 3, error_kind="runaway", audio_path="audio/c"),
            ]
        )
    [row] = folder.read_results().to_pylist()
    assert (row["rejected_path"], row["transcript"], row["audio_path"]) == ("rejected/b", "best", None)
    assert (row["error_kind"], row["attempts"]) == ("runaway", 3)


@pytest.mark.parametrize("damage", ["cut", "empty", "overwritten"])
def test_a_damaged_part_costs_only_its_own_rows(tmp_path, damage):
    folder = make_folder(tmp_path, 2)
    for n in range(2):
        with folder.writing() as writer:
            writer.append([take(folder, n)])
    part = min((tmp_path / "ledger").iterdir())
    data = part.read_bytes()
    part.write_bytes(
        {"cut": data[:-20], "empty": b"", "overwritten": data[:4] + bytes(99) + data[103:]}[damage]
    )
    assert column(folder, "status") == ["pending", "ok"]
    with folder.writing() as writer:
        sweep(writer, folder.ledger())
    assert pq.read_table(tmp_path / "ledger")["id"].to_pylist() == ["r1"]
    assert pq.read_table(tmp_path / "results.parquet")["status"].to_pylist() == ["pending", "ok"]


def test_a_sweep_finds_lost_takes_and_deletes_only_its_own_strays(tmp_path):
    folder = make_folder(tmp_path, 5)
    with folder.writing() as writer:
        takes = [take(folder, n) for n in range(4)]
        writer.append(takes[:3])
        (tmp_path / takes[0]["audio_path"]).unlink()
        (tmp_path / takes[1]["audio_path"]).write_bytes(b"RIFF")
        (tmp_path / "audio/0000/mine.wav").write_bytes(b"a user's")
        assert sweep(writer, folder.ledger())
        assert not sweep(writer, folder.ledger())
    assert column(folder, "status") == ["pending", "pending", "ok", "pending", "pending"]
    assert column(folder, "attempts") == [0, 0, 1, 0, 0]
    assert not (tmp_path / takes[3]["audio_path"]).exists()
    assert (tmp_path / "audio/0000/mine.wav").exists()

    in_flight = take(folder, 4, place="1of2-0000")
    with folder.writing(Shard(0, 2)) as writer:
        sweep(writer, folder.ledger())
    assert (tmp_path / in_flight["audio_path"]).exists()


def test_only_disjoint_shards_may_write_at_once(tmp_path):
    folder = make_folder(tmp_path, 1)
    with folder.writing(Shard(0, 2)), folder.writing(Shard(1, 2)):
        assert folder.running()
        for rival in (Shard(), Shard(0, 2), Shard(2, 3)):
            with pytest.raises(Refusal, match="Another run is writing"), folder.writing(rival):
                pass
    assert not folder.running()


def test_shards_deal_patterned_ids_evenly_and_once():
    ids = [f"row-{n:06d}" for n in range(8000)]
    held = np.array([Shard(index, 8).holds(ids) for index in range(8)])
    assert (held.sum(axis=0) == 1).all()
    assert held.sum(axis=1).min() > 900


@pytest.mark.parametrize("format", ["wav", "flac"])
@pytest.mark.parametrize("id", ["../../up", "con", ".", "a b/c\n", "日本語", "x" * 999])
def test_any_id_gives_a_safe_file_with_the_same_samples(tmp_path, id, format):
    folder = RunFolder(locate(tmp_path), {})
    path = take_path(folder="0000", id=id, row_hash=-5, attempt=2, format=format)
    (folder.root / path).write_bytes(*encode_take(PCM, 22_050, format))
    [file] = (tmp_path / "audio/0000").iterdir()
    pcm, rate = folder.read_take(path)
    assert rate == 22_050
    assert np.array_equal(pcm, PCM)
    if format == "wav":
        with wave.open(str(file)) as read:
            assert read.getparams()[:4] == (1, 2, 22_050, len(PCM))


def test_other_folders_and_newer_formats_are_refused(tmp_path):
    with pytest.raises(Refusal, match="not a run folder"):
        RunFolder.open(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(Refusal, match="format version 3"):
        RunFolder.open(tmp_path)


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_a_file_that_is_cut_anywhere_is_told_from_a_shorter_one(format):
    pcm = np.random.default_rng(0).integers(-8000, 8000, 9000, np.int16)
    whole, shorter = (b"".join(encode_take(samples, 24_000, format)) for samples in (pcm, pcm[:500]))
    assert not is_cut(whole) and not is_cut(shorter) and not is_cut(b"not audio")
    frames = [place for place in range(len(whole)) if whole[place : place + 2] == b"\xff\xf8"]
    sizes = [*range(100), *range(100, len(whole), 251), *frames, len(whole) - 1]
    assert [size for size in sizes if not is_cut(whole[:size])] == []


def test_a_wav_that_was_written_to_a_pipe_is_not_cut():
    header, samples = encode_take(np.ones(99, np.int16), 24_000, "wav")
    assert not is_cut(header[:-4] + b"\xff" * 4 + samples)
