"""Audiobox Aesthetics (Tjandra et al., 2025): transformers' WavLM, and the head for production quality."""

from __future__ import annotations

import json
import re
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import parametrize

from pipeline.checks.asr.convolutions import speed_up
from pipeline.checks.scores.networks.network import SAMPLE_RATE, Network

AXIS = "PQ"
ENCODER = "wavlm_model."
NAMES = {
    "mask_emb": "masked_spec_embed",
    "post_extract_proj": "feature_projection.projection",
    "pos_conv.0.bias": "pos_conv_embed.conv.bias",
    "pos_conv.0.weight_g": "pos_conv_embed.conv.parametrizations.weight.original0",
    "pos_conv.0.weight_v": "pos_conv_embed.conv.parametrizations.weight.original1",
    "self_attn_layer_norm": "layer_norm",
    "self_attn.": "attention.",
    "grep_a": "gru_rel_pos_const",
    "grep_linear": "gru_rel_pos_linear",
    "relative_attention_bias": "rel_attn_embed",
    "fc1": "feed_forward.intermediate_dense",
    "fc2": "feed_forward.output_dense",
}
"""Parts of the checkpoint's names, and transformers' for them."""
_FRAMES = 499

# WavLM's attention gives torch one mask of each type.
warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask")


class Aesthetics(Network):
    seconds, gpu_rows = 10.0, 24
    limit = 5.8
    bias: Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        config, weights = (
            json.loads((folder / "config.json").read_bytes()),
            load_file(folder / "model.safetensors"),
        )
        if not (config["use_weighted_layer_sum"] and config["normalize_embed"] and config["proj_ln"]):
            raise ValueError("its head is not like that of facebook/audiobox-aesthetics.")
        self._scale = config["target_transform"][AXIS]
        encoder = {renamed(name): weight for name, weight in weights.items() if name.startswith(ENCODER)}
        with torch.device("meta"):
            self.wavlm: Any = transformers.WavLMModel(_config_of(encoder))
            self.head = head(self.wavlm.config.hidden_size, config["proj_num_layer"])
        self.wavlm.load_state_dict(encoder, assign=True)
        self.head.load_state_dict(
            {name: weights[f"proj_layer.{AXIS}.{name}"] for name in self.head.state_dict()}, assign=True
        )
        self._shares = weights[f"layer_weights.{AXIS}"].softmax(0).tolist()
        parametrize.remove_parametrizations(self.wavlm.encoder.pos_conv_embed.conv, "weight")
        bias = self.wavlm.encoder.layers[0].attention.compute_bias(_FRAMES, _FRAMES)
        self.register_buffer("bias", bias.detach().contiguous(), persistent=False)

    def place(self, device: torch.device, half: torch.dtype) -> None:
        self.wavlm.to(device, half)
        self.head.to(device)
        self.bias = self.bias.to(device, half)
        speed_up(self.wavlm, slice_samples=30 * SAMPLE_RATE)

    def forward(self, audio: Tensor, lengths: Tensor) -> Tensor:
        """The encoder's layers are called from here: its own `forward` cannot be captured in a graph."""
        starts = torch.arange(_FRAMES, device=audio.device) * (audio.shape[1] // _FRAMES)
        heard = starts < lengths[:, None].clamp(min=1)
        # Nothing attends to padding, so where a shape is free to change it need not be computed.
        frames = _FRAMES if audio.is_cuda else int(heard.sum(1).max())
        heard, encoder = heard[:, :frames], self.wavlm.encoder
        features = self.wavlm.feature_extractor(audio.to(self.bias.dtype)).transpose(1, 2)[:, :frames]
        x = self.wavlm.feature_projection(features)[0] * heard[..., None]
        x = encoder.layer_norm(x + encoder.pos_conv_embed(x))
        bias, mixed = self.bias[:, :frames, :frames].repeat(len(x), 1, 1), x.float() * self._shares[0]
        for layer, share in zip(encoder.layers, self._shares[1:], strict=True):
            x = layer(x, attention_mask=heard, position_bias=bias)[0]
            mixed.add_(x, alpha=share)
        pooled = nn.functional.normalize((mixed * heard[..., None]).sum(1), dim=-1)
        return self.head(pooled) * self._scale["std"] + self._scale["mean"]


def head(width: int, layers: int) -> nn.Sequential:
    hidden = [(nn.Linear(width, width), nn.LayerNorm(width), nn.GELU()) for _ in range(layers - 1)]
    return nn.Sequential(*(part for layer in hidden for part in layer), nn.Linear(width, 1))


def renamed(name: str) -> str:
    name = re.sub(r"^layer_norm", "feature_projection.layer_norm", name.removeprefix(ENCODER))
    name = re.sub(
        r"(conv_layers\.\d)\.0", r"\1.conv", name.replace("conv_layers.0.2", "conv_layers.0.layer_norm")
    )
    for theirs, ours in NAMES.items():
        name = name.replace(theirs, ours)
    return name


def _config_of(encoder: dict[str, Tensor]) -> transformers.WavLMConfig:
    """The checkpoint states no sizes. The rest of the config is WavLM Base's, which is the default."""
    inner, width = encoder["encoder.layers.0.feed_forward.intermediate_dense.weight"].shape
    return transformers.WavLMConfig(
        hidden_size=width,
        intermediate_size=inner,
        num_hidden_layers=sum(name.endswith("gru_rel_pos_const") for name in encoder),
        num_attention_heads=encoder["encoder.layers.0.attention.gru_rel_pos_const"].shape[1],
        conv_dim=(len(encoder["feature_projection.layer_norm.bias"]),) * 7,
    )
