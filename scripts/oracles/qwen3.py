"""Loads a checkpoint with the makers' `qwen_tts`, in a process started with `oracles.environment`."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch


def _stand_in(name: str, **members: Any) -> None:
    module = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=True))
    vars(module).update(members)
    sys.modules[name] = module


def _uncompiled(*arguments: Any, **_: Any) -> Any:
    return arguments[0] if arguments and callable(arguments[0]) else lambda function: function


def _mel(*, sr: int, n_fft: int, n_mels: int, fmin: float, fmax: float) -> Any:
    from transformers.audio_utils import mel_filter_bank

    return mel_filter_bank(n_fft // 2 + 1, n_mels, fmin, fmax, sr, norm="slaney", mel_scale="slaney").T


def import_package() -> Any:
    """Imports `qwen_tts`, with stand-ins for the packages that only its 25 Hz models call."""
    if "qwen_tts" in sys.modules:
        return sys.modules["qwen_tts"]
    # transformers looks for optional packages as it is imported, and must not find the stand-ins.
    import transformers.processing_utils
    from transformers import AutoFeatureExtractor, AutoProcessor, MimiModel  # noqa: F401

    unused = ("sox", "onnxruntime", "torchaudio", "torchaudio.compliance", "torchaudio.compliance.kaldi")
    stand_ins: dict[str, dict[str, Any]] = {name: {} for name in unused if name not in sys.modules}
    if importlib.util.find_spec("librosa"):
        # Its mel filters and resampler are plain numpy and soxr, but importing them would compile the rest.
        _stand_in("numba", **dict.fromkeys(("jit", "stencil", "vectorize", "guvectorize"), _uncompiled))
    else:
        # Clips must then be at 24 kHz already.
        stand_ins |= {"librosa": {}, "librosa.filters": {"mel": _mel}}
    for name, members in stand_ins.items():
        _stand_in(name, **members)
    try:
        package = importlib.import_module("qwen_tts")
    finally:
        for name in stand_ins:
            del sys.modules[name]
    if not transformers.__version__.startswith("4."):
        _mend_default_rope()
    return package


def _mend_default_rope() -> None:
    """`qwen-tts-hf` registers a default that fails on Mimi's config, which transformers 5.17 gives it."""
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    theirs = ROPE_INIT_FUNCTIONS["default"]

    def default(config: Any, *arguments: Any, **options: Any) -> Any:
        if not hasattr(config, "rope_theta"):
            config = SimpleNamespace(
                rope_theta=config.rope_parameters["rope_theta"], head_dim=config.head_dim
            )
        return theirs(config, *arguments, **options)

    ROPE_INIT_FUNCTIONS["default"] = default


def load(folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> Any:
    """A `Qwen3TTSModel`, which tokenises as it would if it had been loaded by its hub name."""
    from transformers import Qwen2TokenizerFast  # type: ignore[attr-defined]

    placement = {} if device == "cpu" else {"device_map": device}
    model = import_package().Qwen3TTSModel.from_pretrained(str(folder), dtype=dtype, **placement)
    # Given a folder, transformers 4.57 swaps in Mistral's split pattern.
    model.processor.tokenizer = Qwen2TokenizerFast.from_pretrained(folder)
    return model
