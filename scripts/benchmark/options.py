"""What one case of the benchmark runs with."""

from __future__ import annotations

import dataclasses
import re
import typing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from scripts import checkpoints
from scripts.benchmark import workload

SIZES = ("1.7B", "0.6B")


@dataclass(frozen=True, kw_only=True)
class Options:
    checkpoints: str
    size: str = "1.7B"
    rows: int = workload.ROWS
    accel: str = "auto"
    precision: str | None = None
    reproducible: bool | None = None
    gpu_memory: float | None = None
    max_batch: int | None = None
    check: str | None = None
    words: bool | None = None
    keep_codes: bool | None = None
    non_streaming_mode: bool | None = None
    scores: bool = False
    pack: bool | None = None
    recogniser: str = "wav2vec2-base-960h"
    cores: int | None = None
    cold: bool = False
    portable: bool = False
    batches: str | None = None
    book: str = "../shared/inputs/books/14263-8.txt"
    repeats: int = 1
    limit: float = 600.0
    device: str = "cuda"
    tiny: bool = False

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise ValueError(f"size must be {' or '.join(SIZES)}, not {self.size!r}.")
        for name in ("rows", "gpu_memory", "max_batch", "cores", "repeats", "limit"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ValueError(f"{name} must be above 0, not {value}.")
        if self.batches and not re.fullmatch(r"[1-9]\d*(\+[1-9]\d*)*", self.batches):
            raise ValueError(f"batches must be like 1+8+64, not {self.batches!r}.")

    def changed(self) -> dict[str, Any]:
        """What differs from the standard benchmark."""
        fields = [
            field
            for field in dataclasses.fields(self)
            if field.name not in ("checkpoints", "repeats", "limit")
        ]
        return {f.name: getattr(self, f.name) for f in fields if getattr(self, f.name) != f.default}

    def with_text(self, changes: str) -> Options:
        """Applies `name=value,name=value`."""
        kinds = typing.get_type_hints(Options)
        values: dict[str, Any] = {}
        for change in filter(None, changes.split(",")):
            name, _, text = change.partition("=")
            if (name := name.replace("-", "_")) not in kinds:
                raise ValueError(f"There is no option {name!r}. There are: {', '.join(kinds)}.")
            kind = (typing.get_args(kinds[name]) or [kinds[name]])[0]
            try:
                values[name] = text.lower() not in ("false", "no", "0") if kind is bool else kind(text)
            except ValueError:
                raise ValueError(f"{name} must be a number, not {text!r}.") from None
        return dataclasses.replace(self, **values)

    def batch_sizes(self, default: Sequence[int]) -> list[int]:
        return [int(size) for size in self.batches.split("+")] if self.batches else list(default)

    def checkpoint(self, name: str) -> Path:
        """Built on first use. `{size}` in the name is filled in."""
        folder = Path(self.checkpoints).resolve() / ("tiny" * self.tiny) / name.format(size=self.size)
        if not folder.exists():
            # In a process of its own: a CUDA context here would keep memory from the worker.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(
                    checkpoints.build, folder.name, folder, tiny=self.tiny, device=self.device
                ).result()
        return folder
