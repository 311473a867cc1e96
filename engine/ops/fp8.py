"""The FP8 tier in plain torch: how a layer is rounded to 8 bits, and what its products then are."""

from __future__ import annotations

import math
from dataclasses import replace

import torch
from torch import Tensor

from engine.ops.types import Layer, Matrix, Norm, Scaled

FP8 = torch.float8_e4m3fn
LARGEST = torch.finfo(FP8).max
LEAST_SCALE = 1e-20


def quantise(x: Tensor) -> Scaled:
    x = x.float()
    scales = (x.abs().amax(1) / LARGEST).clamp(min=LEAST_SCALE)
    return Scaled((x / scales[:, None]).to(FP8), scales)


def product(x: Tensor, weight: Scaled) -> Tensor:
    rounded = quantise(x)
    total = rounded.values.float() @ weight.values.float().T
    return (total * rounded.scales[:, None] * weight.scales).to(x.dtype)


def quantise_layer(layer: Layer[Tensor]) -> Layer[Matrix]:
    """Also scales keys and values to fill an FP8 cache, and queries and outputs to undo that.

    Their inputs are normalised, so the weights alone bound them: the cache needs no scales of its own, and
    no text can overflow it.
    """
    rotation, qkv = layer.rotation, layer.qkv.to(torch.float32, copy=True)
    heads, gains = rotation.heads, layer.attention_norm.weight.float()
    queries, keys, values = qkv.split([count * heads.dim for count in (heads.query, heads.kv, heads.kv)])

    def bound(rows: Tensor) -> float:
        return (rows * gains).norm(dim=1).max().item() * math.sqrt(len(gains))

    if rotation.query_norm and rotation.key_norm:
        factor = _headroom(rotation.key_norm.weight.abs().max().item() * math.sqrt(heads.dim))
        rotation = replace(
            rotation,
            query_norm=_times(rotation.query_norm, 1 / factor),
            key_norm=_times(rotation.key_norm, factor),
        )
    else:
        # Rotating mixes two channels.
        factor = _headroom(bound(keys) * math.sqrt(2))
        queries /= factor
        keys *= factor
    factor = _headroom(bound(values))
    values *= factor
    out, gate_up, down = map(quantise, (layer.out.float() / factor, layer.gate_up, layer.down))
    return Layer(layer.attention_norm, quantise(qkv), rotation, out, layer.mlp_norm, gate_up, down)


def _headroom(bound: float) -> float:
    """A power of two, which rounds nothing. A margin is left for the rounding of weights and inputs."""
    return 2.0 ** math.floor(math.log2(LARGEST / 1.2 / max(bound, LEAST_SCALE)))


def _times(norm: Norm, factor: float) -> Norm:
    return Norm(norm.weight * factor, norm.eps)
