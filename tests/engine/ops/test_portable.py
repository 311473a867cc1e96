"""The switch that takes the portable path on a Hopper card."""

import importlib.util
import sys
from unittest import mock

import pytest
import torch

pytest.importorskip("triton")

from engine.errors import DeviceError
from engine.ops import fused, make_ops, portable
from engine.ops.kernels import common, convolution
from engine.ops.types import Conv, Heads

CARD = torch.device("cuda")


def choices(monkeypatch, capability, switch):
    """A tile, a launch and FlashInfer's back end, on a card of that capability."""
    monkeypatch.setattr(common, "capability", lambda _: capability)
    monkeypatch.setenv(portable.SWITCH, switch)
    monkeypatch.setattr(torch.cuda, "Event", mock.Mock())
    monkeypatch.setitem(sys.modules, "flashinfer", library := mock.Mock())
    # A private copy, so that no other test meets the stand-in library.
    spec = importlib.util.find_spec("engine.ops.flashinfer")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.FlashInferPackedAttention(mock.Mock(device=CARD), Heads(16, 8, 128), causal=False)
    return (
        convolution.choose_tile(Conv(torch.empty(384, 7 * 384), torch.empty(384), 7), False, CARD),
        common.early_launch(torch.empty(1, 8)),
        library.BatchPrefillWithRaggedKVCacheWrapper.call_args.kwargs["backend"],
    )


def test_with_the_switch_hopper_chooses_as_an_ampere_card_does(monkeypatch):
    ampere = choices(monkeypatch, (8, 6), "")
    assert choices(monkeypatch, (9, 0), "1") == ampere
    assert ampere[-1] == "fa2"
    assert all(own != other for own, other in zip(choices(monkeypatch, (9, 0), "0"), ampere, strict=True))


def test_the_switch_is_logged_and_reported(monkeypatch, caplog):
    monkeypatch.setattr(common, "capability", lambda _: (9, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(fused, "FusedOps", mock.Mock())
    monkeypatch.setenv(portable.SWITCH, "0")
    assert make_ops("torch-graph", CARD)[1] == ()
    monkeypatch.setenv(portable.SWITCH, "1")
    assert make_ops("torch-graph", CARD)[1] == (portable.REASON,)
    assert caplog.messages == [portable.REASON]


def test_another_value_is_refused(monkeypatch):
    monkeypatch.setenv(portable.SWITCH, "yes")
    with pytest.raises(DeviceError, match="QUIRE_PORTABLE must be 0 or 1, not 'yes'"):
        make_ops("torch", torch.device("cpu"))
