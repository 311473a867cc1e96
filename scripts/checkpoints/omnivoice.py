"""Random OmniVoice checkpoints."""

from collections.abc import Sequence
from pathlib import Path

import torch

from scripts.checkpoints import omnivoice_codec, tokenizer
from scripts.checkpoints.tensors import Config, Layout, Random, write_json, write_tensors

_CODEBOOKS = 8
_SPECIAL_TOKENS = [
    "<|denoise|>",
    *(f"<|{field}_{end}|>" for field in ("lang", "instruct", "text") for end in ("start", "end")),
]


def write(name: str, folder: Path, *, tiny: bool, device: str, corpus: Sequence[str]) -> None:
    vocabulary = tokenizer.train(_SPECIAL_TOKENS, tiny=tiny, corpus=corpus)
    codec_config = omnivoice_codec.config(tiny=tiny)
    config = model_config(vocabulary, codec_config["codebook_size"], tiny=tiny)
    model = layout(config).draw(name, torch.float32, device)
    model["codebook_layer_offsets"] = torch.arange(_CODEBOOKS) * config["audio_vocab_size"]

    vocabulary.write_tokenizer_json(folder)
    write_json(
        folder / "tokenizer_config.json", vocabulary.config() | {"extra_special_tokens": _SPECIAL_TOKENS}
    )
    write_json(folder / "config.json", config)
    write_tensors(folder, model)
    codec_folder = folder / "audio_tokenizer"
    write_tensors(codec_folder, omnivoice_codec.draw(codec_config, device))
    write_json(codec_folder / "config.json", codec_config)
    write_json(codec_folder / "preprocessor_config.json", omnivoice_codec.PREPROCESSOR)


def model_config(vocabulary: tokenizer.Vocabulary, codes: int, *, tiny: bool) -> Config:
    layers = 2 if tiny else 28
    end, pad = vocabulary.id("<|im_end|>"), vocabulary.id("<|endoftext|>")
    backbone = {
        "architectures": ["Qwen3ForCausalLM"],
        "attention_bias": False,
        "bos_token_id": pad,
        "dtype": "float32",
        "eos_token_id": end,
        "head_dim": 16 if tiny else 128,
        "hidden_act": "silu",
        "hidden_size": 32 if tiny else 1024,
        "intermediate_size": 96 if tiny else 3072,
        "layer_types": ["full_attention"] * layers,
        "max_position_embeddings": 40960,
        "model_type": "qwen3",
        "num_attention_heads": 4 if tiny else 16,
        "num_hidden_layers": layers,
        "num_key_value_heads": 2 if tiny else 8,
        "rms_norm_eps": 1e-06,
        "rope_parameters": {"rope_theta": 1000000, "rope_type": "default"},
        "tie_word_embeddings": True,
        "vocab_size": len(vocabulary),
    }
    return {
        "architectures": ["OmniVoice"],
        "audio_codebook_weights": [8, 8, 6, 6, 4, 4, 2, 2],
        "audio_mask_id": codes,
        "audio_vocab_size": codes + 1,
        "dtype": "float32",
        "eos_token_id": end,
        "llm_config": backbone,
        "model_type": "omnivoice",
        "num_audio_codebook": _CODEBOOKS,
        "pad_token_id": pad,
        "transformers_version": "5.3.0",
    }


def layout(config: Config) -> Layout:
    backbone = config["llm_config"]
    hidden, codes = backbone["hidden_size"], _CODEBOOKS * config["audio_vocab_size"]
    tensors = Layout()
    tensors["llm.embed_tokens.weight"] = Random((backbone["vocab_size"], hidden), 1)
    tensors["audio_embeddings.weight"] = Random((codes, hidden), 0.35)
    tensors.transformer("llm", backbone)
    tensors.linear("audio_heads", hidden, codes, gain=2)
    return tensors
