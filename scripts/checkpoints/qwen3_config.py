"""The configuration files of Qwen3-TTS 12 Hz: the published dimensions and ids, or tiny ones."""

from scripts.checkpoints.tensors import Config
from scripts.checkpoints.tokenizer import Vocabulary

SPECIAL_TOKENS = (
    "<|audio_start|>",
    "<|audio_end|>",
    "<tts_pad>",
    "<tts_text_bos>",
    "<tts_text_eod>",
    "<tts_text_bos_single>",
    "<|audio_pad|>",
)
LANGUAGES = {
    "chinese": 2055, "english": 2050, "german": 2053, "italian": 2070, "portuguese": 2071,
    "spanish": 2054, "japanese": 2058, "korean": 2064, "french": 2061, "russian": 2069,
}  # fmt: skip
DIALECTS = {"beijing_dialect": 2074, "sichuan_dialect": 2062}
SPEAKERS = {
    "serena": 3066, "vivian": 3065, "uncle_fu": 3010, "ryan": 3061, "aiden": 2861,
    "ono_anna": 2873, "sohee": 2864, "eric": 2875, "dylan": 2878,
}  # fmt: skip
SPEAKER_DIALECTS = {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}
MODEL_TYPES = {"Base": "base", "CustomVoice": "custom_voice", "VoiceDesign": "voice_design"}

GENERATION = {
    "do_sample": True,
    "repetition_penalty": 1.05,
    "temperature": 0.9,
    "top_p": 1.0,
    "top_k": 50,
    "subtalker_dosample": True,
    "subtalker_temperature": 0.9,
    "subtalker_top_p": 1.0,
    "subtalker_top_k": 50,
    "max_new_tokens": 8192,
}
PREPROCESSOR = {
    "padding_side": "left",
    "padding_value": 0.0,
    "processor_class": "Qwen3TTSProcessor",
    "return_attention_mask": True,
}
CODEC_PREPROCESSOR = {
    "chunk_length_s": None,
    "feature_extractor_type": "EncodecFeatureExtractor",
    "feature_size": 1,
    "overlap": None,
    "padding_side": "right",
    "padding_value": 0.0,
    "return_attention_mask": True,
    "sampling_rate": 24000,
}
_TINY_SPEAKER_ENCODER = {
    "enc_channels": [32, 32, 32, 32, 96],
    "enc_attention_channels": 16,
    "enc_se_channels": 24,
}


def model_config(name: str, vocabulary: Vocabulary, *, tiny: bool) -> Config:
    *_, size, kind = name.split("-")
    large, presets = size == "1.7B", kind == "CustomVoice"
    narrow, wide = (48, 64) if tiny else (1024, 2048)
    hidden = wide if large else narrow
    speakers = SPEAKERS if presets else {}
    layers = 2 if tiny else 5
    predictor = _transformer(narrow, layers, tiny) | {
        "model_type": "qwen3_tts_talker_code_predictor",
        "layer_types": ["full_attention"] * layers,
        "max_position_embeddings": 65536,
        "rope_scaling": None,
        "tie_word_embeddings": False,
        "vocab_size": 2048,
    }
    talker = _transformer(hidden, 3 if tiny else 28, tiny) | {
        "model_type": "qwen3_tts_talker",
        "code_predictor_config": predictor,
        "codec_pad_id": 2148,
        "codec_bos_id": 2149,
        "codec_eos_token_id": 2150,
        "codec_think_id": 2154,
        "codec_nothink_id": 2155,
        "codec_think_bos_id": 2156,
        "codec_think_eos_id": 2157,
        "codec_language_id": LANGUAGES | (DIALECTS if presets else {}),
        "spk_id": speakers,
        "spk_is_dialect": {speaker: SPEAKER_DIALECTS.get(speaker, False) for speaker in speakers},
        "max_position_embeddings": 32768,
        "position_id_per_seconds": 13,
        "rope_scaling": {
            "interleaved": True,
            "mrope_section": [6, 5, 5] if tiny else [24, 20, 20],
            "rope_type": "default",
            "type": "default",
        },
        "text_hidden_size": wide,
        "text_vocab_size": len(vocabulary) if tiny else 151936,
        "vocab_size": 3072,
    }
    config = {
        "architectures": ["Qwen3TTSForConditionalGeneration"],
        "assistant_token_id": vocabulary.id("assistant"),
        "im_end_token_id": vocabulary.id("<|im_end|>"),
        "im_start_token_id": vocabulary.id("<|im_start|>"),
        "tts_bos_token_id": vocabulary.id("<tts_text_bos>"),
        "tts_eos_token_id": vocabulary.id("<tts_text_eod>"),
        "tts_pad_token_id": vocabulary.id("<tts_pad>"),
        "model_type": "qwen3_tts",
        "tokenizer_type": "qwen3_tts_tokenizer_12hz",
        "tts_model_size": "1b7" if large else "0b6",
        "tts_model_type": MODEL_TYPES[kind],
        "talker_config": talker,
        "transformers_version": "4.57.3",
    }
    if kind == "Base":
        sizes = _TINY_SPEAKER_ENCODER if tiny else {}
        config["speaker_encoder_config"] = {"enc_dim": hidden, "sample_rate": 24000, **sizes}
    return config


