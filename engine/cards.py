"""Finds NVIDIA cards without importing torch."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path


def count_cards() -> int:
    """How many NVIDIA cards this process may use, whether or not torch can drive them."""
    installed = _listed_by_driver() or len(list(Path("/dev").glob("nvidia[0-9]*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not installed:
        return installed
    return len([name for name in visible.split(",") if name.strip() not in ("", "-1")])


def _listed_by_driver() -> int:
    if not (program := shutil.which("nvidia-smi")):
        return 0
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    return sum(line.startswith("GPU ") for line in listing.splitlines())
