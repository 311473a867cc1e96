"""Packed runs, and Opus."""

import io
import json
import tarfile

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
import webdataset

from pipeline.files import locate
from pipeline.run.driving.driver import Driver
from pipeline.run.worker import packer
from pipeline.store import RunFolder
from pipeline.store.takes import encode_take, is_cut
from tests.pipeline.run.helpers import history, quire
from tests.pipeline.run.in_process import Script

PACK = ("--pack", "--pack-takes", 8)


def packs(job):
    return sorted((job.out / "packs").iterdir())


def pack_of(job, row):
    return RunFolder.open(job.out).takes.holder(row["audio_path"]).path


def version(job):
    return json.loads((job.out / "run.json").read_text())["format_version"]


def test_webdataset_reads_the_packs_and_a_second_run_makes_nothing(job, no_ray):
    job.write(20)
    job.run(*PACK)
    rows, folder = job.audit(), RunFolder.open(job.out)
    assert len(packs(job)) == 3 and not (job.out / "audio").exists()
    samples = webdataset.WebDataset(list(map(str, packs(job))), shardshuffle=False)
    assert {json.loads(sample["json"])["text"]: sample["wav"] for sample in samples} == {
        row["text"]: folder.read_bytes(row["audio_path"]) for row in rows
    }
    assert "Nothing to make" in job.run()


def test_a_folder_takes_version_2_with_its_first_pack_and_keeps_its_files(job, no_ray):
    job.write(4)
    job.run()
    files = job.files("audio")
    assert version(job) == 1
    job.write(6)
    job.run("--pack")
    job.write(7)
    job.run("--no-pack")
    tops = [row["audio_path"].partition("/")[0] for row in job.audit()]
    assert tops == ["audio"] * 4 + ["packs"] * 2 + ["audio"] and set(files) < set(job.files("audio"))
    assert version(job) == 2 and len(job.begun()) == 7


def test_no_row_is_recorded_before_its_pack_is_whole(job, no_ray, monkeypatch):
    take_reports, seen = Driver._take_reports, []

    def checked(driver, member, reports):
        seen.extend(job.samples(report.entries[-1].audio_path) for report in reports)
        take_reports(driver, member, reports)

    monkeypatch.setattr(Driver, "_take_reports", checked)
    job.write(30)
    job.run(*PACK)
    assert len(seen) == 30


@pytest.mark.parametrize("limit", ["PACK_BYTES", "PACK_SECONDS"])
def test_a_pack_also_ends_by_size_and_by_age(job, no_ray, monkeypatch, limit):
    monkeypatch.setattr(packer, limit, 0)
    job.write(100)
    job.run("--pack")
    assert len(job.audit()) == 100 and len(packs(job)) > 1


def test_a_killed_worker_costs_its_open_pack_and_no_attempt(job):
    job.write([f"Row number {n}, which is long." for n in range(100)] + ["!crash-once"])
    assert "Lost the worker" in job.run("--pack", "--pack-takes", 40)
    assert {row["attempts"] for row in job.audit()} == {1} and len(history(job.out)) == 101
    assert 101 < len(job.begun()) <= 101 + 40 + 32


def test_a_row_that_always_crashes_fails_alone(scripted):
    scripted.write(texts := [f"Row {number}." for number in range(40)])
    scripted.follow(Script({texts[20]: ["crash"] * 99}), "--pack", code=1)
    scripted.audit(failed=[20])


def test_retakes_doubts_and_a_persons_choices(scripted, tmp_path):
    job = scripted
    job.write(["Rejected once.", "Always bad.", "Doubtful.", "Doubtful twice.", "Plain."])
    scores = {"Rejected once.": [1.2], "Always bad.": [1.25, 1.1, 1.2], "Doubtful.": [0.95]}
    job.follow(Script(scores | {"Doubtful twice.": [0.92, 0.98]}, stretch=400), "--pack", code=1)

    def heard():
        return [row["audio_path"] and job.samples(row["audio_path"])[0] for row in job.results()]

    assert heard() == [10, None, 10, 92, 10]
    assert not job.files("audio") and not job.files("rejected")
    quire("report", job.out)
    assert (job.out / "report.html").read_text().count("data:audio/") == 5
    listed = quire("takes", job.out, "row-2").splitlines()
    assert len(listed) == 2 and "in use" in listed[1] and "gone" not in "".join(listed)

    sealed = {pack: pack.read_bytes() for pack in packs(job)}
    quire("accept", job.out, "row-1")
    quire("accept", job.out, "row-2", "--attempt", 1)
    soundfile.write(tmp_path / "mine.wav", np.full(4000, 7, np.int16), 24_000)
    quire("replace", job.out, "row-3", tmp_path / "mine.wav")
    quire("redo", job.out, "row-4", "--device", "cpu", engine=Script({"Plain.": [0.2]}))
    assert "Nothing to make" in job.follow(Script())
    assert heard() == [10, 110, 95, 7, 20] and len(job.files("audio")) == 3
    assert all(pack.read_bytes() == data for pack, data in sealed.items())


def test_check_fails_a_packed_take_and_brings_it_back(scripted, monkeypatch):
    job = scripted
    job.write(3)
    job.follow(Script(), "--pack")
    before = job.results()
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.checks.verdict.Verdict.rejected", True)
        quire("check", job.out, "--check", "signal", code=1)
    assert [row["rejected_path"] for row in job.results()] == [row["audio_path"] for row in before]
    job.follow(Script(), code=1)
    quire("check", job.out, "--check", "signal")
    assert [row["audio_path"] for row in job.audit()] == [row["audio_path"] for row in before]


