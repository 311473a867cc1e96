"""The FP8 tier, on weights with outliers planted where trained ones have them.

The plain emulation is the definition. On a card, the kernels may stray from bf16 a quarter more than it does.
"""

import os
import zlib
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from engine import DeviceError, Request, Sampling
from engine.catalog import describe
from engine.divergence import divergence
from engine.loading import load
from engine.ops import fp8, make_ops
from engine.ops.types import Heads, Layer, Norm, Rotation, rotary_table
from engine.runtime.weights import Weights
from scripts import checkpoints
from scripts.benchmark import workload
from tests.engine.qwen3 import cases
from tests.engine.qwen3.teacher import Teacher

OUTLIER = 32


@pytest.fixture
def outliers(monkeypatch):
    """A few channels of every product's input, and of the keys, are far larger; the weights undo it."""
    host = Weights.host
    larger = ("layernorm.weight", "k_norm.weight")
    smaller = tuple(
        f"{part}.weight" for part in ("q_proj", "k_proj", "v_proj", "gate_proj", "up_proj", "q_norm")
    )

    def planted(weights, name, *shape):
        tensor = host(weights, name, *shape)
        if name.startswith(("talker.", "llm.")) and name.endswith(larger + smaller):
            tensor = tensor.clone()
            # Both channels of a rotated pair.
            tensor[..., 3 :: shape[-1] // 2] *= OUTLIER if name.endswith(larger) else 1 / OUTLIER
        return tensor

    monkeypatch.setattr(Weights, "host", planted)


def qwen3_logits(folder, crowd, **options):
    codes = np.random.default_rng(0).integers(2048, size=(12, 16))
    teacher = Teacher({0: codes}, "cuda")

    def taught_ops(*arguments):
        ops, reasons = make_ops(*arguments)
        teacher.attach(ops)
        return ops, reasons

    seconds = len(codes) * cases.FRAME
    with mock.patch("engine.qwen3.engine.make_ops", taught_ops), closing(load(folder, **options)) as engine:
        for n, line in enumerate(workload.lines(600)[:crowd]):
            engine.add(Request(id=str(n), text=line.text, seed=n, min_seconds=seconds, max_seconds=seconds))
        while engine.pending:
            engine.step()
    return teacher.seen(0)


def omnivoice_logits(folder, crowd, **options):
    seen = []
    with closing(load(folder, **options)) as engine:
        engine.tap_logits(lambda logits: seen.append(logits[:100].cpu().numpy()) or logits)
        for n in range(1 + crowd // 10):
            engine.add(Request(id=str(n), text=cases.LONG, duration=8, sampling=Sampling(steps=2)))
        engine.step()
    return seen[0]


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "logits"), [(cases.PRESETS, qwen3_logits), ("OmniVoice", omnivoice_logits)])
def test_the_kernels_stray_no_further_than_the_emulation(name, logits, outliers, tmp_path):
    folder = checkpoints.cached(name, Path(os.environ.get("QUIRE_CHECKPOINTS") or tmp_path), device="cuda")
    reference = logits(folder, 1, accel="torch", gpu_memory=12)

    def distance(crowd, accel):
        found = logits(folder, crowd, accel=accel, precision="fp8", gpu_memory=12)
        return float(np.linalg.norm(found - reference) / np.linalg.norm(reference))

    emulated, alone, crowded = distance(1, "torch"), distance(1, "torch-graph"), distance(600, "torch-graph")
    print(f"\n{name} from bf16: emulated {emulated:.4f}, alone {alone:.4f}, in a crowd {crowded:.4f}")
    # Unrelated logits would be at 1.4.
    assert max(alone, crowded) <= 1.25 * emulated < 0.5


@pytest.mark.parametrize("name", [cases.PRESETS, "OmniVoice"])
def test_the_divergence_is_small_and_nothing_from_the_same_precision(
    name, outliers, tiny_checkpoint, monkeypatch
):
    monkeypatch.setattr("engine.divergence._SECONDS", 0.3)
    info = describe(str(tiny_checkpoint(name)))
    assert divergence(info, [cases.SHORT], "fp32", device="cpu") == (0, 1)
    found = divergence(info, [cases.SHORT], "fp8", device="cpu")
    assert 0 < found.nats < 0.2 and found.agreement > 0.5


@pytest.mark.parametrize("normed", [True, False])
def test_no_input_overflows_the_cache(normed):
    """The worst input points along a row of the weights."""
    torch.manual_seed(zlib.crc32(b"cache"))
    ops, heads, width = make_ops("torch", torch.device("cpu"))[0], Heads(2, 1, 16), 64
    gains, head_norms = Norm(torch.randn(width) * 5, 1e-6), [Norm(torch.randn(16) * 90, 1e-6)] * 2 * normed
    rotation, qkv = (
        Rotation(heads, rotary_table(16, 1e4, 64, ops.device), *head_norms),
        torch.randn(64, width),
    )
    out = torch.randn(width, 32)
    layer = fp8.quantise_layer(Layer(gains, qkv, rotation, out, gains, qkv, out))
    found = ops.norm_linear(qkv * gains.weight, gains, layer.qkv)
    ops.rotate(found, layer.rotation, torch.arange(64))
    for cached in heads.split(found)[1:]:
        assert fp8.LARGEST / 8 < cached.abs().max() < fp8.LARGEST


def test_an_older_card_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (8, 6))
    with pytest.raises(DeviceError, match=r"fp8 needs a card of compute capability 8\.9"):
        make_ops("graph", torch.device("cuda"), "fp8")
