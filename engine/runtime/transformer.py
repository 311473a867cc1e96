"""The pre-norm transformer that the talker, the predictor, the codec and OmniVoice share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from engine.ops import Ops
from engine.ops.fp8 import FP8, quantise_layer
from engine.ops.types import Heads, Layer, Matrix, Norm, Rotation, rotary_table
from engine.runtime.weights import Weights

Attend = Callable[[int, Tensor, Rotation], Tensor]
"""From a layer's number, its merged projection and its rotation, to the mixed values."""


class Transformer:
    """Reads `{prefix}.layers.N.…` and `{prefix}.norm` under the names that transformers gives them."""

    def __init__(
        self,
        ops: Ops,
        weights: Weights,
        prefix: str,
        config: Mapping[str, Any],
        *,
        positions: int,
        qk_norm: bool = True,
        layer_scale: bool = False,
        allow_fp8: bool = True,
    ) -> None:
        self._ops = ops
        fp8 = ops.fp8 and allow_fp8
        self.cache_dtype = FP8 if fp8 else ops.dtype
        self.width = width = config["hidden_size"]
        self.inner = inner = config["intermediate_size"]
        self.heads = heads = Heads(
            config["num_attention_heads"], config["num_key_value_heads"], config["head_dim"]
        )
        theta = config.get("rope_theta") or config["rope_parameters"]["rope_theta"]
        table = rotary_table(heads.dim, theta, positions, ops.device)

        def norm(name: str, size: int) -> Norm:
            return Norm(weights.take(f"{name}.weight", size), config["rms_norm_eps"])

        def closing(name: str, inputs: int, scale: str) -> Tensor:
            if not layer_scale:
                return weights.take(name, width, inputs)
            return (weights.exact(name, width, inputs) * weights.exact(scale, width)[:, None]).to(ops.dtype)

        def layer(at: str) -> Layer[Tensor]:
            counts = {"q": heads.query, "k": heads.kv, "v": heads.kv}
            qkv = [
                weights.take(f"{at}.self_attn.{p}_proj.weight", n * heads.dim, width)
                for p, n in counts.items()
            ]
            gate_up = [weights.take(f"{at}.mlp.{part}_proj.weight", inner, width) for part in ("gate", "up")]
            head_norms = [norm(f"{at}.self_attn.{part}_norm", heads.dim) for part in "qk" if qk_norm]
            return Layer(
                norm(f"{at}.input_layernorm", width),
                torch.cat(qkv),
                Rotation(heads, table, *head_norms),
                closing(
                    f"{at}.self_attn.o_proj.weight",
                    heads.query * heads.dim,
                    f"{at}.self_attn_layer_scale.scale",
                ),
                norm(f"{at}.post_attention_layernorm", width),
                torch.stack(gate_up, 1).flatten(0, 1),
                closing(f"{at}.mlp.down_proj.weight", inner, f"{at}.mlp_layer_scale.scale"),
            )

        layers = (layer(f"{prefix}.layers.{n}") for n in range(config["num_hidden_layers"]))
        self.layers: list[Layer[Matrix]] = list(map(quantise_layer, layers) if fp8 else layers)
        self.norm = norm(f"{prefix}.norm", width)

    def __call__(self, x: Tensor, attend: Attend, keep: Tensor | None = None) -> Tensor:
        """Overwrites `x` [tokens, width]; the result still needs `norm`.

        With `keep`, only those tokens go through the rest of the last layer.
        """
        mixed = self.attend_last(x, attend)
        if keep is not None:
            x, mixed = x[keep], mixed[keep]
        self._close(self.layers[-1], x, mixed)
        return x

    def attend_last(self, x: Tensor, attend: Attend) -> Tensor:
        """Stops after the last layer's attention, which is all that filling a cache needs."""
        for number, layer in enumerate(self.layers):
            mixed = attend(number, self._ops.norm_linear(x, layer.attention_norm, layer.qkv), layer.rotation)
            if layer is not self.layers[-1]:
                self._close(layer, x, mixed)
        return mixed

    def _close(self, layer: Layer[Matrix], x: Tensor, mixed: Tensor) -> None:
        self._ops.add_linear(x, mixed, layer.out)
        self._ops.add_linear(x, self._ops.norm_gated(x, layer.mlp_norm, layer.gate_up), layer.down)

    @property
    def activation_bytes(self) -> int:
        """A bound on the memory that one token's pass holds at once."""
        merged = (self.heads.query + 2 * self.heads.kv) * self.heads.dim
        values = 4 * self.width + 2 * merged + 3 * self.inner
        return values * self._ops.dtype.itemsize * (1 if self._ops.fused else 2)
