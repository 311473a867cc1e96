"""The host's side of lone_token.cu, which takes one token through a whole transformer in one launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from engine.ops.kernels import nvrtc
from engine.ops.kernels.common import multiprocessors
from engine.ops.types import Heads, Layer, Matrix

BLOCKS, THREADS, SHARED_BYTES = 128, 13 * 32, 224 << 10
HEADS, MOST_POSITIONS, MOST_LAYERS = Heads(16, 8, 128), 8192, 32
SHAPES = {(1024, 3072): 4, (2048, 6144): 6}
"""By the width and inner width of Qwen3-TTS's transformers, the loads that a block has under way."""


def fits(layers: Sequence[Layer[Matrix]]) -> bool:
    down, rotation = layers[0].down, layers[0].rotation
    return (
        isinstance(down, Tensor)
        and nvrtc.suits(down)
        and multiprocessors(down.device) >= BLOCKS
        and down.shape in SHAPES
        and len(layers) <= MOST_LAYERS
        and rotation.heads == HEADS
        and rotation.query_norm is not None
        and len(rotation.table) <= MOST_POSITIONS
    )


def constants(width: int, inner: int) -> dict[str, int]:
    sizes = {"MOST_LAYERS": MOST_LAYERS, "BLOCKS": BLOCKS, "SHARED_BYTES": SHARED_BYTES}
    return {"WIDTH": width, "INNER": inner, "IN_FLIGHT": SHAPES[width, inner]} | sizes


class LoneToken:
    def __init__(self, layers: Sequence[Layer[Matrix]]) -> None:
        self._layers = cast(Sequence[Layer[Tensor]], layers)
        first = self._layers[0]
        (width, inner), device = first.down.shape, first.down.device
        self._kernel = nvrtc.Kernel(
            "lone_token", constants(width, inner), device, THREADS, SHARED_BYTES, together=True
        )
        self._addresses = torch.tensor(list(map(_addresses, self._layers)), device=device)
        self._message_size = len(layers) * (len(first.qkv) + first.out.shape[1] + 2 * width + inner)

    def __call__(self, x: Tensor, cache: Tensor, pages: Tensor, position: Tensor) -> Tensor:
        first, messages = self._layers[0], x.new_full((self._message_size,), -1, dtype=torch.int16)
        self._kernel(
            (BLOCKS, 1), x, self._addresses, messages, first.rotation.table,
            cache, pages, position, len(self._layers), cache.stride(0) // 8, first.attention_norm.eps,
        )  # fmt: skip
        return x


def _addresses(layer: Layer[Tensor]) -> list[int]:
    norms = layer.attention_norm, layer.mlp_norm, layer.rotation.query_norm, layer.rotation.key_norm
    tensors = layer.qkv, layer.out, layer.gate_up, layer.down, *(norm.weight for norm in norms if norm)
    return [tensor.data_ptr() for tensor in tensors]
