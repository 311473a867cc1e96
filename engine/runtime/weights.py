"""Reads a checkpoint a tensor at a time, and refuses one that is not what its config says."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from engine.errors import ModelError


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {path}: {error}") from error


class Weights:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype, prefix: str = "") -> None:
        self.device, self.dtype = device, dtype
        self._folder, self._prefix = folder, prefix
        self._files: dict[str, Any] = {}
        single = folder / "model.safetensors"
        for path in [single] if single.exists() else sorted(folder.glob("model-*.safetensors")) or [single]:
            try:
                file = safe_open(path, "pt")
            except (OSError, SafetensorError) as error:
                raise ModelError(f"Cannot read {path}: {error}. Download the model again.") from error
            self._files |= dict.fromkeys(file.keys(), file)
        self._unread = set(self._files)

    def host(self, name: str, *shape: int) -> Tensor:
        """The tensor as it is stored, on the CPU."""
        if (name := self._prefix + name) not in self._files:
            raise ModelError(f"The checkpoint in {self._folder} lacks the tensor {name}.")
        tensor = self._files[name].get_tensor(name)
        if tensor.shape != shape:
            raise ModelError(
                f"The tensor {name} in {self._folder} has the shape {list(tensor.shape)}, "
                f"but the config calls for {list(shape)}."
            )
        self._unread.discard(name)
        return tensor

    def take(self, name: str, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        return self.host(name, *shape).to(self.device, copy=True).to(dtype or self.dtype)

    def exact(self, name: str, *shape: int) -> Tensor:
        """In fp32, for weights that are combined before they are rounded."""
        return self.take(name, *shape, dtype=torch.float32)

    def finish(self, *, leaving: tuple[str, ...] = ()) -> None:
        """Refuses tensors that nothing read, but for those with one of the prefixes."""
        if unknown := sorted(name for name in self._unread if not name.startswith(leaving)):
            raise ModelError(
                f"The checkpoint in {self._folder} has {len(unknown)} tensors that its config does not "
                f"call for, such as {unknown[0]}."
            )
