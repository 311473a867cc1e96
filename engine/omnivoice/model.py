"""Reads an OmniVoice checkpoint."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class Model:
    prompter: Prompter
    backbone: Backbone
    encoder: ClipEncoder
    decoder: Decoder


def load_model(folder: Path, ops: Ops) -> Model:
    codec_folder = folder / "audio_tokenizer"
    config, codec = (read_json(place / "config.json") for place in (folder, codec_folder))
    weights, codec_weights = (Weights(place, ops.device, ops.dtype) for place in (folder, codec_folder))
    try:
        backbone = Backbone(ops, weights, config)
        quantizer = Quantizer(codec_weights, codec, backbone.codebooks)
        decoder = Decoder(ops, codec_weights, codec["acoustic_model_config"], quantizer)
        encoder = ClipEncoder(codec_weights, codec, quantizer)
    except KeyError as error:
        raise ModelError(f"A config.json in {folder} lacks the setting {error}.") from error
    weights.finish()
    codec_weights.finish(leaving=(*_UNUSED, *quantizer.unused))
    return Model(Prompter(folder), backbone, encoder, decoder)
