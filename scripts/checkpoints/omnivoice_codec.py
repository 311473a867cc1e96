"""OmniVoice's `audio_tokenizer/`: DAC's convolutions, with HuBERT beside the encoder."""

import torch

from scripts.checkpoints.tensors import Config, Layout, Random, Tensors

_RATIOS = [8, 5, 4, 2, 3]
_CODEBOOKS = 8

PREPROCESSOR = {
    "feature_extractor_type": "DacFeatureExtractor",
    "feature_size": 1,
    "hop_length": 960,
    "padding_side": "right",
    "padding_value": 0.0,
    "return_attention_mask": True,
    "sampling_rate": 24000,
}


def config(*, tiny: bool) -> Config:
    acoustic = {
        "codebook_dim": 8,
        "codebook_size": 1024,
        "decoder_hidden_size": 64 if tiny else 1024,
        "downsampling_ratios": _RATIOS,
        "encoder_hidden_size": 2 if tiny else 64,
        "hidden_size": 8 if tiny else 256,
        "hop_length": 960,
        "model_type": "dac",
        "n_codebooks": 9,
        "sampling_rate": 16000,
        "upsampling_ratios": _RATIOS,
    }
    semantic = {
        "conv_bias": False,
        "conv_dim": [8 if tiny else 512] * 7,
        "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
        "conv_stride": [5, 2, 2, 2, 2, 2, 2],
        "hidden_size": 24 if tiny else 768,
        "intermediate_size": 48 if tiny else 3072,
        "mask_time_prob": 0.0,
        "model_type": "hubert",
        "num_attention_heads": 2 if tiny else 12,
        "num_conv_pos_embedding_groups": 4 if tiny else 16,
        "num_conv_pos_embeddings": 16 if tiny else 128,
        "num_hidden_layers": 2 if tiny else 12,
    }
    return {
        "acoustic_model_config": acoustic,
        "architectures": ["HiggsAudioV2TokenizerModel"],
        "block_dilations": [1, 1],
        "channel_ratios": [1, 1],
        "codebook_dim": 12 if tiny else 64,
        "codebook_size": 64 if tiny else 1024,
        "downsample_factor": 320,
        "dtype": "float32",
        "kernel_size": 3,
        "model_type": "higgs_audio_v2_tokenizer",
        "sample_rate": 24000,
        "semantic_model_config": semantic,
        "semantic_sample_rate": 16000,
        "strides": [1, 1],
        # In kbit/s. The last one sets the number of codebooks.
        "target_bandwidths": [1.2] if tiny else [0.5, 1, 1.5, 2],
        "transformers_version": "5.3.0.dev0",
        "unit_kernel_size": 3,
    }


def layout(config: Config) -> Layout:
    acoustic, semantic = config["acoustic_model_config"], config["semantic_model_config"]
    joined = acoustic["hidden_size"] + semantic["hidden_size"]
    size, width = config["codebook_size"], config["codebook_dim"]
    tensors = Layout()
    _acoustic_encoder(tensors, acoustic)
    _acoustic_decoder(tensors, acoustic)
    _hubert(tensors, semantic)
    _semantic_convolutions(tensors, semantic["hidden_size"])
    tensors.linear("fc", joined, joined, bias=True)
    tensors.linear("fc1", joined, semantic["hidden_size"], bias=True)
    tensors.linear("fc2", joined, acoustic["hidden_size"], bias=True)
    for index in range(_CODEBOOKS):
        name = f"quantizer.quantizers.{index}"
        tensors.linear(f"{name}.project_in", joined, width, bias=True)
        tensors.linear(f"{name}.project_out", width, joined, gain=0.7, bias=True)
        tensors[f"{name}.codebook.embed"] = Random((size, width), 0.5)
        tensors[f"{name}.codebook.embed_avg"] = Random((size, width), 1.5)
        tensors.scale(f"{name}.codebook.cluster_size", size, 3)
        tensors.scale(f"{name}.codebook.inited", 1)
    return tensors


def draw(config: Config, device: str) -> Tensors:
    tensors = layout(config).draw("codec", torch.float32, device)
    # Snake adds an offset to every channel. Taps that sum to zero keep it out of the audio.
    last = "acoustic_decoder.conv2"
    tensors[f"{last}.weight"] -= tensors[f"{last}.weight"].mean(dim=-1, keepdim=True)
    tensors[f"{last}.bias"] *= 0.05
    return tensors


def _snake(tensors: Layout, name: str, width: int) -> None:
    tensors[f"{name}.alpha"] = Random((1, width, 1), 0.15, 0.6)


