"""Reads an OmniVoice checkpoint."""

from __future__ import annotations

from pathlib import Path

import torch

from engine.errors import ModelError
from engine.omnivoice.backbone import Backbone
from engine.omnivoice.decoder import Decoder
from engine.omnivoice.encoder import ClipEncoder
from engine.omnivoice.prompt import Prompter
from engine.omnivoice.quantizer import Quantizer
from engine.ops import Ops
from engine.runtime.weights import Weights, read_json

# What only training uses.
_UNUSED = ("decoder_semantic.", "fc1.", "semantic_model.masked_spec_embed")


class Checkpoint:
    def __init__(self, folder: Path, ops: Ops) -> None:
        # The codec gives NaN in fp16, so beside an fp16 backbone it runs in fp32, as its makers run it.
        codec_ops = Ops(ops.device, torch.float32) if ops.dtype == torch.float16 else ops
        config, weights = read_json(folder / "config.json"), Weights(folder, ops.device, ops.dtype)
        try:
            self.backbone = Backbone(ops, weights, config)
            self.decoder, self.encoder = load_codec(folder, codec_ops, self.backbone.codebooks)
        except KeyError as error:
            raise ModelError(f"A config.json in {folder} lacks the setting {error}.") from error
        weights.finish()
        self.prompter = Prompter(folder)


def load_codec(folder: Path, ops: Ops, codebooks: int) -> tuple[Decoder, ClipEncoder]:
    config = read_json(folder / "audio_tokenizer/config.json")
    weights = Weights(folder / "audio_tokenizer", ops.device, ops.dtype)
    quantizer = Quantizer(weights, config, codebooks)
    decoder = Decoder(ops, weights, config["acoustic_model_config"], quantizer)
    encoder = ClipEncoder(weights, config, quantizer)
    weights.finish(leaving=(*_UNUSED, *quantizer.unused))
    return decoder, encoder
