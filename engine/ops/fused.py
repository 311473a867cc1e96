"""The operations on our Triton kernels. They come with torch and need no nvcc."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from engine.errors import DeviceError
from engine.ops.kernels import (
    convolution,
    decoding,
    linear,
    lone_token,
    nvrtc,
    on_chip,
    products,
    rows,
    sampling,
    sequences,
)
from engine.ops.kernels.common import FEW_ROWS, capability, is_hopper
from engine.ops.plain import Ops
from engine.ops.transfer import upload
from engine.ops.types import (
    Conv,
    DepthwiseNorm,
    Draw,
    FixedPacking,
    Heads,
    Lanes,
    Layer,
    Matrix,
    Norm,
    PackedAttention,
    PagedRows,
    ResidualUnit,
    Rotation,
    Scaled,
    Snake,
    WholePass,
    WholeUnit,
)

log = logging.getLogger(__name__)

Built = TypeVar("Built")

# Below this many rows the fused product's large tiles leave much of the card idle.
GATED_MATMUL_ROWS = 512


@cache
def compile_cuda_kernels() -> list[bytes]:
    """All of them, side by side: a first start would otherwise wait for each in turn."""
    kernels = [("on_chip", on_chip.constants(channels)) for channels in on_chip.TILES]
    kernels += [("lone_token", lone_token.constants(*shape)) for shape in lone_token.SHAPES]
    with ThreadPoolExecutor(thread_name_prefix="compile") as pool:
        return list(pool.map(lambda kernel: nvrtc.compile_kernel(*kernel), kernels))


class FusedPackedAttention:
    def __init__(self, heads: Heads, causal: bool, fixed: FixedPacking | None, device: torch.device) -> None:
        self._heads, self._causal, self._fixed, self._device = heads, causal, fixed, device
        self.rotates_queries = sequences.shares_keys(heads, causal, device)
        count = fixed.tokens // sequences.PACKED_QUERIES + fixed.sequences + 1 if fixed else 0
        self._tiles = torch.zeros(count, 4, dtype=torch.int32, device=device)

    def plan(self, lengths: Sequence[int]) -> None:
        size, tiles, begin = sequences.PACKED_QUERIES, [], 0
        for length in lengths:
            end = begin + length
            tiles += [(first, min(first + size, end), begin, end) for first in range(begin, end, size)]
            begin = end
        if self._fixed is None:
            self._tiles = upload(np.array(tiles, np.int32), self._device)
            return
        # Spare tokens get tiles with no keys, which write zeros.
        end = self._fixed.tokens
        tiles += [(first, min(first + size, end), 0, 0) for first in range(begin, end, size)]
        tiles += [(0, 0, 0, 0)] * (len(self._tiles) - len(tiles))
        self._tiles.copy_(upload(np.array(tiles, np.int32), self._device))

    def __call__(self, qkv: Tensor, queries: tuple[Rotation, Tensor] | None = None) -> Tensor:
        return sequences.packed_attention(qkv, self._heads, self._tiles, self._causal, queries)


class FusedOps(Ops):
    fused = True

    def __init__(self, device: torch.device, dtype: torch.dtype, **choices: bool) -> None:
        super().__init__(device, dtype, **choices)
        if device.type == "cuda" and (dtype == torch.float32 or capability(device) < (8, 0)):
            raise DeviceError("The fused kernels need bf16 or fp16, and compute capability 8.0 or more.")
        # Fails here, and not in the middle of a capture, where Triton finds no C compiler.
        ones = torch.ones(1, 1024, device=device, dtype=dtype)
        self.rms_norm(ones, Norm(ones[0], 1e-6))

    def embed(self, table: Tensor, parts: Tensor) -> Tensor:
        return rows.embed(table, parts)

    def rms_norm(self, x: Tensor, norm: Norm) -> Tensor:
        return rows.rms_norm(x, norm)

    def _is_few(self, x: Tensor) -> bool:
        return len(x) <= FEW_ROWS and not self.reproducible

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not self.reproducible:
            return super().linear(x, weight, bias)
        y = products.matmul(x.flatten(0, -2), weight, bias=bias, dtype=x.dtype)
        return y.unflatten(0, x.shape[:-1])

    def linear_to_fp32(self, x: Tensor, weight: Tensor) -> Tensor:
        if not self.reproducible:
            return super().linear_to_fp32(x, weight)
        return products.matmul(x, weight, dtype=torch.float32)

    def norm_linear(self, x: Tensor, norm: Norm, weight: Matrix) -> Tensor:
        if self._is_few(x):
            return linear.matvec(x, weight, norm=norm)
        if isinstance(weight, Scaled):
            return products.matmul(rows.quantise(x, norm), weight, dtype=x.dtype)
        return self.linear(self.rms_norm(x, norm), weight)

    def norm_gated(self, x: Tensor, norm: Norm, weight: Matrix) -> Tensor:
        if self._is_few(x):
            return linear.matvec(x, weight, norm=norm, gated=True)
        if isinstance(weight, Scaled):
            return products.matmul(rows.quantise(x, norm), weight, gated=True, dtype=x.dtype)
        if self.reproducible or (len(x) >= GATED_MATMUL_ROWS and is_hopper(self.device)):
            return products.matmul(self.rms_norm(x, norm), weight, gated=True, dtype=x.dtype)
        return rows.gate(self.norm_linear(x, norm, weight))

    def add_linear(self, residual: Tensor, x: Tensor, weight: Matrix) -> None:
        if self._is_few(x):
            linear.matvec(x, weight, add_to=residual)
        elif isinstance(weight, Scaled):
            products.matmul(rows.quantise(x), weight, add_to=residual, dtype=x.dtype)
        elif self.reproducible:
            products.matmul(x, weight, add_to=residual, dtype=x.dtype)
        else:
            super().add_linear(residual, x, weight)

    def rotate(
        self,
        qkv: Tensor,
        rotation: Rotation,
        positions: Tensor,
        cache: Tensor | None = None,
        locations: Tensor | None = None,
    ) -> None:
        rows.rotate(qkv, rotation, positions, cache, locations)

    def packed_attention(
        self, heads: Heads, *, causal: bool, fixed: FixedPacking | None = None
    ) -> PackedAttention:
        return FusedPackedAttention(heads, causal, fixed, self.device)

    def rotate_and_attend(
        self, attention: PackedAttention, qkv: Tensor, rotation: Rotation, positions: Tensor
    ) -> Tensor:
        if not (isinstance(attention, FusedPackedAttention) and attention.rotates_queries):
            return super().rotate_and_attend(attention, qkv, rotation, positions)
        # A query is read once, so rotating it on the way saves a trip through memory.
        rows.rotate(qkv, rotation, positions, queries=False)
        return attention(qkv, (rotation, positions))

    def paged_attention(self, qkv: Tensor, rotation: Rotation, cache: Tensor, rows: PagedRows) -> Tensor:
        return decoding.paged_attention(qkv, rotation, cache, rows, self.reproducible)

    def short_attention(self, qkv: Tensor, rotation: Rotation, cache: Tensor, position: int) -> Tensor:
        return decoding.short_attention(qkv, rotation, cache, position, self.reproducible)

    def window_attention(self, qkv: Tensor, rotation: Rotation, ring: Tensor, lanes: Lanes) -> Tensor:
        if rotation.heads.group > 1 or rotation.query_norm:
            return super().window_attention(qkv, rotation, ring, lanes)
        return sequences.window_attention(qkv, rotation, ring, lanes, self.reproducible)

    def sample(self, logits: Tensor, draw: Draw, stream: int) -> Tensor:
        return sampling.sample(logits, draw, stream)

    def carry(self, x: Tensor, state: Tensor, lanes: Lanes, rate: int) -> None:
        convolution.carry(x, state, lanes, rate)

    def conv(
        self,
        x: Tensor,
        conv: Conv,
        snake: Snake | None,
        *,
        halo: int = 0,
        residual: Tensor | None = None,
        keep_raw: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        return convolution.convolve(x, conv, snake, halo, residual, keep_raw)

    def residual_unit(
        self,
        x: Tensor,
        residual: Tensor,
        unit: ResidualUnit,
        snake: Snake | None,
        *,
        halo: int,
        keep_raw: bool,
    ) -> tuple[Tensor, Tensor | None]:
        if unit.conv.out_channels > convolution.WIDEST_FUSED_UNIT:
            return super().residual_unit(x, residual, unit, snake, halo=halo, keep_raw=keep_raw)
        return convolution.convolve(x, unit, snake, halo, residual, keep_raw)

    def whole_unit(self, entry: Snake, unit: ResidualUnit, exit: Snake | None) -> WholeUnit | None:
        return (
            self._with_nvrtc(partial(on_chip.OnChipUnit, entry, unit, exit)) if on_chip.fits(unit) else None
        )

    def whole_pass(self, layers: Sequence[Layer[Matrix]]) -> WholePass | None:
        if self.reproducible or not lone_token.fits(layers):
            return None
        return self._with_nvrtc(partial(lone_token.LoneToken, layers))

    def _with_nvrtc(self, build: Callable[[], Built]) -> Built | None:
        """Triton's kernels can do the same work, more slowly."""
        if self.reasons:
            return None
        try:
            compile_cuda_kernels()
            return build()
        except Exception as error:
            reason = f"Hopper's fastest kernels need cuda-bindings and NVRTC, and cannot be used: {error}"
            if self.reproducible:
                raise DeviceError(f"{reason} The samples would differ from another machine's.") from error
            log.warning(reason)
            self.reasons = (reason,)
            return None

    def depthwise_norm(self, x: Tensor, layer: DepthwiseNorm) -> Tensor:
        return convolution.depthwise_norm(x, layer)

    def to_pcm(self, x: Tensor, conv: Conv) -> Tensor:
        return convolution.to_pcm(x, conv)