def _transformer(hidden: int, layers: int, tiny: bool) -> Config:
    return {
        "attention_bias": False,
        "attention_dropout": 0,
        "head_dim": 32 if tiny else 128,
        "hidden_act": "silu",
        "hidden_size": hidden,
        "initializer_range": 0.02,
        "intermediate_size": 3 * hidden,
        "num_attention_heads": 4 if tiny else 16,
        "num_code_groups": 16,
        "num_hidden_layers": layers,
        "num_key_value_heads": 2 if tiny else 8,
        "rms_norm_eps": 1e-06,
        "rope_theta": 1000000,
        "sliding_window": None,
        "use_cache": True,
        "use_sliding_window": False,
    }


def codec_config(*, tiny: bool) -> Config:
    both = {
        "attention_bias": False,
        "attention_dropout": 0.0,
        "codebook_size": 2048,
        "head_dim": 16 if tiny else 64,
        "hidden_size": 32 if tiny else 512,
        "layer_scale_initial_scale": 0.01,
        "max_position_embeddings": 8000,
        "num_hidden_layers": 2 if tiny else 8,
        "num_semantic_quantizers": 1,
        "rope_theta": 10000,
    }
    decoder = both | {
        "codebook_dim": 32 if tiny else 512,
        "decoder_dim": 256 if tiny else 1536,
        "hidden_act": "silu",
        "intermediate_size": 64 if tiny else 1024,
        "latent_dim": 48 if tiny else 1024,
        "num_attention_heads": 4 if tiny else 16,
        "num_key_value_heads": 4 if tiny else 16,
        "num_quantizers": 16,
        "rms_norm_eps": 1e-05,
        "semantic_codebook_size": 4096,
        "sliding_window": 6 if tiny else 72,
        "upsample_rates": [8, 5, 4, 3],
        "upsampling_ratios": [2, 2],
        "vector_quantization_hidden_dimension": 32 if tiny else 512,
    }
    encoder = both | {
        "_frame_rate": 12.5,
        "audio_channels": 1,
        "codebook_dim": 16 if tiny else 256,
        "compress": 2,
        "dilation_growth_rate": 2,
        "dtype": "float32",
        "hidden_act": "gelu",
        "initializer_range": 0.02,
        "intermediate_size": 64 if tiny else 2048,
        "kernel_size": 7,
        "last_kernel_size": 3,
        "norm_eps": 1e-05,
        "normalize": False,
        "num_attention_heads": 2 if tiny else 8,
        "num_filters": 4 if tiny else 64,
        "num_key_value_heads": 2 if tiny else 8,
        "num_quantizers": 18 if tiny else 32,
        "num_residual_layers": 1,
        "pad_mode": "constant",
        "residual_kernel_size": 3,
        "rope_theta": 10000.0,
        "sampling_rate": 24000,
        "sliding_window": 50 if tiny else 250,
        "trim_right_ratio": 1.0,
        "upsample_groups": 32 if tiny else 512,
        "upsampling_ratios": [8, 6, 5, 4],
        "use_cache": False,
        "use_causal_conv": True,
        "use_conv_shortcut": False,
        "use_streaming": False,
        "vector_quantization_hidden_dimension": 16 if tiny else 256,
    }
    return {
        "architectures": ["Qwen3TTSTokenizerV2Model"],
        "model_type": "qwen3_tts_tokenizer_12hz",
        "encoder_valid_num_quantizers": 16,
        "input_sample_rate": 24000,
        "output_sample_rate": 24000,
        "decode_upsample_rate": 1920,
        "encode_downsample_rate": 1920,
        "decoder_config": decoder,
        "encoder_config": encoder,
        "transformers_version": "4.57.3",
    }
