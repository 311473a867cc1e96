"""The causal decoder from codes to samples: channels-last, a chunk at a time, with its exact state."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from engine.ops import Ops
from engine.ops.types import LONGEST_CHUNK, Conv, DepthwiseNorm, Lanes, ResidualUnit, Snake, WholeUnit
from engine.qwen3.config import MAX_TOKENS, Config
from engine.runtime.transformer import Transformer
from engine.runtime.weights import Weights

_DILATIONS = (1, 3, 9)
_TAPS = 7

Linear = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class _ConvNeXt:
    """Upsamples, then mixes over time and over channels."""

    spread: Conv
    depthwise: DepthwiseNorm
    expand: Linear
    contract: Linear


@dataclass(frozen=True)
class _Stage:
    """A layer, and the activation of whatever comes next."""

    layer: Conv | ResidualUnit
    snake: Snake | None
    """None where the next stage activates its own input."""
    whole: WholeUnit | None = None

    @property
    def conv(self) -> Conv:
        return self.layer if isinstance(self.layer, Conv) else self.layer.conv


class _Reader:
    """Reshapes the published tensors into what the operations take."""

    def __init__(self, weights: Weights) -> None:
        self.exact, self._dtype = weights.exact, weights.dtype

    def pair(self, name: str, *shape: int) -> Linear:
        return self.exact(f"{name}.weight", *shape), self.exact(f"{name}.bias", shape[0])

    def rounded(self, weight: Tensor, bias: Tensor) -> Linear:
        return weight.to(self._dtype).contiguous(), bias.to(self._dtype)

    def conv(self, name: str, inputs: int, outputs: int, taps: int, dilation: int = 1) -> Conv:
        weight, bias = self.pair(f"{name}.conv", outputs, inputs, taps)
        return Conv(*self.rounded(weight.transpose(1, 2).flatten(1), bias), taps, dilation)

    def transposed(self, name: str, inputs: int, outputs: int, rate: int, taps: int) -> Conv:
        """A transposed convolution of stride r is an ordinary one to r times the channels."""
        weight = self.exact(f"{name}.conv.weight", inputs, outputs, taps * rate).unflatten(2, (taps, rate))
        weight = weight.flip(2).permute(3, 1, 2, 0).reshape(rate * outputs, taps * inputs)
        bias = self.exact(f"{name}.conv.bias", outputs).repeat(rate)
        return Conv(*self.rounded(weight, bias), taps, upsample=rate)

    def snake(self, name: str, channels: int) -> Snake:
        alpha, beta = (self.exact(f"{name}.{part}", channels).exp() for part in ("alpha", "beta"))
        return Snake(alpha, 1 / (beta + 1e-9))

    def codebooks(self, name: str, count: int, size: int, width: int) -> list[Tensor]:
        self.exact(f"quantizer.{name}.input_proj.weight", width // 2, width, 1)  # Only encoding uses it.
        projection = self.exact(f"quantizer.{name}.output_proj.weight", width, width // 2, 1)[..., 0]
        books = []
        for number in range(count):
            book = f"quantizer.{name}.vq.layers.{number}._codebook"
            usage = self.exact(f"{book}.cluster_usage", size).clamp(min=1e-5)
            vectors = self.exact(f"{book}.embedding_sum", size, width // 2) / usage[:, None]
            books.append(F.linear(vectors, projection).to(self._dtype))
        return books

    def convnext(self, name: str, width: int, rate: int) -> _ConvNeXt:
        depthwise, depthwise_bias = self.pair(f"{name}.1.dwconv.conv", width, 1, _TAPS)
        contract, contract_bias = self.pair(f"{name}.1.pwconv2", width, 4 * width)
        scale = self.exact(f"{name}.1.gamma", width)
        return _ConvNeXt(
            spread=self.transposed(f"{name}.0", width, width, rate, 1),
            depthwise=DepthwiseNorm(
                depthwise[:, 0].T.contiguous(), depthwise_bias, *self.pair(f"{name}.1.norm", width)
            ),
            expand=self.rounded(*self.pair(f"{name}.1.pwconv1", 4 * width, width)),
            contract=self.rounded(contract * scale[:, None], contract_bias * scale),
        )

    def stages(self, inputs: int, width: int, rates: list[int]) -> list[_Stage]:
        layers: list[Conv | ResidualUnit] = [self.conv("decoder.0", inputs, width, _TAPS)]
        snakes = []
        for number, rate in enumerate(rates, 1):
            block = f"decoder.{number}.block"
            snakes.append(self.snake(f"{block}.0", width))
            layers.append(self.transposed(f"{block}.1", width, width // 2, rate, 2))
            width //= 2
            for place, dilation in enumerate(_DILATIONS, 2):
                unit = f"{block}.{place}"
                snakes.append(self.snake(f"{unit}.act1", width))
                layers.append(
                    ResidualUnit(
                        self.conv(f"{unit}.conv1", width, width, _TAPS, dilation),
                        self.snake(f"{unit}.act2", width),
                        self.conv(f"{unit}.conv2", width, width, 1),
                    )
                )
        snakes.append(self.snake(f"decoder.{len(rates) + 1}", width))
        return [_Stage(*pair) for pair in zip(layers, snakes, strict=True)]


def _with_whole_units(ops: Ops, stages: list[_Stage]) -> list[_Stage]:
    """A whole unit reads one tensor and writes one, where the others also pass on an activated copy."""
    for n in reversed(range(1, len(stages))):
        before, stage = stages[n - 1 : n + 1]
        assert before.snake
        if isinstance(stage.layer, ResidualUnit) and (
            whole := ops.whole_unit(before.snake, stage.layer, stage.snake)
        ):
            stages[n - 1 : n + 1] = replace(before, snake=None), replace(stage, whole=whole)
    return stages


class Codec:
    """A stream's whole state is one row of `state_size` values, so copying it is one copy."""

    def __init__(self, ops: Ops, folder: Path, config: Config) -> None:
        self._ops, settings = ops, config.codec
        weights = Weights(folder / "speech_tokenizer", ops.device, ops.dtype, "decoder.")
        read = _Reader(weights)
        size, coded, latent = settings["codebook_size"], settings["codebook_dim"], settings["latent_dim"]
        books = read.codebooks("rvq_first", 1, size, coded)
        books += read.codebooks("rvq_rest", config.codebooks - 1, size, coded)
        self._table = torch.cat(books)
        self._book_rows = torch.arange(config.codebooks, device=ops.device, dtype=torch.int32) * size

        self._body = body = Transformer(
            ops, weights, "pre_transformer", settings,
            positions=MAX_TOKENS + LONGEST_CHUNK, qk_norm=False, layer_scale=True, allow_fp8=False,
        )  # fmt: skip
        # Nothing stands between the first convolution and the projection after it, so they are one.
        conv, conv_bias = read.pair("pre_conv.conv", latent, coded, 3)
        into, into_bias = read.pair("pre_transformer.input_proj", body.width, latent)
        self._entry = Conv(
            *read.rounded(into @ conv.transpose(1, 2).flatten(1), into @ conv_bias + into_bias), taps=3
        )
        self._exit = read.rounded(*read.pair("pre_transformer.output_proj", latent, body.width))
        self._upsampling = [
            read.convnext(f"upsample.{n}", latent, rate)
            for n, rate in enumerate(settings["upsampling_ratios"])
        ]
        rates = settings["upsample_rates"]
        self._stages = _with_whole_units(ops, read.stages(latent, settings["decoder_dim"], rates))
        self._last = read.conv(f"decoder.{len(rates) + 2}", self._stages[-1].conv.out_channels, 1, _TAPS)
        weights.finish(leaving=("encoder.",))

        self._shapes: list[tuple[int, ...]] = [
            (len(body.layers), 2, body.heads.kv, settings["sliding_window"], body.heads.dim),
            (self._entry.halo, coded),
            *[(_TAPS - 1, latent)] * len(self._upsampling),
            *[
                (conv.halo, conv.in_channels)
                for conv in (*(stage.conv for stage in self._stages), self._last)
            ],
        ]
        self.state_size = sum(map(math.prod, self._shapes))
        widest = config.frame_samples * self._last.in_channels * ops.dtype.itemsize
        self.activation_bytes = widest * (7 if ops.fused else 14)
        """A bound on the memory that one frame's decoding holds at once, gaps included."""

    def __call__(self, codes: Tensor, state: Tensor, lanes: Lanes) -> Tensor:
        """int32 [batch, frames, codebooks] to int16 [batch, samples]; advances the lanes' rows of `state`."""
        ops, (batch, frames, _) = self._ops, codes.shape
        parts = state.split([math.prod(shape) for shape in self._shapes], 1)
        rings, *histories = (
            part.unflatten(1, shape) for part, shape in zip(parts, self._shapes, strict=True)
        )

        def with_past(x: Tensor, *, has_halo: bool = False) -> Tensor:
            history = histories.pop(0)
            halo = history.shape[1]
            x = x if has_halo else F.pad(x, (0, 0, halo, 0))
            ops.carry(x, history, lanes, (x.shape[1] - halo) // frames)
            return x

        x = ops.embed(self._table, (codes + self._book_rows).flatten(0, 1))
        x = with_past(x.unflatten(0, (batch, frames))).unfold(1, self._entry.taps, 1).transpose(2, 3)
        x = ops.linear(x.reshape(batch * frames, -1).contiguous(), self._entry.weight, self._entry.bias)
        x = self._body(x, lambda n, qkv, rotation: ops.window_attention(qkv, rotation, rings[:, n], lanes))
        x = ops.linear(ops.rms_norm(x, self._body.norm), *self._exit)

        for block in self._upsampling:
            x = ops.linear(x, block.spread.weight, block.spread.bias).view(batch, -1, x.shape[-1])
            mixed = ops.depthwise_norm(with_past(x), block.depthwise)
            x += ops.linear(F.gelu(ops.linear(mixed, *block.expand)), *block.contract)

        x, raw = with_past(x), None
        for stage, following in zip(self._stages, [*self._stages[1:], None], strict=True):
            halo = (following.conv if following else self._last).halo
            keep_raw = bool(following and isinstance(following.layer, ResidualUnit) and not following.whole)
            if stage.whole:
                x = stage.whole(x, halo, lanes, frames)
            elif isinstance(stage.layer, Conv):
                x, raw = ops.conv(x, stage.layer, stage.snake, halo=halo, keep_raw=keep_raw)
            else:
                assert raw is not None
                x, raw = ops.residual_unit(x, raw, stage.layer, stage.snake, halo=halo, keep_raw=keep_raw)
            x = with_past(x, has_halo=True)
        return ops.to_pcm(x, self._last)
