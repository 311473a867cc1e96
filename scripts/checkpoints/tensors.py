"""Describes random tensors, draws them and writes the files."""

import json
import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

Config = dict[str, Any]
Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Random:
    """Normal around zero; uniform around any other mean, so that scales and counts stay positive."""

    shape: tuple[int, ...]
    std: float
    mean: float = 0.0


class Layout(dict[str, Random]):
    """Tensors by name. A layer of gain 1 keeps the size of the signal that passes through it."""

    def scale(self, name: str, width: int, mean: float = 1.0) -> None:
        self[name] = Random((width,), 0.15 * mean, mean)

    def bias(self, name: str, width: int) -> None:
        self[f"{name}.bias"] = Random((width,), 0.05)

    def linear(self, name: str, inputs: int, outputs: int, *, gain: float = 1, bias: bool = False) -> None:
        self[f"{name}.weight"] = Random((outputs, inputs), gain / math.sqrt(inputs))
        if bias:
            self.bias(name, outputs)

    def conv(
        self, name: str, inputs: int, outputs: int, kernel: int, *, gain: float = 1, bias: bool = True
    ) -> None:
        self[f"{name}.weight"] = Random((outputs, inputs, kernel), gain / math.sqrt(inputs * kernel))
        if bias:
            self.bias(name, outputs)

    def transposed_conv(
        self, name: str, inputs: int, outputs: int, kernel: int, stride: int, *, gain: float = 1
    ) -> None:
        self[f"{name}.weight"] = Random((inputs, outputs, kernel), gain / math.sqrt(inputs * kernel / stride))
        self.bias(name, outputs)

    def layer_norm(self, name: str, width: int) -> None:
        self.scale(f"{name}.weight", width)
        self.bias(name, width)

    def attention(self, name: str, config: Config, *, gain: float = 1) -> None:
        hidden, head = config["hidden_size"], config["head_dim"]
        self.linear(f"{name}.q_proj", hidden, head * config["num_attention_heads"])
        self.linear(f"{name}.k_proj", hidden, head * config["num_key_value_heads"])
        self.linear(f"{name}.v_proj", hidden, head * config["num_key_value_heads"])
        self.linear(f"{name}.o_proj", head * config["num_attention_heads"], hidden, gain=gain)

    def transformer(self, name: str, config: Config, *, head_norms: bool = True) -> None:
        """Qwen3's layers and final norm. Deep ones add less each, so rounding errors stay small."""
        hidden, inner = config["hidden_size"], config["intermediate_size"]
        gain = math.sqrt(2 / config["num_hidden_layers"])
        for index in range(config["num_hidden_layers"]):
            layer = f"{name}.layers.{index}"
            self.scale(f"{layer}.input_layernorm.weight", hidden)
            self.scale(f"{layer}.post_attention_layernorm.weight", hidden)
            self.attention(f"{layer}.self_attn", config, gain=gain)
            if head_norms:
                # Above 1, so that attention picks out positions instead of averaging them.
                self.scale(f"{layer}.self_attn.q_norm.weight", config["head_dim"], 1.3)
                self.scale(f"{layer}.self_attn.k_norm.weight", config["head_dim"], 1.2)
            self.linear(f"{layer}.mlp.gate_proj", hidden, inner)
            self.linear(f"{layer}.mlp.up_proj", hidden, inner)
            self.linear(f"{layer}.mlp.down_proj", inner, hidden, gain=gain)
        self.scale(f"{name}.norm.weight", hidden)

    def draw(self, seed: str, dtype: torch.dtype, device: str) -> Tensors:
        """Each tensor depends on the seed and its own name alone, and ends up on the CPU."""
        generator = torch.Generator(device)
        tensors = {}
        for name, spec in self.items():
            generator.manual_seed(zlib.crc32(f"{seed}/{name}".encode()))
            values = torch.empty(spec.shape, device=device)
            if spec.mean:
                reach = spec.std * math.sqrt(3)
                values.uniform_(spec.mean - reach, spec.mean + reach, generator=generator)
            else:
                values.normal_(0, spec.std, generator=generator)
            tensors[name] = values.to(dtype).cpu()
        return tensors


def write_tensors(folder: Path, tensors: Tensors) -> None:
    folder.mkdir(exist_ok=True)
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})


def write_json(path: Path, content: Config) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
