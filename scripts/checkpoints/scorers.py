"""The models of `--score`, in their makers' layouts."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from pipeline.checks.scores.models import RESEMBLYZER, RESEMBLYZER_FILE
from pipeline.checks.scores.networks.aesthetics import AXIS, ENCODER, NAMES, head
from pipeline.checks.scores.networks.speakers import Resemblyzer

_TINY: dict[str, Any] = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "conv_dim": (16,) * 7,
}
_HEAD_LAYERS = 5


def write(name: str, folder: Path, *, tiny: bool, device: str, corpus: Sequence[str]) -> None:
    torch.manual_seed(0)
    if name == RESEMBLYZER:
        torch.save({"model_state": Resemblyzer(16 if tiny else 256).state_dict()}, folder / RESEMBLYZER_FILE)
        (folder / "config.json").write_text("{}")
        return
    config = transformers.WavLMConfig(**(_TINY if tiny else {}))
    encoder = transformers.WavLMModel(config).state_dict()
    weights = {ENCODER + _makers_name(name): weight for name, weight in encoder.items()}
    layers = head(config.hidden_size, _HEAD_LAYERS).state_dict()
    weights |= {f"proj_layer.{AXIS}.{name}": weight for name, weight in layers.items()}
    weights[f"layer_weights.{AXIS}"] = torch.randn(config.num_hidden_layers + 1)
    save_file(weights, folder / "model.safetensors")
    facts = dict.fromkeys(("use_weighted_layer_sum", "normalize_embed", "proj_ln"), True)
    scale = {"proj_num_layer": _HEAD_LAYERS, "target_transform": {AXIS: {"mean": 6.5, "std": 1.5}}}
    (folder / "config.json").write_text(json.dumps(facts | scale))


def _makers_name(name: str) -> str:
    name = name.replace("feature_projection.layer_norm", "layer_norm")
    name = name.replace("conv_layers.0.layer_norm", "conv_layers.0.2")
    name = re.sub(r"(conv_layers\.\d)\.conv", r"\1.0", name)
    name = re.sub(r"(\.layers\.\d+)\.layer_norm", r"\1.self_attn_layer_norm", name)
    for theirs, ours in NAMES.items():
        name = name if ours == "layer_norm" else name.replace(ours, theirs)
    return name
