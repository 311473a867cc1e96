"""The machine that a report was made on, and what its card could do at best."""

import os
import platform
import subprocess
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

# The bf16 FLOP/s that large matrix products sustain, and the memory's bytes a second (SXM boards).
_CARDS = {"H100": (650e12, 3.35e12), "H200": (650e12, 4.8e12)}
# One Qwen3-TTS frame: the talker, the predictor and the codec; and the cache that the talker reads.
_FRAME_FLOP = {"1.7B": (2.8 + 2.6 + 5.0) * 1e9, "0.6B": (0.9 + 2.6 + 5.0) * 1e9}
_FRAME_CACHE_BYTES = 17e6
_FRAME_SECONDS = 0.08


def qwen3_ceiling(card: str, size: str) -> float | None:
    """Audio-s/s with preset voices, if only arithmetic and cache reads took time."""
    for name, (flops, bandwidth) in _CARDS.items():
        if name in card:
            return _FRAME_SECONDS / (_FRAME_FLOP[size] / flops + _FRAME_CACHE_BYTES / bandwidth)
    return None


def peak_flops(card: str) -> float | None:
    return next((flops for name, (flops, _) in _CARDS.items() if name in card), None)


def describe() -> dict[str, Any]:
    """QUIRE_COMMIT names the commit of a copy that has no history."""
    packages = ("torch", "triton", "flashinfer-python", "ray", "transformers")
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": os.environ.get("QUIRE_COMMIT") or _first_line("git", "describe", "--always", "--dirty"),
        "card": _first_line("nvidia-smi", "--query-gpu=name", "--format=csv,noheader"),
        "cores": os.cpu_count(),
        "versions": {"python": platform.python_version()} | {name: _version(name) for name in packages},
    }


def _first_line(*query: str) -> str | None:
    try:
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()[0]
    except (OSError, subprocess.CalledProcessError, IndexError):
        return None


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
