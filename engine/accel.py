"""Chooses the acceleration mode, and steps down with a reason where one does not work."""

from __future__ import annotations

import gc
import importlib.util
import logging
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from engine.cards import count_cards
from engine.errors import DeviceError, EngineError, MemoryBudgetError, ModelError
from engine.protocol import Acceleration, Engine, Mode

log = logging.getLogger(__name__)

FLASHINFER, _TORCH = "flashinfer-python==0.6.15.post1", "'torch<2.14'"
"""Advice keeps to the versions that were run."""
MODES: tuple[Mode, ...] = ("graph", "flashinfer", "torch-graph", "torch")
PREFERENCE = "OMNIVOICE_FLASHINFER"

_PREFERRED: dict[str, Mode] = {"0": "torch-graph", "1": "flashinfer", "graph": "graph"}
_FLASHINFER_MODES = ("graph", "flashinfer")
_FLASHINFER_CAPABILITY = (8, 0)


@dataclass(frozen=True, kw_only=True)
class Host:
    """What decides the mode."""

    device: str
    device_name: str = "CPU"
    capability: tuple[int, int] | None = None
    """None on the CPU."""
    cuda: str = ""
    """The CUDA version that torch was built for."""
    flashinfer: bool = False
    kernels: bool = False
    """Whether FlashInfer has nvcc or its precompiled kernels."""


@dataclass(frozen=True, kw_only=True)
class ModeChoice:
    """The modes to try, best first, and why the better ones are left out."""

    host: Host
    modes: tuple[Mode, ...]
    reasons: tuple[str, ...] = ()


def acceleration(*, accel: str = "auto", device: str | None = None) -> Acceleration:
    """The mode that `load` would try first here, and why no better one. Loads no model."""
    choice = choose_modes(accel, inspect_host(device))
    return Acceleration(mode=choice.modes[0], device_name=choice.host.device_name, reasons=choice.reasons)


def inspect_host(device: str | None = None) -> Host:
    """Looks at `device`; by default at the first card, or the CPU where there is none."""
    device = str("" if device is None else device) or ("cuda" if count_cards() else "cpu")
    if device == "cpu":
        return Host(device=device)
    kind, _, index = device.partition(":")
    if kind != "cuda" or (index and not index.isdecimal()):
        raise DeviceError(f"Unknown device {device!r}. Use cpu, cuda or cuda:N.")
    if not is_installed("torch"):
        raise DeviceError(f"The GPU needs torch, which is not installed: {how_to_install_torch()}")
    import torch

    if not torch.cuda.is_available():
        raise DeviceError(_why_no_cuda(torch.version.cuda))
    if int(index or 0) >= torch.cuda.device_count():
        raise DeviceError(f"There is no {device}: torch sees {torch.cuda.device_count()} card(s).")
    return Host(
        device=device,
        device_name=torch.cuda.get_device_name(device),
        capability=torch.cuda.get_device_capability(device),
        cuda=torch.version.cuda or "",
        flashinfer=is_installed("flashinfer"),
        kernels=is_installed("flashinfer_jit_cache") or find_nvcc() is not None,
    )


def choose_modes(accel: str, host: Host) -> ModeChoice:
    if accel != "auto":
        if accel not in MODES:
            raise DeviceError(f"Unknown mode {accel!r}. Use auto, {', '.join(MODES)}.")
        mode = MODES[MODES.index(accel)]
        if obstacle := _obstacle(mode, host):
            raise DeviceError(f"The mode {mode} cannot run: {obstacle}")
        return ModeChoice(host=host, modes=(mode,))
    best, reasons = _preference()
    obstacles = {mode: _obstacle(mode, host) for mode in MODES[MODES.index(best) :]}
    for obstacle in dict.fromkeys(filter(None, obstacles.values())):
        barred = [mode for mode in obstacles if obstacles[mode] == obstacle]
        reasons.append(f"Not {', '.join(barred)}: {obstacle}")
    modes = tuple(mode for mode, obstacle in obstacles.items() if not obstacle)
    return ModeChoice(host=host, modes=modes, reasons=tuple(reasons))


