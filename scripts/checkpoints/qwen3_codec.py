"""The tensors of Qwen3-TTS's `speech_tokenizer/`: its own decoder, and Mimi's encoder."""

import torch

from scripts.checkpoints.tensors import Config, Layout, Random, Tensors


def layout(config: Config) -> Layout:
    tensors = Layout()
    _decoder_front(tensors, config["decoder_config"])
    _decoder_convolutions(tensors, config["decoder_config"])
    _encoder_convolutions(tensors, config["encoder_config"])
    _encoder_back(tensors, config["encoder_config"])
    return tensors


def draw(config: Config, device: str) -> Tensors:
    tensors = layout(config).draw("codec", torch.float32, device)
    # Snake adds an offset to every channel. Taps that sum to zero keep it out of the audio.
    last = f"decoder.decoder.{len(config['decoder_config']['upsample_rates']) + 2}.conv"
    tensors[f"{last}.weight"] -= tensors[f"{last}.weight"].mean(dim=-1, keepdim=True)
    tensors[f"{last}.bias"] *= 0.05
    return tensors


def _codebook(tensors: Layout, name: str, sums: str, shape: tuple[int, int], size: float) -> None:
    usage = 3.0
    tensors.scale(f"{name}.cluster_usage", shape[0], usage)
    tensors[f"{name}.{sums}"] = Random(shape, size * usage)


def _snake(tensors: Layout, name: str, width: int) -> None:
    tensors[f"{name}.alpha"] = Random((width,), 0.2, -0.3)
    tensors[f"{name}.beta"] = Random((width,), 0.2, 0.3)


def _layer_scales(tensors: Layout, layer: str, width: int) -> None:
    tensors.scale(f"{layer}.self_attn_layer_scale.scale", width, 0.7)
    tensors.scale(f"{layer}.mlp_layer_scale.scale", width, 0.5)


def _decoder_front(tensors: Layout, config: Config) -> None:
    codes, latent, hidden = config["codebook_dim"], config["latent_dim"], config["hidden_size"]
    for part, count in (("rvq_first", 1), ("rvq_rest", config["num_quantizers"] - 1)):
        name = f"decoder.quantizer.{part}"
        tensors.conv(f"{name}.input_proj", codes, codes // 2, 1, bias=False)
        tensors.conv(f"{name}.output_proj", codes // 2, codes, 1, bias=False)
        for index in range(count):
            shape = (config["codebook_size"], codes // 2)
            _codebook(tensors, f"{name}.vq.layers.{index}._codebook", "embedding_sum", shape, 0.25)
    tensors.conv("decoder.pre_conv.conv", codes, latent, 3)
    name = "decoder.pre_transformer"
    tensors.linear(f"{name}.input_proj", latent, hidden, bias=True)
    tensors.transformer(name, config, head_norms=False)
    for index in range(config["num_hidden_layers"]):
        _layer_scales(tensors, f"{name}.layers.{index}", hidden)
    tensors.linear(f"{name}.output_proj", hidden, latent, bias=True)


def _decoder_convolutions(tensors: Layout, config: Config) -> None:
    latent, width = config["latent_dim"], config["decoder_dim"]
    for index, ratio in enumerate(config["upsampling_ratios"]):
        name = f"decoder.upsample.{index}"
        tensors.transposed_conv(f"{name}.0.conv", latent, latent, ratio, ratio)
        tensors.conv(f"{name}.1.dwconv.conv", 1, latent, 7)
        tensors.layer_norm(f"{name}.1.norm", latent)
        tensors.linear(f"{name}.1.pwconv1", latent, 4 * latent, bias=True)
        tensors.linear(f"{name}.1.pwconv2", 4 * latent, latent, bias=True)
        tensors.scale(f"{name}.1.gamma", latent, 0.5)
    tensors.conv("decoder.decoder.0.conv", latent, width, 7)
    rates = config["upsample_rates"]
    for index, rate in enumerate(rates, start=1):
        name = f"decoder.decoder.{index}.block"
        _snake(tensors, f"{name}.0", width)
        tensors.transposed_conv(f"{name}.1.conv", width, width // 2, 2 * rate, rate, gain=0.75)
        width //= 2
        for unit in (f"{name}.2", f"{name}.3", f"{name}.4"):
            _snake(tensors, f"{unit}.act1", width)
            tensors.conv(f"{unit}.conv1.conv", width, width, 7)
            _snake(tensors, f"{unit}.act2", width)
            tensors.conv(f"{unit}.conv2.conv", width, width, 1, gain=0.35)
    _snake(tensors, f"decoder.decoder.{len(rates) + 1}", width)
    tensors.conv(f"decoder.decoder.{len(rates) + 2}.conv", width, 1, 7, gain=0.1)


def _encoder_convolutions(tensors: Layout, config: Config) -> None:
    name, width = "encoder.encoder.layers", config["num_filters"]
    # Speech is about a twentieth of full scale.
    tensors.conv(f"{name}.0.conv", 1, width, config["kernel_size"], gain=20)
    index = 1
    for ratio in reversed(config["upsampling_ratios"]):
        inner = width // config["compress"]
        tensors.conv(f"{name}.{index}.block.1.conv", width, inner, config["residual_kernel_size"])
        tensors.conv(f"{name}.{index}.block.3.conv", inner, width, 1, gain=0.7)
        tensors.conv(f"{name}.{index + 2}.conv", width, 2 * width, 2 * ratio, gain=1.2)
        width, index = 2 * width, index + 3
    tensors.conv(f"{name}.{index + 1}.conv", width, config["hidden_size"], config["last_kernel_size"])


def _encoder_back(tensors: Layout, config: Config) -> None:
    hidden, inner, codes = config["hidden_size"], config["intermediate_size"], config["codebook_dim"]
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.encoder_transformer.layers.{index}"
        tensors.layer_norm(f"{layer}.input_layernorm", hidden)
        tensors.layer_norm(f"{layer}.post_attention_layernorm", hidden)
        tensors.attention(f"{layer}.self_attn", config, gain=0.5)
        tensors.linear(f"{layer}.mlp.fc1", hidden, inner)
        tensors.linear(f"{layer}.mlp.fc2", inner, hidden, gain=0.5)
        _layer_scales(tensors, layer, hidden)
    tensors.conv("encoder.downsample.conv", hidden, hidden, 4, bias=False)
    for part, count in (("semantic", 1), ("acoustic", config["num_quantizers"] - 1)):
        name = f"encoder.quantizer.{part}_residual_vector_quantizer"
        tensors.conv(f"{name}.input_proj", hidden, codes, 1, bias=False)
        tensors.conv(f"{name}.output_proj", codes, hidden, 1, bias=False)
        for index in range(count):
            codebook = f"{name}.layers.{index}.codebook"
            _codebook(tensors, codebook, "embed_sum", (config["codebook_size"], codes), 0.2)
            tensors.scale(f"{codebook}.initialized", 1)
