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
        codec_folder = folder / "audio_tokenizer"
        config, codec = (read_json(place / "config.json") for place in (folder, codec_folder))
        # The codec gives NaN in fp16, so beside an fp16 backbone it runs in fp32, as its makers run it.
        codec_ops = Ops(ops.device, torch.float32) if ops.dtype == torch.float16 else ops
        weights = Weights(folder, ops.device, ops.dtype)
        codec_weights = Weights(codec_folder, ops.device, codec_ops.dtype)
        try:
            self.backbone = Backbone(ops, weights, config)
            quantizer = Quantizer(codec_weights, codec, self.backbone.codebooks)
            self.decoder = Decoder(codec_ops, codec_weights, codec["acoustic_model_config"], quantizer)
            self.encoder = ClipEncoder(codec_weights, codec, quantizer)
        except KeyError as error:
            raise ModelError(f"A config.json in {folder} lacks the setting {error}.") from error
        weights.finish()
        codec_weights.finish(leaving=(*_UNUSED, *quantizer.unused))
        self.prompter = Prompter(folder)
