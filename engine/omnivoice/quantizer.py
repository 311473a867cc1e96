"""The codec's residual codebooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from engine.runtime.weights import Weights

_TRAINING_STATE = ("cluster_size", "embed_avg", "inited")


class Quantizer:
    def __init__(self, weights: Weights, config: Mapping[str, Any], codebooks: int) -> None:
        self.width = sum(config[f"{side}_model_config"]["hidden_size"] for side in ("acoustic", "semantic"))
        size, narrow = config["codebook_size"], config["codebook_dim"]
        names = [f"quantizer.quantizers.{index}" for index in range(codebooks)]
        self.unused = tuple(f"{name}.codebook.{part}" for name in names for part in _TRAINING_STATE)

        def linear(name: str, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
            return weights.exact(f"{name}.weight", outputs, inputs), weights.exact(f"{name}.bias", outputs)

        self._stages = [
            (
                linear(f"{name}.project_in", self.width, narrow),
                weights.exact(f"{name}.codebook.embed", size, narrow),
                linear(f"{name}.project_out", narrow, self.width),
            )
            for name in names
        ]

    def vectors(self) -> Tensor:
        """Codebooks × codes × width. A frame is the sum of its codes' vectors."""
        return torch.stack([F.linear(entries, *widen) for _, entries, widen in self._stages])

    def nearest(self, frames: Tensor) -> Tensor:
        """Frames × codebooks; each codebook takes up what the earlier ones left."""
        codes = []
        for narrow, entries, widen in self._stages:
            distances = entries.square().sum(1) - 2 * F.linear(frames, *narrow) @ entries.T
            codes.append(distances.argmin(1))
            frames = frames - F.linear(entries[codes[-1]], *widen)
        return torch.stack(codes, 1)
