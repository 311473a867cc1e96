"""From a folder to a scorer's model."""

from __future__ import annotations

import pickle
from pathlib import Path

import torch
import transformers
from safetensors import SafetensorError

from engine import ModelError
from pipeline.checks.asr.loading import is_small_budget
from pipeline.checks.scores.models import RESEMBLYZER_FILE
from pipeline.checks.scores.networks.aesthetics import Aesthetics
from pipeline.checks.scores.networks.network import Network, Runner
from pipeline.checks.scores.networks.speakers import Resemblyzer, XVector

_GIB = 2**30
_UNTRACKED_GIB = 0.1
"""Kernels, the graph and FFT plans, which torch's allocator does not count."""
_TAKES = {
    "similarity": f"`resemblyzer`, a folder with its {RESEMBLYZER_FILE}, or a transformers x-vector model",
    "quality": "a model in the layout of facebook/audiobox-aesthetics",
}
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, RuntimeError, EOFError, pickle.PickleError)


def load_warm(
    score: str, name: str, folder: Path, device: str, gpu_memory: float | None
) -> tuple[Runner, float]:
    """Also gives the GiB of GPU memory that it needs."""
    network = read_network(score, name, folder)
    if device == "cpu":
        return Runner(network, device, torch.float32), 0.0
    before, card = torch.cuda.memory_reserved(device), torch.cuda.get_device_properties(device)
    # WavLM's attention can overflow float16.
    half = torch.bfloat16 if card.major >= 8 else torch.float32
    runner = Runner(network, device, half, small=is_small_budget(device, gpu_memory))
    runner.warm()
    return runner, max(torch.cuda.memory_reserved(device) - before, 0) / _GIB + _UNTRACKED_GIB


def read_network(score: str, name: str, folder: Path) -> Network:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if score == "quality":
            return Aesthetics(folder)
        return Resemblyzer.read(file) if (file := folder / RESEMBLYZER_FILE).exists() else XVector(folder)
    except (*_UNREADABLE, SafetensorError) as error:
        cause = (
            f"it has no {error}." if isinstance(error, KeyError) else str(error).strip().partition("\n")[0]
        )
        advice = f"--{score}-model takes {_TAKES[score]}."
        raise ModelError(f"Cannot load the {score} model {name}: {cause.rstrip('.')}. {advice}") from error
