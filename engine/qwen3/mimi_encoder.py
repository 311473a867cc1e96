"""A clip's codes: the encoder half of the Mimi codec.

transformers has a Mimi too, but its layout changes between the releases that we support, it takes seconds
to import, and it waits for the GPU in every convolution. This one is tested against the makers' release.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from engine.qwen3.speaker_encoder import Reader
from engine.runtime.weights import Weights

# The convolutions are 64 channels wide at the full sample rate, so a long clip goes through in spans.
# Both are counted in the convolutions' output steps (40 ms), which depend on less than four earlier ones.
_SPAN = 270
_CONTEXT = 4
# cuDNN's attention builds a plan for every new length.
_PLANLESS_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class _Conv:
    """A causal convolution over [time, channels] as a matrix product, which needs no plan for a length."""

    def __init__(
        self, read: Reader, name: str, inputs: int, outputs: int, kernel: int, stride: int = 1
    ) -> None:
        self.weight = read(f"{name}.conv.weight", outputs, inputs, kernel).transpose(1, 2).flatten(1)
        self.bias = read(f"{name}.conv.bias", outputs)
        self.kernel, self.stride = kernel, stride

    def __call__(self, x: Tensor) -> Tensor:
        if self.kernel > 1:
            x = F.pad(x, (0, 0, self.kernel - self.stride, -len(x) % self.stride))
            x = x.unfold(0, self.kernel, self.stride).transpose(1, 2).flatten(1).contiguous()
        return F.linear(x, self.weight, self.bias)


class _Convolutions:
    def __init__(self, read: Reader, config: dict[str, Any]) -> None:
        name, width, index = "encoder.layers", config["num_filters"], 1
        self.hop = math.prod(config["upsampling_ratios"])
        self._first = _Conv(read, f"{name}.0", 1, width, config["kernel_size"])
        self._stages = []
        for ratio in reversed(config["upsampling_ratios"]):
            inner = width // config["compress"]
            narrow = _Conv(read, f"{name}.{index}.block.1", width, inner, config["residual_kernel_size"])
            widen = _Conv(read, f"{name}.{index}.block.3", inner, width, 1)
            shorten = _Conv(read, f"{name}.{index + 2}", width, 2 * width, 2 * ratio, ratio)
            self._stages.append((narrow, widen, shorten))
            width, index = 2 * width, index + 3
        self._last = _Conv(
            read, f"{name}.{index + 1}", width, config["hidden_size"], config["last_kernel_size"]
        )

    def __call__(self, samples: Tensor) -> Tensor:
        spans = []
        for start in range(0, len(samples), _SPAN * self.hop):
            context = _CONTEXT if start else 0
            span = samples[start - context * self.hop : start + _SPAN * self.hop, None]
            x = self._first(span.to(self._first.weight.dtype))
            for narrow, widen, shorten in self._stages:
                x = shorten(F.elu_(x.add_(widen(F.elu_(narrow(F.elu(x)))))))
            spans.append(self._last(F.elu_(x))[context:])
        return torch.cat(spans)


class _Layer:
    def __init__(self, read: Reader, name: str, config: dict[str, Any]) -> None:
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        self._heads, self._eps = config["num_attention_heads"], config["norm_eps"]
        width = self._heads * config["head_dim"]
        self._norms = [
            (read(f"{name}.{norm}.weight", hidden), read(f"{name}.{norm}.bias", hidden))
            for norm in ("input_layernorm", "post_attention_layernorm")
        ]
        self._qkv = torch.cat([read(f"{name}.self_attn.{part}_proj.weight", width, hidden) for part in "qkv"])
        self._out = read(f"{name}.self_attn.o_proj.weight", hidden, width)
        self._attention_scale = read(f"{name}.self_attn_layer_scale.scale", hidden)
        self._up = read(f"{name}.mlp.fc1.weight", inner, hidden)
        self._down = read(f"{name}.mlp.fc2.weight", hidden, inner)
        self._mlp_scale = read(f"{name}.mlp_layer_scale.scale", hidden)

    def __call__(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        qkv = F.linear(F.layer_norm(x, x.shape[-1:], *self._norms[0], self._eps), self._qkv)
        qkv = qkv.unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        first, second = qkv[:2].chunk(2, dim=-1)
        query, key = torch.cat([first * cos - second * sin, second * cos + first * sin], dim=-1).to(x.dtype)
        # The configuration names a window, but the makers' transformers 4.57 attends to the whole past.
        with sdpa_kernel(_PLANLESS_ATTENTION):
            mixed = F.scaled_dot_product_attention(query, key, qkv[2], is_causal=True)
        x = x.addcmul(self._attention_scale, F.linear(mixed.transpose(1, 2).flatten(2), self._out))
        inner = F.gelu(F.linear(F.layer_norm(x, x.shape[-1:], *self._norms[1], self._eps), self._up))
        return x.addcmul(self._mlp_scale, F.linear(inner, self._down))


class _Quantizer:
    """Each codebook takes the entry nearest to what the earlier ones left over. Always in float32."""

    def __init__(self, exact: Reader, name: str, count: int, config: dict[str, Any]) -> None:
        size, width, hidden = config["codebook_size"], config["codebook_dim"], config["hidden_size"]
        self._project = exact(f"{name}.input_proj.weight", width, hidden, 1)[..., 0]
        self._codebooks = []
        for index in range(count):
            sums = exact(f"{name}.layers.{index}.codebook.embed_sum", size, width)
            usage = exact(f"{name}.layers.{index}.codebook.cluster_usage", size)
            entries = sums / usage.clamp(min=1e-5)[:, None]
            self._codebooks.append((entries, entries.square().sum(-1) / -2))

    def __call__(self, x: Tensor) -> list[Tensor]:
        left_over, codes = F.linear(x.float(), self._project), []
        for entries, offsets in self._codebooks:
            codes.append(F.linear(left_over, entries, offsets).argmax(-1))
            left_over -= entries[codes[-1]]
        return codes


class MimiEncoder:
    def __init__(self, weights: Weights, config: dict[str, Any], codebooks: int) -> None:
        read, hidden, semantic = weights.take, config["hidden_size"], config["num_semantic_quantizers"]
        self._convolutions = _Convolutions(read, config)
        self._layers = [
            _Layer(read, f"encoder_transformer.layers.{index}", config)
            for index in range(config["num_hidden_layers"])
        ]
        self._downsample = read("downsample.conv.weight", hidden, hidden, 4).transpose(1, 2).flatten(1)
        self._quantizers = [
            _Quantizer(weights.exact, f"quantizer.{part}_residual_vector_quantizer", count, config)
            for part, count in (("semantic", semantic), ("acoustic", codebooks - semantic))
        ]
        exponents = (
            torch.arange(0, config["head_dim"], 2, device=self._downsample.device) / config["head_dim"]
        )
        self._frequencies = 1 / config["rope_theta"] ** exponents

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        """Each clip's codes, [frames, codebooks], on the CPU."""
        steps = [self._convolutions(clip) for clip in clips]
        x = torch.nn.utils.rnn.pad_sequence(steps, batch_first=True)
        angles = torch.arange(x.shape[1], device=x.device)[:, None] * self._frequencies
        cos, sin = angles.cos(), angles.sin()
        for layer in self._layers:
            x = layer(x, cos, sin)

        # A frame reads its own two steps and the two before; at a clip's ends the outermost step repeats.
        windows = []
        for row, clip in zip(x, steps, strict=True):
            taps = torch.arange(-2, len(clip) + 1, device=x.device).clamp(0, len(clip) - 1).unfold(0, 4, 2)
            windows.append(row[taps].flatten(1))
        frames = F.linear(torch.cat(windows), self._downsample)
        codes = torch.stack([code for quantize in self._quantizers for code in quantize(frames)], dim=-1)
        return list(codes.cpu().split([len(window) for window in windows]))
