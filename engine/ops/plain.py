"""The operations in plain torch: the CPU path, and the definition that every kernel is tested against."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from engine.ops import fp8, plain_attention
from engine.ops.noise import STREAM_STRIDE, gumbel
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
from engine.speech import PCM_SCALE

NOT_FINITE = -32768
"""The one 16-bit value that clipping never gives; `to_pcm` marks NaN and infinity with it."""


def restrict(logits: Tensor, draw: Draw) -> Tensor:
    """Scores after temperature, top-k and top-p. Codes that tie at either border all stay."""
    scores = logits.float() / torch.where(draw.temperature > 0, draw.temperature, 1)[:, None]
    ranked = scores.sort(-1, descending=True).values
    size = scores.shape[-1]
    top_k = torch.where(draw.top_k > 0, draw.top_k.clamp(max=size), size).long()[:, None]
    mass = ranked.masked_fill(ranked < ranked.gather(1, top_k - 1), -torch.inf).softmax(-1)
    within_p = ((mass.cumsum(-1) - mass) < draw.top_p[:, None]).sum(-1, keepdim=True).clamp(min=1)
    kept = torch.where(draw.top_p[:, None] < 1, torch.minimum(within_p, top_k), top_k)
    return scores.masked_fill(scores < ranked.gather(1, kept - 1), -torch.inf)


class Ops:
    fused = False
    """Fused operations need less memory, and a graph of them serves every context length."""
    reasons: tuple[str, ...] = ()
    """Why a faster kernel that suits the device is not in use."""

    def __init__(
        self, device: torch.device, dtype: torch.dtype, *, fp8: bool = False, reproducible: bool = False
    ) -> None:
        self.device, self.dtype = device, dtype
        self.fp8 = fp8
        """Whether transformers keep their weights and caches in FP8."""
        self.reproducible = reproducible
        """Whether a row's result must not depend on the rows beside it."""

    @property
    def precision(self) -> str:
        return "fp8" if self.fp8 else {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(self.dtype, "fp32")

    @property
    def row_by_row(self) -> bool:
        """Torch's own kernels sum in an order that depends on the batch, so only a lone row repeats."""
        return self.reproducible and not self.fused

    def embed(self, table: Tensor, parts: Tensor) -> Tensor:
        """For int32 [tokens, parts], the sum of each token's rows of the table."""
        total = table[parts[:, 0]].float()
        for part in parts.unbind(1)[1:]:
            total += table[part]
        return total.to(table.dtype)

    def rms_norm(self, x: Tensor, norm: Norm) -> Tensor:
        return plain_attention.rms_norm(x, norm)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return F.linear(x, weight, bias)

    def linear_to_fp32(self, x: Tensor, weight: Tensor) -> Tensor:
        if x.is_cuda and x.dtype != torch.float32:
            return torch.mm(x, weight.T, out_dtype=torch.float32)
        return (x @ weight.T).float()

    def norm_linear(self, x: Tensor, norm: Norm, weight: Matrix) -> Tensor:
        x = self.rms_norm(x, norm)
        return fp8.product(x, weight) if isinstance(weight, Scaled) else self.linear(x, weight)

    def norm_gated(self, x: Tensor, norm: Norm, weight: Matrix) -> Tensor:
        """silu(gate) * up, where the weight's rows alternate between gate and up."""
        both = self.norm_linear(x, norm, weight)
        return F.silu(both[:, 0::2]) * both[:, 1::2]

    def add_linear(self, residual: Tensor, x: Tensor, weight: Matrix) -> None:
        if isinstance(weight, Scaled):
            residual += fp8.product(x, weight)
        else:
            residual.addmm_(x, weight.T)

    def rotate(
        self,
        qkv: Tensor,
        rotation: Rotation,
        positions: Tensor,
        cache: Tensor | None = None,
        locations: Tensor | None = None,
    ) -> None:
        """Normalises and rotates queries and keys in place; writes keys and values to a paged cache."""
        plain_attention.rotate(qkv, rotation, positions)
        if cache is not None and locations is not None:
            plain_attention.store(qkv, rotation.heads, cache, locations)

    def packed_attention(
        self, heads: Heads, *, causal: bool, fixed: FixedPacking | None = None
    ) -> PackedAttention:
        return plain_attention.PlainPackedAttention(heads, causal, fixed, self.device)

    def rotate_and_attend(
        self, attention: PackedAttention, qkv: Tensor, rotation: Rotation, positions: Tensor
    ) -> Tensor:
        """Overwrites `qkv`."""
        self.rotate(qkv, rotation, positions)
        return attention(qkv)

    def paged_attention(self, qkv: Tensor, rotation: Rotation, cache: Tensor, rows: PagedRows) -> Tensor:
        """One new token a row: rotates it, appends it to a paged cache, and attends."""
        return plain_attention.paged_attention(qkv, rotation, cache, rows)

    def short_attention(self, qkv: Tensor, rotation: Rotation, cache: Tensor, position: int) -> Tensor:
        """A decoding step with all rows at one position of a cache [rows, 2, heads, a few tokens, dim]."""
        return plain_attention.short_attention(qkv, rotation, cache, position)

    def whole_pass(self, layers: Sequence[Layer[Matrix]]) -> WholePass | None:
        """All the layers for a batch of one, where the device has a faster way than one after another."""
        return None

    def window_attention(self, qkv: Tensor, rotation: Rotation, ring: Tensor, lanes: Lanes) -> Tensor:
        """Sliding-window attention for [batch * frames] tokens; `ring` is [lanes, 2, heads, window, dim]."""
        return plain_attention.window_attention(qkv, rotation, ring, lanes)

    def sample(self, logits: Tensor, draw: Draw, stream: int) -> Tensor:
        """One int32 code a row. `stream` separates the draws that share a key."""
        counters = torch.arange(logits.shape[-1], device=logits.device) + stream * STREAM_STRIDE
        noise = gumbel(draw.key_low[:, None], draw.key_high[:, None], counters)
        return (restrict(logits, draw) + noise * (draw.temperature > 0)[:, None]).argmax(-1).int()

    def carry(self, x: Tensor, state: Tensor, lanes: Lanes, rate: int) -> None:
        """Fills the halo of `x` from `state` [lanes, halo, channels], and keeps its newest rows there.

        `rate` is the rows of `x` to a frame.
        """
        halo = state.shape[1]
        x[:, :halo] = torch.where((lanes.done > 0)[:, None, None], state[lanes.index], 0)
        newest = (lanes.valid * rate)[:, None] + torch.arange(halo, device=x.device)
        state[lanes.index] = x.gather(1, newest[:, :, None].expand(-1, -1, x.shape[2]))

    def _convolve(self, x: Tensor, conv: Conv) -> Tensor:
        # As a channels-last image, the layout that the tensor cores want.
        weight = conv.weight.unflatten(1, (1, conv.taps, -1)).permute(0, 3, 1, 2)
        y = F.conv2d(x[:, None].permute(0, 3, 1, 2), weight, conv.bias, dilation=(1, conv.dilation))
        return y.permute(0, 2, 3, 1).reshape(len(x), -1, conv.out_channels)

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
        """The activated result behind `halo` unwritten rows and, on request, the result before `snake`."""
        raw = self._convolve(x, conv)
        if residual is not None:
            raw += residual
        activated = raw.new_empty(len(raw), halo + raw.shape[1], raw.shape[2])
        if snake is None:
            activated[:, halo:] = raw
        else:
            wave = (raw * snake.frequency).sin_().square_()
            torch.addcmul(raw, wave, snake.gain, out=activated[:, halo:])
        return activated, raw if keep_raw else None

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
        """Like `conv`, for a whole unit; `x` is the activated `residual` with its halo."""
        inner, _ = self.conv(x, unit.conv, unit.snake)
        return self.conv(inner, unit.pointwise, snake, halo=halo, residual=residual, keep_raw=keep_raw)

    def whole_unit(self, entry: Snake, unit: ResidualUnit, exit: Snake | None) -> WholeUnit | None:
        """The unit between its activations, where the device has a faster way than `residual_unit`."""
        return None

    def depthwise_norm(self, x: Tensor, layer: DepthwiseNorm) -> Tensor:
        """`x` is [batch, halo + time, channels]."""
        length = x.shape[1] - len(layer.taps) + 1
        mixed = torch.addcmul(layer.bias, x[:, :length], layer.taps[0])
        for tap in range(1, len(layer.taps)):
            mixed.addcmul_(x[:, tap : tap + length], layer.taps[tap])
        return F.layer_norm(mixed, mixed.shape[-1:], layer.gain, layer.shift, layer.eps).to(x.dtype)

    def to_pcm(self, x: Tensor, conv: Conv) -> Tensor:
        """The last convolution, to one channel of int16 [batch, time]."""
        samples = self._convolve(x, conv)[..., 0].float()
        return torch.where(samples.isfinite(), (samples.clamp(-1, 1) * PCM_SCALE).round(), NOT_FINITE).short()
