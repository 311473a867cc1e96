"""Loads a checkpoint with the makers' `omnivoice`, in a process started with `oracles.environment`."""

import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import torch


def load(folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> Any:
    """An `OmniVoice`. As shipped, `dtype` leaves its codec in fp32."""
    if torch.version.cuda is None:
        # PyPI's torchaudio is compiled for CUDA. The resampler, which is all that is called, is plain torch.
        sys.modules.setdefault("torchaudio._extension", MagicMock(_IS_TORCHAUDIO_EXT_AVAILABLE=False))
    from omnivoice import OmniVoice

    return OmniVoice.from_pretrained(str(folder), dtype=dtype, device_map=device).eval()
