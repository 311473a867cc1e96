"""Qwen3-TTS through Ray: at full size in `graph` mode on a card, and the same steps on tiny CPU checkpoints.

Full-size checkpoints are kept in $QUIRE_CHECKPOINTS, and built there if missing.
"""

import functools
import os
import signal
from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from engine import Speech
from engine.loading import load
from pipeline.manifest import open_manifest
from scripts import checkpoints
from scripts.stand_in.audit import audit, write_rows
from tests.pipeline.run.helpers import BOOK, MANIFESTS, history, quire, snapshot, status
from tests.scripted import eventually

PRESETS, CLONES, DESIGNS = (f"Qwen3-TTS-12Hz-1.7B-{name}" for name in ("CustomVoice", "Base", "VoiceDesign"))


class Host:
    def __init__(self, device, checkpoint, out):
        self.device, self.checkpoint, self.out = device, checkpoint, out
        self.mode = "graph" if device == "cuda" else "torch"

    def run(self, manifest, model, *flags, engine=None, workers=1):
        flags += ("--device", self.device, "--accel", self.mode, "--workers", workers, "--forced-length")
        # A small budget lets the tests share a card.
        flags += ("--max-seconds", 0.5) if self.device == "cpu" else ("--gpu-memory", 8)
        output = quire("run", manifest, "--out", self.out, "--model", model, *flags, engine=engine)
        print(output)
        return output

    def audit(self, manifest):
        ids = [id for batch in open_manifest(manifest).batches() for id in batch["id"].to_pylist()]
        rows = audit(self.out, ids)
        assert {(row["accel"], row["sample_rate"], row["attempts"]) for row in rows} == {
            (self.mode, 24_000, 1)
        }
        assert all(not row["worker"].endswith(f":{os.getpid()}") for row in rows)
        return rows

    def intervals(self):
        return pq.read_table(self.out / "throughput.parquet").to_pylist()


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def host(request, tiny_checkpoint, tmp_path, tmp_path_factory):
    root = Path(os.environ.get("QUIRE_CHECKPOINTS") or tmp_path_factory.getbasetemp() / "full-size")
    full_size = functools.partial(checkpoints.cached, root=root, device="cuda")
    return Host(request.param, full_size if request.param == "cuda" else tiny_checkpoint, tmp_path / "run")


def test_the_book_is_spoken_by_an_actor_and_a_second_run_makes_nothing(host):
    output = host.run(BOOK, host.checkpoint(PRESETS))
    rows, intervals = host.audit(BOOK), host.intervals()
    assert f"in {host.mode} mode" in output
    assert sum(interval["rows"] for interval in intervals) == len(rows)
    assert max(interval["batch_size"] for interval in intervals) > 1
    assert (
        (intervals[-1]["gpu"] != "CPU") == (intervals[-1]["peak_memory"] > 2**30) == (host.device == "cuda")
    )
    assert status(host.out)["random_weights"]
    assert {row["precision"] for row in rows} == {"bf16" if host.device == "cuda" else "fp32"}

    before = snapshot(host.out)
    assert "Nothing to make" in host.run(BOOK, host.checkpoint(PRESETS))
    assert snapshot(host.out) == before


def test_presets_clones_and_a_designed_voice_are_spoken_a_checkpoint_at_a_time(host):
    [root] = {host.checkpoint(name).parent for name in (PRESETS, CLONES, DESIGNS)}
    output = host.run(MANIFESTS / "voices.csv", root, "--voices", MANIFESTS / "voices.toml")
    rows = host.audit(MANIFESTS / "voices.csv")
    assert {(row["voice"], Path(row["model"]).name) for row in rows} == {
        ("narrator", PRESETS),
        ("serena", PRESETS),
        ("martha", CLONES),
        ("doctor", CLONES),
    }
    assert f"{DESIGNS} is ready" in output
    assert [file.name.partition("-")[0] for file in (host.out / "voices").glob("*.wav")] == ["doctor"]
    turns = groupby(host.intervals(), lambda interval: (Path(interval["model"]).name, interval["worker"]))
    assert [model for (model, _), _ in turns] == [PRESETS, CLONES]


