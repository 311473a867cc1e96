"""The weights of the talker and the predictor."""

from __future__ import annotations

import itertools
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from engine.ops import Ops
from engine.ops.types import Draw
from engine.qwen3.config import MAX_TOKENS, Config
from engine.runtime.transformer import Attend, Transformer
from engine.runtime.weights import Weights

_PROJECTED_AT_ONCE = 8192


def _embedding_table(weights: Weights, config: Config) -> Tensor:
    """All code embeddings, and the text embeddings already projected, as `Config` lays them out."""
    talker = config.talker
    width, text_width, words = talker["hidden_size"], talker["text_hidden_size"], talker["text_vocab_size"]
    table = torch.zeros(config.text_rows + words, width, device=weights.device, dtype=weights.dtype)
    names = ["talker.model.codec_embedding"]
    names += [f"talker.code_predictor.model.codec_embedding.{n}" for n in range(config.codebooks - 1)]
    starts = [*config.code_rows.tolist(), config.text_rows]
    for name, start, end in zip(names, starts, starts[1:], strict=False):
        table[start:end] = weights.take(f"{name}.weight", end - start, width)

    def linear(name: str, outputs: int) -> tuple[Tensor, Tensor]:
        name = f"talker.text_projection.{name}"
        return weights.take(f"{name}.weight", outputs, text_width), weights.take(f"{name}.bias", outputs)

    first, second = linear("linear_fc1", text_width), linear("linear_fc2", width)
    text = weights.host("talker.model.text_embedding.weight", words, text_width)
    parts = zip(
        text.split(_PROJECTED_AT_ONCE), table[config.text_rows :].split(_PROJECTED_AT_ONCE), strict=True
    )
    for source, target in parts:
        target.copy_(F.linear(F.silu(F.linear(source.to(table), *first)), *second))
    return table


class Predictor:
    """From the talker's state and a frame's first code, the other codes one by one."""

    def __init__(self, ops: Ops, weights: Weights, config: Config, table: Tensor) -> None:
        self._ops = ops
        name, self._codebooks = "talker.code_predictor", config.codebooks
        self.body = Transformer(ops, weights, f"{name}.model", config.predictor, positions=config.codebooks)
        width = self.body.width
        self._heads = [
            weights.take(f"{name}.lm_head.{n}.weight", config.predictor["vocab_size"], width)
            for n in range(config.codebooks - 1)
        ]
        self._projection = None
        if table.shape[1] != width:
            name = f"{name}.small_to_mtp_projection"
            self._projection = (
                weights.take(f"{name}.weight", width, table.shape[1]),
                weights.take(f"{name}.bias", width),
            )
        starts = config.code_rows.tolist()
        inputs = self._project(table[: starts[-1]])
        self._whole_pass = ops.whole_pass(self.body.layers)
        self._positions = torch.arange(config.codebooks, dtype=torch.int32, device=ops.device)
        self._inputs = [inputs[start:end] for start, end in itertools.pairwise(starts)]

    def _project(self, x: Tensor) -> Tensor:
        return self._ops.linear(x, *self._projection) if self._projection else x

    def cache_shape(self, rows: int) -> tuple[int, ...]:
        heads = self.body.heads
        return len(self.body.layers), rows, 2, heads.kv, self._codebooks, heads.dim

    def __call__(self, state: Tensor, first: Tensor, draw: Draw, cache: Tensor) -> tuple[Tensor, Tensor]:
        """The frames, int32 [rows, codebooks], and the last code's logits. Overwrites `state`."""

        def at(position: int) -> Attend:
            return lambda layer, qkv, rotation: self._ops.short_attention(
                qkv, rotation, cache[layer], position
            )

        def run(x: Tensor, position: int) -> Tensor:
            if len(x) == 1 and self._whole_pass:
                # A row's cache has the layout of one page, the page 0.
                return self._whole_pass(x, cache, self._positions[0], self._positions[position])
            return (self.body if position else self.body.attend_last)(x, at(position))

        run(self._project(state), 0)
        codes = [first]
        for position, (inputs, head) in enumerate(zip(self._inputs, self._heads, strict=True), 1):
            x = run(inputs.index_select(0, codes[-1]), position)
            logits = self._ops.norm_linear(x, self.body.norm, head)
            codes.append(self._ops.sample(logits, draw, position))
        return torch.stack(codes, 1), logits


class Talker:
    def __init__(self, ops: Ops, folder: Path, config: Config) -> None:
        weights = Weights(folder, ops.device, ops.dtype)
        self.table = _embedding_table(weights, config)
        self.body = Transformer(ops, weights, "talker.model", config.talker, positions=MAX_TOKENS)
        self.whole_pass = ops.whole_pass(self.body.layers)
        self.head = weights.take("talker.codec_head.weight", config.talker["vocab_size"], self.body.width)
        self.predictor = Predictor(ops, weights, config, self.table)
        weights.finish(leaving=("speaker_encoder.",))
