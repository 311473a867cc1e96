"""The arguments that several operations share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor

LONGEST_CHUNK = 32
"""The most frames that one call of the codec gives a lane."""


@dataclass(frozen=True)
class Norm:
    """RMS normalisation."""

    weight: Tensor
    eps: float


@dataclass(frozen=True)
class Heads:
    """The layout of a merged projection: all queries, then all keys, then all values."""

    query: int
    kv: int
    dim: int

    @property
    def group(self) -> int:
        return self.query // self.kv

    def split(self, qkv: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Views of shape [..., heads, dim]."""
        query, key, value = qkv.unflatten(-1, (-1, self.dim)).split((self.query, self.kv, self.kv), -2)
        return query, key, value


@dataclass(frozen=True)
class Rotation:
    """What one layer does to its queries and keys before they meet."""

    heads: Heads
    table: Tensor
    """fp32 [positions, dim]: the cosines, then the sines."""
    query_norm: Norm | None = None
    key_norm: Norm | None = None


@dataclass(frozen=True)
class Scaled:
    """A matrix in FP8: each row of `values`, times its fp32 scale."""

    values: Tensor
    scales: Tensor


Matrix = Tensor | Scaled
Weight = TypeVar("Weight", bound=Matrix, covariant=True)


@dataclass(frozen=True)
class Layer(Generic[Weight]):
    """One layer of a transformer."""

    attention_norm: Norm
    qkv: Weight
    rotation: Rotation
    out: Weight
    mlp_norm: Norm
    gate_up: Weight
    down: Weight


def rotary_table(dim: int, theta: float, positions: int, device: torch.device) -> Tensor:
    frequencies = 1.0 / theta ** (torch.arange(0, dim, 2, device=device).float() / dim)
    angles = torch.outer(torch.arange(positions, device=device).float(), frequencies)
    return torch.cat((angles.cos(), angles.sin()), -1)


@dataclass(frozen=True)
class PagedRows:
    """Where the rows of one decoding step live in a cache of shape [pages, 2, heads, page, dim]."""

    pages: Tensor
    """int32 [rows, width]: each row's pages in order. Entries past its position are not used."""
    positions: Tensor
    """int32 [rows]: the new token's position."""
    locations: Tensor
    """int32 [rows]: the new token's page * page size + offset."""


WholePass = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""Overwrites and gives one token, given a paged cache for each layer, the token's pages and its position."""


@dataclass(frozen=True)
class Draw:
    """Per-row sampling settings, each of shape [rows]."""

    temperature: Tensor
    """0 is greedy."""
    top_k: Tensor
    """0 keeps every code."""
    top_p: Tensor
    key_low: Tensor
    key_high: Tensor


@dataclass(frozen=True)
class Lanes:
    """Which streams one codec call advances; each is int32 [batch]."""

    index: Tensor
    """The stream's row in the state."""
    done: Tensor
    """Frames that the stream has seen. At 0 its state counts as empty."""
    valid: Tensor
    """Frames of this call that are real; the rest is padding and leaves no trace in the state."""


@dataclass(frozen=True)
class DepthwiseNorm:
    """A causal convolution of each channel by itself, then layer normalisation. All in fp32."""

    taps: Tensor
    """[taps, channels]"""
    bias: Tensor
    gain: Tensor
    shift: Tensor
    eps: float = 1e-6


@dataclass(frozen=True)
class Snake:
    """x + gain * sin(frequency * x) ** 2, with fp32 parameters for each channel."""

    frequency: Tensor
    gain: Tensor


@dataclass(frozen=True)
class Conv:
    """A causal convolution over [batch, halo + time, channels], whose first `halo` rows are the past."""

    weight: Tensor
    """[upsample * out, taps * in]."""
    bias: Tensor
    taps: int = 1
    dilation: int = 1
    upsample: int = 1
    """Each input row gives this many output rows."""

    @property
    def halo(self) -> int:
        return (self.taps - 1) * self.dilation

    @property
    def in_channels(self) -> int:
        return self.weight.shape[1] // self.taps

    @property
    def out_channels(self) -> int:
        return self.weight.shape[0] // self.upsample


@dataclass(frozen=True)
class ResidualUnit:
    """x + pointwise(snake(conv(activated x)))."""

    conv: Conv
    snake: Snake
    pointwise: Conv


class WholeUnit(Protocol):
    def __call__(self, x: Tensor, halo: int, lanes: Lanes, frames: int) -> Tensor:
        """From a residual unit's input with its halo, not yet activated, to its output behind `halo` rows.

        Those rows are unwritten, and so may be the ones past a lane's valid frames.
        """


@dataclass(frozen=True)
class FixedPacking:
    """The bounds that let packed attention be captured in a graph."""

    tokens: int
    sequences: int


class PackedAttention(Protocol):
    """Attention within each of several sequences that lie end to end."""

    def plan(self, lengths: Sequence[int]) -> None:
        """Sets the sequences; call it outside any graph. Tokens after the last one give finite junk."""

    def __call__(self, qkv: Tensor) -> Tensor:
        """[tokens, merged heads], already rotated, to [tokens, query heads * dim]."""
