import logging
import subprocess
import sys
import weakref
from dataclasses import replace

import pytest

from engine import DeviceError, MemoryBudgetError, ModelError, accel, acceleration, cards, load
from engine.accel import Host, choose_modes, start
from tests.scripted import ScriptedEngine

CARD = Host(device="cuda", device_name="Card", capability=(9, 0), cuda="13.0", flashinfer=True, kernels=True)
FAILED_COMPILE = RuntimeError(
    "Ninja build failed. Ninja output:\n[1/3] nvcc -c prefill.cu\n"
    "prefill.cu:1:10: fatal error: curand.h: No such file or directory\nninja: build stopped."
)
OUT_OF_MEMORY = RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.fixture(autouse=True)
def no_preference(monkeypatch):
    monkeypatch.delenv("OMNIVOICE_FLASHINFER", raising=False)


def started(host, faults=None, accel="auto"):
    def build(mode):
        if mode in (faults or {}):
            raise faults[mode]
        engine = ScriptedEngine()
        engine.acceleration = replace(engine.acceleration, mode=mode)
        return engine

    return start(choose_modes(accel, host), build).acceleration


def test_a_well_equipped_card_runs_graphs_and_says_so(caplog):
    with caplog.at_level(logging.INFO):
        active = started(CARD)
    assert (active.mode, active.reasons) == ("graph", ())
    assert "runs in mode graph on Card" in caplog.text


@pytest.mark.parametrize(
    ("lack", "faults", "mode", "reason"),
    [
        ({"flashinfer": False}, {}, "torch-graph", "not installed: pip install flashinfer-python"),
        ({"kernels": False}, {}, "torch-graph", "post1 --index-url https://flashinfer.ai/whl/cu130"),
        ({"capability": (7, 5)}, {}, "torch-graph", "compute capability 7.5, and FlashInfer needs 8.0"),
        ({}, dict.fromkeys(("graph", "flashinfer"), FAILED_COMPILE), "torch-graph", "fatal error: curand.h"),
        ({}, {"graph": OUT_OF_MEMORY}, "flashinfer", "Not graph: too little memory."),
        ({}, {"graph": MemoryBudgetError("0.3 GiB too small")}, "flashinfer", "too little memory. 0.3 GiB"),
    ],
)
def test_each_cause_steps_down_with_its_reason_and_fails_a_named_mode(lack, faults, mode, reason, caplog):
    host = replace(CARD, **lack)
    active = started(host, faults)
    assert active.mode == mode
    assert reason in active.reasons[0] and "\n" not in active.reasons[0]
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [*active.reasons]
    with pytest.raises(DeviceError, match=reason.split()[-1]):
        started(host, faults, accel="graph")


@pytest.mark.parametrize(
    ("value", "equipped", "bare"),
    [
        ("0", "torch-graph", "torch-graph"),
        ("1", "flashinfer", "torch-graph"),
        ("GRAPH", "graph", "torch-graph"),
    ],
)
def test_the_variable_prefers_a_mode_and_keeps_the_step_down(value, equipped, bare, monkeypatch):
    monkeypatch.setenv("OMNIVOICE_FLASHINFER", value)
    assert started(CARD).mode == equipped
    assert started(replace(CARD, flashinfer=False)).mode == bare
    assert started(CARD, accel="graph").mode == "graph"


def test_a_wrong_variable_mode_or_device_is_refused(monkeypatch):
    with pytest.raises(DeviceError, match="Unknown mode 'fast'"):
        acceleration(accel="fast", device="cpu")
    with pytest.raises(DeviceError, match="Unknown device 'mps'"):
        acceleration(device="mps")
    monkeypatch.setenv("OMNIVOICE_FLASHINFER", "yes")
    with pytest.raises(DeviceError, match="must be 0, 1 or graph, not 'yes'"):
        acceleration(device="cpu")


def test_when_no_mode_fits_the_error_is_about_memory():
    with pytest.raises(MemoryBudgetError, match="too little memory"):
        started(CARD, dict.fromkeys(accel.MODES, OUT_OF_MEMORY))


def test_a_bad_checkpoint_is_no_reason_to_step_down():
    with pytest.raises(ModelError):
        started(CARD, {"graph": ModelError("A tensor is missing.")})


def test_a_failed_attempts_memory_is_free_before_the_next():
    attempts = []

    def build(mode):
        assert all(attempt() is None for attempt in attempts)
        engine = ScriptedEngine()
        attempts.append(weakref.ref(engine))
        if mode == "graph":
            raise RuntimeError("CUDA out of memory.")
        return engine

    assert len(start(choose_modes("auto", CARD), build).acceleration.reasons) == 1


@pytest.mark.parametrize(
    ("name", "family"), [("OmniVoice", "omnivoice"), ("Qwen3-TTS-12Hz-1.7B-Base", "qwen3")]
)
def test_both_families_load_through_the_step_down(name, family, tiny_checkpoint, monkeypatch):
    from engine.ops import make_ops

    faults = {"graph": FAILED_COMPILE, "flashinfer": ImportError("libcudart"), "torch-graph": OUT_OF_MEMORY}

    def failing(mode, *rest):
        if mode in faults:
            raise faults[mode]
        return make_ops(mode, *rest)

    monkeypatch.setattr("engine.loading.inspect_host", lambda _: replace(CARD, device="cpu"))
    monkeypatch.setattr(f"engine.{family}.engine.make_ops", failing)
    active = load(tiny_checkpoint(name)).acceleration
    assert active.mode == "torch"
    assert [reason.split(":")[0] for reason in active.reasons] == [f"Not {mode}" for mode in faults]


@pytest.mark.parametrize(("build", "remedy"), [(None, "CPU build"), ("13.0", "Update the driver")])
def test_a_card_that_torch_cannot_use_is_an_error_not_another_model(build, remedy, monkeypatch):
    monkeypatch.setattr(accel, "count_cards", lambda: 1)
    monkeypatch.setattr("engine.catalog.choice.count_cards", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.version.cuda", build)
    with pytest.raises(DeviceError, match=remedy):
        load()


@pytest.mark.parametrize(("visible", "count"), [(None, 2), ("1", 1), ("", 0), ("-1", 0)])
def test_cards_are_counted_from_the_drivers_list(visible, count, tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'GPU 0: A (UUID: a)\n  MIG 1g Device 0\nGPU 1: B (UUID: b)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert cards.count_cards() == count


def test_without_a_card_the_remedy_for_no_torch_is_its_cpu_build(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("engine.loading.is_installed", lambda module: module != "torch")
    with pytest.raises(ModelError, match=r"needs torch: .*/whl/cpu"):
        load("qwen3")


def test_the_package_and_the_commands_import_neither_torch_nor_ray():
    code = (
        "import sys, engine, pipeline.cli.say, pipeline.cli.serve, pipeline.cli.voices, pipeline.cli.doctor\n"
        "engine.acceleration(device='cpu')\n"
        "sys.exit(' '.join({'torch', 'ray'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
