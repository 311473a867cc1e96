"""In bf16, we are no further from the makers' fp32 results than twice their own bf16 results are.

On a card this runs at full size in every mode. QUIRE_CHECKPOINTS names a folder in which to keep the
checkpoint.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from engine import Request, Sampling, Speech, Voice, ops
from engine.omnivoice.batch import Batch
from scripts import checkpoints
from tests.engine.omnivoice.helpers import ask_makers, clone, drain, make_engine

DTYPES = ("float32", "bfloat16")
VOICE = clone(1, seconds=2)
REQUESTS = [
    Request(
        id="clone", text="The rain fell on the garden all night.", voice=VOICE, language="en", duration=6
    ),
    Request(id="design", text="Good morning.", voice=Voice(description="female"), duration=1.5),
    Request(id="automatic", text="Nobody knew the way home.", duration=3),
]


class Comparison:
    """The makers' answers for half-masked random codes, and for the clip's codes as we first made them."""

    def __init__(self, engine, folder, scratch, device):
        backbone, random = engine._model.backbone, np.random.default_rng(0)
        self.clip = engine._model.encoder(VOICE.clip)
        self.codes, self.masked = {}, {}
        questions = {"clip": ("float32", "encode", VOICE)}
        for request in REQUESTS:
            codes = random.integers(backbone.mask, size=(int(request.duration * 25), 8), dtype=np.int32)
            masked = np.where(random.random(codes.shape) < 0.5, backbone.mask, codes)
            self.codes[request.id], self.masked[request.id] = codes, masked
            clip = self.clip.codes if request.voice.clip else None
            for dtype in DTYPES:
                questions["logits", request.id, dtype] = (dtype, "follow", request, clip, masked)
                questions["samples", request.id, dtype] = (dtype, "decode", codes)
        self.theirs = ask_makers(folder, scratch, questions, device)

    def assert_close(self, kind, name, ours):
        exact, rounded = (self.theirs[kind, name, dtype] for dtype in DTYPES)
        distance, allowed = (np.sqrt(np.mean((x - exact) ** 2)) for x in (ours.cpu().numpy(), rounded))
        print(f"{kind} of {name}: {distance:.2e} from fp32; the makers' bf16 is {allowed:.2e}")
        assert allowed < 0.2 * exact.std()
        assert distance <= 2 * allowed

    def check_logits(self, engine, copies):
        engine._model.encoder._known[VOICE.clip.digest] = self.clip
        for request in REQUESTS * copies:
            engine.add(replace(request, id=f"{request.id} {engine.pending}"))
        rows = list(engine._waiting)
        names = [row.take.request.id.split()[0] for row in rows]
        for row in rows:
            row.step = 1
            engine.cancel(row.take.request.id)
        engine.step()
        given = [torch.tensor(self.masked[name], device=engine._device) for name in names]
        batch = Batch(engine._model.backbone, rows, dict(zip(rows, given, strict=True)))
        logits = batch.logits().log_softmax(-1).split([row.frames for row in rows])
        for name, ours in dict(zip(names, logits, strict=True)).items():
            self.assert_close("logits", name, ours)
        return batch._packing.in_graph

    def check_samples(self, engine):
        rows = [torch.tensor(codes, device=engine._device) for codes in self.codes.values()]
        samples, places = engine._model.decoder(rows)
        for name, place in zip(self.codes, places, strict=True):
            self.assert_close("samples", name, samples[place])


def test_tiny_on_the_cpu(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(ops, "choose_dtype", lambda device: torch.bfloat16)
    engine = make_engine(folder)
    comparison = Comparison(engine, folder, tmp_path, "cpu")
    assert np.array_equal(comparison.clip.codes, comparison.theirs["clip"])
    comparison.check_logits(engine, 2)
    comparison.check_samples(engine)


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    root = Path(os.environ.get("QUIRE_CHECKPOINTS") or tmp_path_factory.mktemp("full"))
    return checkpoints.cached("OmniVoice", root, device="cuda")


@pytest.fixture(scope="module")
def on_card(full_size, tmp_path_factory):
    engine = make_engine(full_size, device="cuda")
    comparison = Comparison(engine, full_size, tmp_path_factory.mktemp("makers"), "cuda")
    engine.close()
    return comparison


@pytest.mark.gpu
def test_a_clips_codes(on_card):
    # TF32 turns a few near ties, and a turned code changes the rest of its frame.
    assert np.mean(on_card.clip.codes[:, 0] == on_card.theirs["clip"][:, 0]) > 0.9


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["graph", "flashinfer", "torch-graph", "torch"])
def test_full_size(mode, full_size, on_card):
    if mode in ("graph", "flashinfer"):
        pytest.importorskip("flashinfer")
    engine = make_engine(full_size, device="cuda", mode=mode)
    try:
        assert engine.acceleration.reasons == ()
        assert on_card.check_logits(engine, 1) == ("graph" in mode)
        assert not on_card.check_logits(engine, 14)
        on_card.check_samples(engine)

        for seed, request in enumerate(REQUESTS):
            engine.add(replace(request, sampling=Sampling(temperature=seed / 2)))
            engine.step()
        takes = {take.id: take for take in drain(engine)}
        for request in REQUESTS:
            assert isinstance(takes[request.id], Speech), takes[request.id]
            assert takes[request.id].duration == pytest.approx(request.duration + 0.2, abs=0.05)
    finally:
        engine.close()