@pytest.mark.parametrize("host", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_scores_are_made_beside_the_engine(host, tmp_path):
    write_rows(manifest := tmp_path / "rows.parquet", 64)
    flags = ("--score", "similarity,quality", "--similarity-model", host.checkpoint("resemblyzer"))
    flags += ("--quality-model", host.checkpoint("audiobox-aesthetics"))
    output = host.run(manifest, host.checkpoint(PRESETS), *flags)
    assert all(0 < row["similarity"] <= 1 and 0 < row["quality"] < 12 for row in host.audit(manifest))
    assert "without a CUDA graph" not in output


def with_two_faults(marks, rows):
    """The first worker is killed and the second indexes out of range, each in mid-batch after so many rows.

    On a card that is a device-side assert: the engine meets it later, and the process cannot use CUDA again.
    """

    def load_engine(model, **options):
        import torch

        engine, number = load(model, **options), len(os.listdir(marks))
        (marks / str(number)).touch()
        step, ended = engine.step, []

        def faulty_step():
            if len(ended) >= rows and engine.pending:
                ended.clear()
                if number == 0:
                    os.kill(os.getpid(), signal.SIGKILL)
                torch.zeros(1, device=options["device"])[torch.tensor([9], device=options["device"])]
            events = step()
            ended.extend(event.id for event in events if isinstance(event, Speech))
            return events

        if number < 2:
            engine.step = faulty_step
        return engine

    return load_engine


def test_a_killed_actor_and_a_device_fault_lose_no_row(host, tmp_path):
    manifest, marks = tmp_path / "rows.parquet", tmp_path / "workers"
    ids = write_rows(manifest, 384 if host.device == "cuda" else 24)
    marks.mkdir()
    flags = ("--max-batch", len(ids) // 12)
    output = host.run(
        manifest, host.checkpoint(PRESETS), *flags, engine=with_two_faults(marks, len(ids) // 4)
    )

    host.audit(manifest)
    assert sorted(entry["id"] for entry in history(host.out)) == sorted(ids)
    killed, faulted = (line for line in output.splitlines() if line.startswith("Lost the worker"))
    assert "worker_crashed" in killed
    assert ("cuda" if host.device == "cuda" else "out of bounds") in faulted.lower()
    assert len(os.listdir(marks)) == 3


def with_one_killed(marks, rows):
    """The first worker dies after so many rows. The two wait for each other, so it dies in mid-run."""

    def load_engine(model, **options):
        engine = load(model, **options)
        with open(marks / "workers", "a") as file:
            file.write(f"{os.getpid()} card={os.environ.get('CUDA_VISIBLE_DEVICES')}\n")
        is_first = (marks / "workers").read_text().startswith(f"{os.getpid()} ")
        step, ended = engine.step, []

        def faulty_step():
            if len(ended) >= rows and engine.pending and not (marks / "killed").exists():
                (marks / ("first" if is_first else "second")).touch()
                eventually((marks / ("second" if is_first else "killed")).exists)
                if is_first:
                    (marks / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            events = step()
            ended.extend(event.id for event in events if isinstance(event, Speech))
            return events

        engine.step = faulty_step
        return engine

    return load_engine


@pytest.mark.parametrize("host", [pytest.param("cuda", marks=pytest.mark.gpu)], indirect=True)
def test_two_workers_share_a_card_and_finish_a_run_that_one_is_killed_in(host, tiny_checkpoint, tmp_path):
    ids = write_rows(manifest := tmp_path / "rows.parquet", 40)
    host.mode = "torch"  # The kernels are built for the published sizes.
    flags = ("--workers-per-gpu", 2, "--gpu-memory", 8, "--max-batch", 4, "--max-seconds", 0.5)
    flags += ("--pack", "--pack-takes", 3)
    engine = with_one_killed(tmp_path, 4)
    output = host.run(manifest, tiny_checkpoint(PRESETS), *flags, engine=engine, workers=2)

    rows = host.audit(manifest)
    assert sorted(entry["id"] for entry in history(host.out)) == sorted(ids)
    assert all(row["audio_path"].startswith("packs/") for row in rows)
    (killed, card), (survivor, other), *_ = map(str.split, (tmp_path / "workers").read_text().splitlines())
    [lost] = (line for line in output.splitlines() if line.startswith("Lost the worker"))
    assert f":{killed} " in lost and "worker_crashed" in lost
    assert any(row["worker"].endswith(f":{survivor}") for row in rows)
    if host.device == "cuda":
        assert card == other and card not in ("card=", "card=None")
        assert "CPU" not in {interval["gpu"] for interval in host.intervals()}
