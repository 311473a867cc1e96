"""Each of our precisions, held to the way that the makers run the model: in fp16, with an fp32 codec.

Logits: our fp16 is no further from fp32 than twice their fp16 is. bf16, the default, has three bits fewer,
and is allowed eight times that. Samples: their codec is the reference, so our error is a share of its level.

On a card this runs at full size in every mode. QUIRE_CHECKPOINTS names a folder in which to keep the
checkpoint.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from engine import Request, Sampling, Speech, Voice, load
from engine.omnivoice.batch import Batch
from scripts import checkpoints
from tests.engine.omnivoice.helpers import ask_makers, clone, drain, make_engine, speak

DTYPES = ("float32", "float16")
LOGITS_FACTOR = {"fp16": 2, "bf16": 16}
# The full-size codec measures 1.6% in bf16, and 0.2% with the 10 bits that a card's TF32 convolutions keep.
SAMPLES_SHARE = {"fp16": 0.01, "bf16": 0.04}
VOICE = clone(1, seconds=2)
REQUESTS = [
    Request(
        id="clone", text="The rain fell on the garden all night.", voice=VOICE, language="en", duration=6
    ),
    Request(id="design", text="Good morning.", voice=Voice(description="female"), duration=1.5),
    Request(id="automatic", text="Nobody knew the way home.", duration=3),
]


def rms(values):
    return np.sqrt(np.mean(values**2))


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
            questions["samples", request.id] = ("float16", "decode", codes)
        self.theirs = ask_makers(folder, scratch, questions, device)

    def check_logits(self, engine, precision, copies):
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
            exact, rounded = (self.theirs["logits", name, dtype] for dtype in DTYPES)
            distance, theirs = rms(ours.cpu().numpy() - exact), rms(rounded - exact)
            print(f"{precision} logits of {name}: {distance:.2e} from fp32; the makers' fp16 is {theirs:.2e}")
            assert distance <= LOGITS_FACTOR[precision] * theirs < 0.4 * exact.std()
        return batch._packing.in_graph

    def check_samples(self, engine, precision):
        rows = [torch.tensor(codes, device=engine._device) for codes in self.codes.values()]
        samples, places = engine._model.decoder(rows)
        for name, place in zip(self.codes, places, strict=True):
            theirs = self.theirs["samples", name]
            share = rms(samples[place].cpu().numpy() - theirs) / theirs.std()
            print(f"{precision} samples of {name}: the error is {share:.2e} of the makers' samples")
            assert share <= SAMPLES_SHARE[precision]


@pytest.fixture(scope="module")
def on_cpu(folder, tmp_path_factory):
    return Comparison(make_engine(folder), folder, tmp_path_factory.mktemp("makers"), "cpu")


@pytest.mark.parametrize(
    ("precision", "backbone", "codec"),
    [("bf16", torch.bfloat16, torch.bfloat16), ("fp16", torch.float16, torch.float32)],
)
def test_tiny_on_the_cpu(precision, backbone, codec, folder, on_cpu):
    engine = load(folder, device="cpu", precision=precision)
    assert (engine._model.backbone.ops.dtype, engine._model.decoder._ops.dtype) == (backbone, codec)
    assert np.array_equal(engine._model.encoder(VOICE.clip).codes, on_cpu.theirs["clip"])
    on_cpu.check_logits(engine, precision, 2)
    on_cpu.check_samples(engine, precision)
    assert isinstance(speak(engine, replace(REQUESTS[1], sampling=Sampling(steps=4))), Speech)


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
@pytest.mark.parametrize("precision", LOGITS_FACTOR)
def test_full_size(precision, mode, full_size, on_card):
    if mode in ("graph", "flashinfer"):
        pytest.importorskip("flashinfer")
    engine = make_engine(full_size, device="cuda", mode=mode, precision=precision)
    try:
        assert engine.acceleration.reasons == ()
        assert on_card.check_logits(engine, precision, 1) == ("graph" in mode)
        assert not on_card.check_logits(engine, precision, 14)
        on_card.check_samples(engine, precision)

        for seed, request in enumerate(REQUESTS):
            engine.add(replace(request, sampling=Sampling(temperature=seed / 2)))
            engine.step()
        takes = {take.id: take for take in drain(engine)}
        for request in REQUESTS:
            assert isinstance(takes[request.id], Speech), takes[request.id]
            assert takes[request.id].duration == pytest.approx(request.duration + 0.2, abs=0.05)
    finally:
        engine.close()
