"""From a model's name to a running engine."""

from __future__ import annotations

import contextlib
import logging
import math
import os
import pkgutil
import threading
from dataclasses import replace
from typing import Any

from engine.accel import choose_modes, how_to_install_torch, inspect_host, is_installed, start
from engine.arguments import require_type
from engine.catalog import ModelInfo, default_model, describe, download, family_named, pin
from engine.errors import DeviceError, ModelError
from engine.protocol import Engine, EngineOptions

log = logging.getLogger(__name__)


def load(
    model: str | os.PathLike[str] | ModelInfo | None = None,
    *,
    accel: str = "auto",
    device: str | None = None,
    gpu_memory: float | None = None,
    precision: str | None = None,
    reproducible: bool = False,
    revision: str | None = None,
    reserved_memory: float = 0.0,
    max_batch: int | None = None,
    cache_tokens: int | None = None,
    threads: int | None = None,
) -> Engine:
    """Loads one checkpoint, in the best mode that works. `EngineOptions` explains the limits."""
    memory: dict[str, Any] = {"gpu_memory": gpu_memory, "reserved_memory": reserved_memory}
    counts: dict[str, Any] = {"max_batch": max_batch, "cache_tokens": cache_tokens, "threads": threads}
    require_type(int, DeviceError, **counts)
    require_type(float, DeviceError, **memory)
    require_type(str, ModelError, revision=revision)
    require_type(bool, DeviceError, reproducible=reproducible)
    for name, value in (counts | {"gpu_memory": gpu_memory}).items():
        if value is not None and not 0 < value < math.inf:
            raise DeviceError(f"{name} must be above 0, not {value}.")
    info = _chosen(model)
    info.check_precision(precision)
    family = family_named(info.family)
    if (cpu_only := "cuda" not in family.devices) and device not in (None, "cpu"):
        raise DeviceError(f"{info.label} runs on the CPU only.")
    if missing := [module for module in family.packages if not is_installed(module)]:
        remedy = family.install or how_to_install_torch()
        raise ModelError(f"{info.label} needs {' and '.join(missing)}: {remedy}")
    choice = choose_modes(accel, inspect_host("cpu" if cpu_only else device))
    if choice.modes[0] != "torch":
        _hash_triton_meanwhile()
    info = pin(info, revision)
    files = download(info)
    precision = None if precision == "auto" else precision
    options = EngineOptions(
        device=choice.host.device, precision=precision, reproducible=bool(reproducible), **counts, **memory
    )
    construct = pkgutil.resolve_name(family.engine)
    if cpu_only:
        return construct(files, info, options)
    return start(choice, lambda mode: construct(files, info, replace(options, mode=mode)))


def _hash_triton_meanwhile() -> None:
    """Triton hashes its own library before its first launch, which takes a second."""
    with contextlib.suppress(ImportError):
        from triton.runtime.cache import triton_key

        threading.Thread(target=triton_key, name="triton", daemon=True).start()


def _chosen(model: str | os.PathLike[str] | ModelInfo | None) -> ModelInfo:
    """Whoever passes a `ModelInfo` has described the model, and shown its notice."""
    if isinstance(model, ModelInfo):
        return model
    require_type(os.PathLike, ModelError, model=model)
    model, why = default_model() if model is None else (model, None)
    info = describe(model)
    for line in filter(None, (why, info.notice)):
        log.warning(line)
    return info
