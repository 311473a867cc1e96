"""With `reproducible`, a request's samples are the same whatever is spoken beside it: so no row leaks."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine import Chunk, Request, Sampling, Speech
from engine.loading import load
from engine.ops import portable
from scripts import checkpoints
from scripts.benchmark import workload
from tests.engine.qwen3 import cases

gpu = pytest.mark.gpu


@pytest.fixture
def folder(name, device, tiny_checkpoint, tmp_path):
    root = Path(os.environ.get("QUIRE_CHECKPOINTS") or tmp_path)
    return tiny_checkpoint(name) if device == "cpu" else checkpoints.cached(name, root, device=device)


def spoken(engine, requests):
    for request in requests:
        engine.add(request)
    samples, chunks = {}, {}
    while engine.pending:
        for event in engine.step():
            if isinstance(event, Chunk):
                chunks.setdefault(event.id, []).append(event.pcm)
            else:
                assert isinstance(event, Speech), event
                samples[event.id] = event.pcm
    assert all(np.array_equal(np.concatenate(parts), samples[id]) for id, parts in chunks.items())
    return samples


def differing(found, expected):
    return [id for id in found if not np.array_equal(found[id], expected[id])]


@pytest.mark.parametrize(
    ("device", "name", "precision", "path"),
    [
        pytest.param("cuda", cases.PRESETS, "bf16", "own", marks=gpu),
        pytest.param("cuda", cases.PRESETS, "fp8", "own", marks=gpu),
        pytest.param("cuda", cases.PRESETS, "fp8", "portable", marks=gpu),
        pytest.param("cuda", cases.CLONES, "bf16", "own", marks=gpu),
        ("cpu", cases.CLONES, "fp32", "own"),
    ],
)
def test_qwen3_alone_in_any_batch_streamed_and_requeued(device, name, precision, path, folder, monkeypatch):
    monkeypatch.setenv(portable.SWITCH, str(int(path == "portable")))
    crowd, share = (512, 0.6) if device == "cuda" else (2, 0.015)
    voices = [cases.clone(n, 1.5 + n) if name == cases.CLONES else cases.preset("ryan") for n in range(2)]
    requests = [
        Request(id=str(n), text=line.text, voice=voices[n % 2], seed=n, forced_seconds=share * line.seconds)
        for n, line in enumerate(workload.lines(crowd))
    ]
    options = {"device": device, "precision": precision, "reproducible": True, "gpu_memory": 12}
    with closing(load(folder, **options)) as engine:
        expected = spoken(engine, requests)
        assert len({pcm.tobytes() for pcm in expected.values()}) == crowd
        assert differing(spoken(engine, requests[:1]), expected) == []
        assert differing(spoken(engine, requests[63:0:-1]), expected) == []
    # Another engine, whose cache is too small for the lengths that it is not told of.
    streams = [replace(each, chunk_size=1 + n % 5) for n, each in enumerate(requests[:24])]
    with closing(load(folder, cache_tokens=1024, **options)) as engine:
        engine._batcher._pace = 0.01
        assert differing(spoken(engine, streams[::-1]), expected) == []
        assert engine.stats().requeued or device == "cpu"


@pytest.mark.parametrize("name", ["OmniVoice"])
@pytest.mark.parametrize(
    ("device", "precision"),
    [pytest.param("cuda", "bf16", marks=gpu), pytest.param("cuda", "fp8", marks=gpu), ("cpu", "fp32")],
)
def test_omnivoice_alone_and_in_any_batch(device, precision, folder):
    crowd, share, steps = (48, 1, 8) if device == "cuda" else (3, 0.05, 2)
    voice, sampling = cases.clone(0, 2), Sampling(steps=steps)
    requests = [
        Request(
            id=str(n), text=line.text, voice=voice, seed=n, duration=share * line.seconds, sampling=sampling
        )
        for n, line in enumerate(workload.lines(crowd))
    ]
    with closing(
        load(folder, device=device, precision=precision, reproducible=True, gpu_memory=12)
    ) as engine:
        expected = spoken(engine, requests)
        assert differing(spoken(engine, requests[:1]), expected) == []
        assert differing(spoken(engine, requests[5:0:-1]), expected) == []


def test_a_requeued_stream_starts_again_and_repeats_no_chunk(tiny_checkpoint, monkeypatch):
    """On the CPU, with a batch: there rounding differs, but greedy codes in fp32 do not."""
    monkeypatch.setattr("engine.ops.Ops.row_by_row", False)
    lengths = {"min_seconds": 20 * cases.FRAME, "max_seconds": 20 * cases.FRAME}
    requests = [
        cases.greedy(str(n), cases.preset("ryan"), "Yes. " * n, chunk_size=3, **lengths) for n in (1, 2)
    ]
    with closing(load(tiny_checkpoint(cases.PRESETS), device="cpu", reproducible=True)) as engine:
        expected = spoken(engine, requests)
        scheduler = engine._batcher._scheduler
        make_room, steps = scheduler.make_room, iter(range(1000))

        def evicting():
            if next(steps) != 10:
                return make_room()
            scheduler.release(slot := int(scheduler.running[-1]))
            return [slot]

        monkeypatch.setattr(scheduler, "make_room", evicting)
        before = engine.stats().row_steps
        found = spoken(engine, requests)
        assert engine.stats().requeued == 1 and engine.stats().row_steps > 2 * before + 5
    assert all(np.abs(found[id].astype(int) - expected[id]).max() <= 2 for id in expected)
