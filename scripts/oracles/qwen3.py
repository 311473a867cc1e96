"""Loads a checkpoint with the makers' `qwen_tts`, in a process started with `oracles.environment`."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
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


def stand_in_for_unused_imports() -> None:
    """The package imports much that the 12 Hz models never call."""
    # transformers looks for optional packages once, and must not find the stand-ins.
    import transformers.processing_utils  # noqa: F401
    from transformers import MimiModel  # noqa: F401

    for name in ("sox", "onnxruntime", "torchaudio", "torchaudio.compliance", "torchaudio.compliance.kaldi"):
        if name not in sys.modules:
            _stand_in(name)
    if importlib.util.find_spec("librosa"):
        # Its mel filters and resampler are plain numpy and soxr, but importing them would compile the rest.
        _stand_in("numba", **dict.fromkeys(("jit", "stencil", "vectorize", "guvectorize"), _uncompiled))
    else:
        # Clips must then be at 24 kHz already.
        _stand_in("librosa")
        _stand_in("librosa.filters", mel=_mel)


def load(folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> Any:
    """A `Qwen3TTSModel`, which tokenises as it would if it had been loaded by its hub name."""
    if "qwen_tts" not in sys.modules:
        stand_in_for_unused_imports()
    from qwen_tts import Qwen3TTSModel
    from transformers import Qwen2TokenizerFast

    placement = {} if device == "cpu" else {"device_map": device}
    model = Qwen3TTSModel.from_pretrained(str(folder), dtype=dtype, **placement)
    # Given a folder, transformers 4.57 swaps in Mistral's split pattern.
    model.processor.tokenizer = Qwen2TokenizerFast.from_pretrained(folder)
    return model
