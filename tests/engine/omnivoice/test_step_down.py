"""The real engine steps down for each cause. The card is pretended; all modes use the plain operations."""

from dataclasses import replace

import pytest
import torch

from engine import DeviceError, Request, Sampling, Speech, load, loading
from engine.accel import Host
from engine.omnivoice import engine as omnivoice
from engine.omnivoice.backbone import Backbone
from engine.ops import Ops
from tests.engine.omnivoice.helpers import speak

CARD = Host(device="cpu", device_name="A card", capability=(9, 0), flashinfer=True, kernels=True)


class CompilesBadly(Ops):
    """Like FlashInfer, it compiles at its first plan."""

    def packed_attention(self, heads, **settings):
        attention = super().packed_attention(heads, **settings)
        attention.plan = self.compile
        return attention

    def compile(self, lengths):
        raise RuntimeError("Ninja build failed.\n[1/9] nvcc prefill.cu\nerror: unsupported GNU version")


@pytest.fixture
def pretend(monkeypatch):
    def no_room(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    def setup(preference="", compiles=True, graphs_fit=True, **card):
        def make_ops(mode, device, *_):
            kind = Ops if compiles or mode.startswith("torch") else CompilesBadly
            return kind(device, torch.float32), ()

        monkeypatch.setenv("OMNIVOICE_FLASHINFER", preference)
        monkeypatch.setattr(loading, "inspect_host", lambda device: replace(CARD, **card))
        monkeypatch.setattr(omnivoice, "make_ops", make_ops)
        if not graphs_fit:
            monkeypatch.setattr(Backbone, "use_graphs", no_room)

    return setup


@pytest.mark.parametrize(
    ("host", "mode", "reason"),
    [
        ({"flashinfer": False}, "torch-graph", "FlashInfer is not installed"),
        ({"compiles": False, "preference": "graph"}, "torch-graph", "unsupported GNU version"),
        ({"capability": (7, 5), "preference": "1"}, "torch-graph", "compute capability 7.5"),
        ({"graphs_fit": False}, "flashinfer", "too little memory"),
        ({"preference": "0"}, "torch-graph", "OMNIVOICE_FLASHINFER=0"),
        ({"preference": "1"}, "flashinfer", "OMNIVOICE_FLASHINFER=1"),
    ],
)
def test_it_steps_down_says_why_and_speaks(folder, pretend, caplog, host, mode, reason):
    pretend(**host)
    engine = load(folder)
    assert engine.acceleration.mode == mode
    assert reason in engine.acceleration.reasons[-1]
    assert reason in caplog.text
    request = Request(id="a", text="Yes.", duration=0.4, sampling=Sampling(steps=2))
    assert isinstance(speak(engine, request), Speech)


def test_a_mode_that_is_named_fails_instead(folder, pretend):
    pretend(compiles=False)
    with pytest.raises(DeviceError, match=r"flashinfer failed: .*unsupported GNU version"):
        load(folder, accel="flashinfer")