def start(choice: ModeChoice, build: Callable[[Mode], Engine]) -> Engine:
    """The engine in the first mode of the choice that works."""
    reasons = list(choice.reasons)
    for reason in reasons:
        log.log(logging.WARNING if choice.host.capability else logging.DEBUG, reason)
    for mode in choice.modes:
        try:
            engine = build(mode)
            break
        except ModelError:
            raise  # A bad checkpoint fails in every mode.
        except Exception as error:
            if mode == choice.modes[-1]:
                if isinstance(error, EngineError):
                    raise
                kind = MemoryBudgetError if _is_out_of_memory(error) else DeviceError
                raise kind(f"The mode {mode} failed: {_cause(error)}") from error
            reasons.append(f"Not {mode}: {_cause(error)}")
            log.warning(reasons[-1])
        # Not inside `except`, where the traceback still holds the failed attempt's tensors.
        free_memory()
    engine.acceleration = replace(engine.acceleration, reasons=(*reasons, *engine.acceleration.reasons))
    log.info("%s runs in mode %s on %s.", engine.info.label, mode, choice.host.device_name)
    return engine


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def how_to_install_torch() -> str:
    """On Linux, PyPI's torch is a CUDA build of several gigabytes, which only a card has use for."""
    if count_cards():
        return f"pip install {_TORCH} transformers {FLASHINFER}"
    if sys.platform != "linux":
        return f"pip install {_TORCH} transformers"
    return (
        f"pip install {_TORCH} --index-url https://download.pytorch.org/whl/cpu && pip install transformers"
    )


def find_nvcc() -> str | None:
    """Where FlashInfer looks for it."""
    homes = (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda")
    found = (shutil.which("nvcc", path=Path(home, "bin")) for home in homes if home)
    return shutil.which("nvcc") or next(filter(None, found), None)


def _preference() -> tuple[Mode, list[str]]:
    value = os.environ.get(PREFERENCE, "").strip().lower()
    if value and value not in _PREFERRED:
        raise DeviceError(f"{PREFERENCE} must be 0, 1 or graph, not {value!r}.")
    best = _PREFERRED.get(value, "graph")
    return best, [] if best == "graph" else [f"{PREFERENCE}={value} prefers {best}."]


def _obstacle(mode: Mode, host: Host) -> str | None:
    if mode == "torch":
        return None
    if host.capability is None:
        return "the device is the CPU, not an NVIDIA card."
    if mode not in _FLASHINFER_MODES:
        return None
    if host.capability < _FLASHINFER_CAPABILITY:
        major, minor = host.capability
        return f"{host.device_name} has compute capability {major}.{minor}, and FlashInfer needs 8.0."
    if not host.flashinfer:
        return f"FlashInfer is not installed: pip install {FLASHINFER}"
    if not host.kernels:
        return (
            "FlashInfer has neither nvcc nor precompiled kernels: "
            f"pip install {FLASHINFER.replace('python', 'jit-cache')} "
            f"--index-url https://flashinfer.ai/whl/cu{host.cuda.replace('.', '')}"
        )
    return None


def _why_no_cuda(built_for: str | None) -> str:
    if not count_cards():
        return "No NVIDIA card was found. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or use --device cpu."
    if built_for is None:
        return (
            f"There is an NVIDIA card, but this torch is a CPU build: pip install --force-reinstall {_TORCH}"
        )
    return (
        f"This torch is built for CUDA {built_for} and cannot use the card; most often the driver is older. "
        "Update the driver, or install a build for the CUDA version that `nvidia-smi` shows or an older one. "
        "An RTX 50 card needs 12.8 or later. For example: "
        "pip install --force-reinstall torch==2.11.0 --index-url https://download.pytorch.org/whl/cu128"
    )


def _is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryBudgetError | MemoryError) or "out of memory" in str(error).lower()


def _cause(error: Exception) -> str:
    """One line. A compiler's output is hundreds, of which the first with `error` says most."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()] or [""]
    line = next((line for line in lines if "error" in line.lower()), lines[0])[:400]
    if _is_out_of_memory(error):
        return f"too little memory. {line}"
    return line if isinstance(error, EngineError) else f"{type(error).__name__}: {line}"


def free_memory() -> None:
    gc.collect()
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
