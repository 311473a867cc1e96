"""Compiles kernels side by side. Triton by itself compiles each at its first launch, one after another."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch
import triton


@contextmanager
def compiling_together(device: torch.device) -> Iterator[None]:
    """Within it, this thread's launch of a new kernel computes nothing. All are compiled at its end."""
    owner, wanted = threading.get_ident(), set[tuple[Any, str]]()

    def note(*, fn: Any, compile: dict[str, Any], **_: Any) -> bool:
        if is_ours := threading.get_ident() == owner:
            wanted.add((fn.jit_function, compile["specialization_data"]))
        return is_ours

    def build(kernel: Any, facts: str) -> None:
        # Not its launcher: Triton 3.6 loads all under one module name, and threads would get each other's.
        torch.cuda.set_device(device)
        kernel.preload(facts)

    with triton.knobs.runtime.scope():
        triton.knobs.runtime.jit_cache_hook = note
        yield
    with ThreadPoolExecutor(thread_name_prefix="compile") as pool:
        list(pool.map(lambda each: build(*each), wanted))