def test_a_lost_or_cut_pack_costs_only_the_takes_that_are_gone(job, no_ray):
    job.write(24)
    job.run(*PACK)
    gone, cut, _ = packs(job)
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[: 5 * 2048 + 600])
    assert "11 finished row(s) have lost" in job.run()
    assert len(job.begun()) == 24 + 11 and "Nothing to make" in job.run()
    assert all(len(job.samples(row["audio_path"])) and row["attempts"] == 1 for row in job.results())


@pytest.mark.parametrize("mode", ["w", "a"], ids=["built anew", "added to"])
def test_a_take_that_a_person_changed_in_a_pack_stays_theirs(job, no_ray, tmp_path, mode):
    job.write(4)
    job.run("--pack")
    [pack], name = packs(job), job.results()[1]["audio_path"].rpartition("/")[2]
    with tarfile.open(pack) as tar:
        tar.extractall(tmp_path / "out", filter="data")
    soundfile.write(tmp_path / "out" / name, np.full(900, 7, np.int16), 24_000)
    with tarfile.open(pack, mode) as tar:
        tar.add(*[tmp_path / "out", "."] if mode == "w" else [tmp_path / "out" / name, name])
    output = job.run()
    assert "'row-1' was edited" in output and "Nothing to make" in output
    assert [len(job.samples(row["audio_path"])) for row in job.results()] == [48, 900, 48, 48]


def test_only_a_killed_runs_packs_are_deleted(job, no_ray):
    job.write(4)
    job.run("--pack")
    [pack] = packs(job)
    ours = [pack.with_name("0" * 16 + pack.name[16:]), pack.with_name(f".{'1' * 16}.tmp")]
    for file in [*ours, mine := pack.with_name("mine.tar")]:
        file.write_bytes(pack.read_bytes())
    job.run()
    assert set(packs(job)) == {pack, mine}
    for part in (job.out / "ledger").iterdir():
        part.unlink()
    job.run()
    assert (job.out / "kept" / pack.name).read_bytes() == mine.read_bytes()


def test_a_shard_leaves_the_open_packs_of_another(job, no_ray):
    job.write(12)
    (job.out / "packs").mkdir(parents=True)
    (other := job.out / "packs" / f".1of2-{'1' * 16}.tmp").touch()
    job.run("--pack", "--shard", "0/2")
    assert other.exists()
    job.run("--shard", "1/2")
    job.audit()


def test_in_an_object_store_a_pack_is_one_upload_and_commands_read_from_it(job, no_ray, s3, tmp_path):
    job.write(12)
    job.out = f"{s3.url}/run"
    faults = [(400, "RequestTimeout"), (500, "InternalError"), (503, "SlowDown")]
    s3.fault = lambda method, url: faults and url.endswith(".tar") and faults.pop()
    assert job.run("--pack", take_seconds=20).count("packs are waiting") == 1
    assert [method for method, path in s3.requests if path.endswith(".tar")] == ["PUT"] * 4
    rows = job.audit()
    s3.requests.clear()
    assert "Nothing to make" in job.run()
    assert not [path for _, path in s3.requests if path.endswith(".tar")]

    quire("accept", job.out, "row-3")
    quire("export", job.out, "-o", tmp_path / "set")
    exported = pq.read_table(tmp_path / "set/data").to_pylist()
    assert {item["audio"]["bytes"] for item in exported} == {
        RunFolder.open(job.out).read_bytes(rows[0]["audio_path"])
    }
    locate(f"s3://{pack_of(job, rows[0])}").delete()
    s3.fault = lambda method, url: url.endswith(".tar") and (403, "AccessDenied")
    output = job.run(code=1)
    assert "11 finished row(s) have lost" in output and "AccessDenied" in output and "waiting" not in output


@pytest.mark.parametrize("flags", [(), ("--pack",)], ids=["files", "packed"])
def test_opus_from_a_model_at_a_rate_that_opus_lacks(piper, no_ray, tmp_path, flags):
    (manifest := tmp_path / "rows.csv").write_text("id,text\na,The ferry left at dawn.\nb,So did we.\n")
    quire("run", manifest, "--out", out := tmp_path / "run", "--model", piper, "--audio-format=opus", *flags)
    folder = RunFolder.open(out)
    for row in folder.read_results().to_pylist():
        sound = soundfile.info(io.BytesIO(data := folder.read_bytes(row["audio_path"])))
        assert (sound.subtype, sound.samplerate, sound.duration) == ("OPUS", 24_000, row["duration_s"])
        assert len(data) < sound.frames * 2 / 5
    assert "2 passed" in quire("check", out, "--check", "signal")
    assert quire("accept", out, "a").strip().endswith("-1.opus")
    soundfile.write(tmp_path / "mine.wav", np.full(4000, 7, np.int16), 8_000)
    assert ".flac (0.5 s at 24000 Hz)" in quire("replace", out, "b", tmp_path / "mine.wav")
    assert "Nothing to make" in quire("run", manifest, "--out", out)
    quire("export", out, "-o", tmp_path / "set")
    assert folder.info["format_version"] == 2


def test_an_opus_file_is_cut_at_any_length_but_its_own():
    pcm = np.random.default_rng(0).integers(-8000, 8000, 30_000, np.int16)
    data = b"".join(encode_take(pcm, 24_000, "opus"))
    assert [size for size in range(len(data) + 1) if not is_cut(data[:size])] == [len(data)]