def _residual_units(tensors: Layout, block: str, width: int) -> None:
    for unit in (f"{block}.res_unit{index}" for index in (1, 2, 3)):
        _snake(tensors, f"{unit}.snake1", width)
        tensors.conv(f"{unit}.conv1", width, width, 7)
        _snake(tensors, f"{unit}.snake2", width)
        tensors.conv(f"{unit}.conv2", width, width, 1, gain=0.3)


def _acoustic_encoder(tensors: Layout, config: Config) -> None:
    name, width = "acoustic_encoder", config["encoder_hidden_size"]
    # Speech is about a tenth of full scale.
    tensors.conv(f"{name}.conv1", 1, width, 7, gain=10)
    for index, ratio in enumerate(config["downsampling_ratios"]):
        block = f"{name}.block.{index}"
        _residual_units(tensors, block, width)
        _snake(tensors, f"{block}.snake1", width)
        tensors.conv(f"{block}.conv1", width, 2 * width, 2 * ratio, gain=0.7)
        width *= 2
    _snake(tensors, f"{name}.snake1", width)
    tensors.conv(f"{name}.conv2", width, config["hidden_size"], 3)


def _acoustic_decoder(tensors: Layout, config: Config) -> None:
    name, width = "acoustic_decoder", config["decoder_hidden_size"]
    tensors.conv(f"{name}.conv1", config["hidden_size"], width, 7)
    for index, ratio in enumerate(config["upsampling_ratios"]):
        block = f"{name}.block.{index}"
        _snake(tensors, f"{block}.snake1", width)
        tensors.transposed_conv(f"{block}.conv_t1", width, width // 2, 2 * ratio, ratio, gain=0.7)
        width //= 2
        _residual_units(tensors, block, width)
    _snake(tensors, f"{name}.snake1", width)
    tensors.conv(f"{name}.conv2", width, 1, 7, gain=0.1)


def _hubert(tensors: Layout, config: Config) -> None:
    name, hidden, inputs = "semantic_model", config["hidden_size"], 1
    for index, (width, kernel) in enumerate(zip(config["conv_dim"], config["conv_kernel"], strict=True)):
        layer = f"{name}.feature_extractor.conv_layers.{index}"
        tensors.conv(f"{layer}.conv", inputs, width, kernel, gain=1.5, bias=False)
        if index == 0:
            tensors.layer_norm(f"{layer}.layer_norm", width)
        inputs = width
    tensors.layer_norm(f"{name}.feature_projection.layer_norm", inputs)
    tensors.linear(f"{name}.feature_projection.projection", inputs, hidden, bias=True)

    position, kernel = f"{name}.encoder.pos_conv_embed.conv", config["num_conv_pos_embeddings"]
    group = hidden // config["num_conv_pos_embedding_groups"]
    tensors[f"{position}.parametrizations.weight.original0"] = Random((1, 1, kernel), 0.15, 1)
    tensors[f"{position}.parametrizations.weight.original1"] = Random((hidden, group, kernel), 1)
    tensors.bias(position, hidden)
    tensors.layer_norm(f"{name}.encoder.layer_norm", hidden)
    for index in range(config["num_hidden_layers"]):
        layer, inner = f"{name}.encoder.layers.{index}", config["intermediate_size"]
        for part in ("q", "k", "v", "out"):
            tensors.linear(f"{layer}.attention.{part}_proj", hidden, hidden, gain=0.7, bias=True)
        tensors.layer_norm(f"{layer}.layer_norm", hidden)
        tensors.linear(f"{layer}.feed_forward.intermediate_dense", hidden, inner, bias=True)
        tensors.linear(f"{layer}.feed_forward.output_dense", inner, hidden, gain=0.5, bias=True)
        tensors.layer_norm(f"{layer}.final_layer_norm", hidden)


def _semantic_convolutions(tensors: Layout, width: int) -> None:
    for name in ("encoder_semantic.conv", "decoder_semantic.conv1", "decoder_semantic.conv2"):
        tensors.conv(name, width, width, 3, bias=False)
    for block in (
        f"{side}_semantic.conv_blocks.{index}" for side in ("encoder", "decoder") for index in (0, 1)
    ):
        tensors.conv(f"{block}.conv", width, width, 3)
        for unit in (f"{block}.res_units.0", f"{block}.res_units.1"):
            tensors.conv(f"{unit}.conv1", width, width, 3, bias=False)
            tensors.conv(f"{unit}.conv2", width, width, 1, gain=0.5, bias=False)
