"""Random Qwen3-TTS 12 Hz checkpoints."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch

from scripts.checkpoints import qwen3_codec, qwen3_config, tokenizer
from scripts.checkpoints.tensors import Config, Layout, Random, Tensors, write_json, write_tensors

_STAGES = 6
_HEAD = "talker.codec_head.weight"
_EMBEDDING = "talker.model.codec_embedding.weight"
_CLIP_CODEBOOK = "encoder.quantizer.semantic_residual_vector_quantizer.layers.0.codebook.embed_sum"


def write(name: str, folder: Path, *, tiny: bool, device: str, corpus: Sequence[str]) -> None:
    vocabulary = tokenizer.train(qwen3_config.SPECIAL_TOKENS, tiny=tiny, corpus=corpus)
    config = qwen3_config.model_config(name, vocabulary, tiny=tiny)
    codec_config = qwen3_config.codec_config(tiny=tiny)
    model = layout(config).draw(name, torch.bfloat16, device)
    codec = qwen3_codec.draw(codec_config, device)
    end = config["talker_config"]["codec_eos_token_id"]
    if tiny:
        _count_to_the_end(model, codec, end)
    else:
        # A logit near zero is never among the top 50, so a benchmark alone decides the lengths.
        model[_HEAD][end] *= 0.01

    vocabulary.write_vocab_and_merges(folder)
    write_json(folder / "tokenizer_config.json", _tokenizer_config(vocabulary))
    write_json(folder / "config.json", config)
    write_json(folder / "generation_config.json", qwen3_config.GENERATION)
    write_json(folder / "preprocessor_config.json", qwen3_config.PREPROCESSOR)
    write_tensors(folder, model)
    codec_folder = folder / "speech_tokenizer"
    write_tensors(codec_folder, codec)
    write_json(codec_folder / "config.json", codec_config)
    write_json(codec_folder / "preprocessor_config.json", qwen3_config.CODEC_PREPROCESSOR)


def with_vocabulary(source: Path, folder: Path, corpus: Sequence[str]) -> Path:
    """A full-size checkpoint's twin that knows the corpus's words. It links to the weights."""
    shutil.copytree(source, folder, copy_function=os.symlink, ignore=lambda *_: ("vocab.json", "merges.txt"))
    tokenizer.train(qwen3_config.SPECIAL_TOKENS, tiny=False, corpus=corpus).write_vocab_and_merges(folder)
    return folder


def layout(config: Config) -> Layout:
    talker = config["talker_config"]
    predictor = talker["code_predictor_config"]
    hidden, text, narrow = talker["hidden_size"], talker["text_hidden_size"], predictor["hidden_size"]
    tensors = Layout()
    tensors["talker.model.text_embedding.weight"] = Random((talker["text_vocab_size"], text), 1)
    tensors.linear("talker.text_projection.linear_fc1", text, text, bias=True)
    tensors.linear("talker.text_projection.linear_fc2", text, hidden, bias=True)
    tensors[_EMBEDDING] = Random((talker["vocab_size"], hidden), 0.5)
    tensors.transformer("talker.model", talker)
    tensors.linear("talker.codec_head", hidden, talker["vocab_size"], gain=2)

    name = "talker.code_predictor"
    tensors.transformer(f"{name}.model", predictor)
    if narrow != hidden:
        tensors.linear(f"{name}.small_to_mtp_projection", hidden, narrow, bias=True)
    for index in range(talker["num_code_groups"] - 1):
        tensors[f"{name}.model.codec_embedding.{index}.weight"] = Random(
            (predictor["vocab_size"], hidden), 0.3
        )
        tensors.linear(f"{name}.lm_head.{index}", narrow, predictor["vocab_size"], gain=2)
    if "speaker_encoder_config" in config:
        _speaker_encoder(tensors, config["speaker_encoder_config"])
    return tensors


def _speaker_encoder(tensors: Layout, config: Config) -> None:
    width, *_, joined = config.get("enc_channels", [512, 1536])
    squeezed, attention = config.get("enc_se_channels", 128), config.get("enc_attention_channels", 128)
    # Logarithmic mel energies are about -5.
    tensors.conv("speaker_encoder.blocks.0.conv", 128, width, 5, gain=0.25)
    for index in (1, 2, 3):
        block = f"speaker_encoder.blocks.{index}"
        tensors.conv(f"{block}.tdnn1.conv", width, width, 1, gain=1.4)
        for part in range(7):
            tensors.conv(f"{block}.res2net_block.blocks.{part}.conv", width // 8, width // 8, 3)
        tensors.conv(f"{block}.tdnn2.conv", width, width, 1, gain=1.4)
        tensors.conv(f"{block}.se_block.conv1", width, squeezed, 1)
        tensors.conv(f"{block}.se_block.conv2", squeezed, width, 1)
    tensors.conv("speaker_encoder.mfa.conv", joined, joined, 1)
    tensors.conv("speaker_encoder.asp.tdnn.conv", 3 * joined, attention, 1)
    tensors.conv("speaker_encoder.asp.conv", attention, joined, 1, gain=2)
    tensors.conv("speaker_encoder.fc", 2 * joined, config["enc_dim"], 1)


def _count_to_the_end(model: Tensors, codec: Tensors, end: int) -> None:
    """Makes a tiny talker stop after about 6 to 25 frames, whatever the prompt and the sampling.

    Each first code belongs to a stage. Its embedding raises that stage's channel, which nothing else writes
    to, and the head then allows only codes of that stage or the next; after the last stage comes the end.
    Which of the allowed codes wins is left to the random weights, and so is the length.
    """
    for name, tensor in model.items():
        if ".codec_embedding." in name:
            tensor[:, :_STAGES] *= 0.01
        elif name.startswith(("talker.text_projection.linear_fc2", "speaker_encoder.fc")) or (
            name.startswith("talker.model.") and name.endswith(("o_proj.weight", "down_proj.weight"))
        ):
            tensor[:_STAGES] *= 0.01

    codes = torch.arange(len(model[_HEAD]))
    stage = torch.where(codes < len(codec[_CLIP_CODEBOOK]), codes % _STAGES, 0)
    model[_EMBEDDING][codes, stage] += 4
    advance = stage[:, None] - torch.arange(_STAGES)
    barred = (advance != 0) & (advance != 1)
    barred[end] = True
    model[_HEAD][:, :_STAGES] = model[_HEAD][:, :_STAGES] * 0.1 - 12 * barred
    model[_HEAD][end, _STAGES - 1] = 12
    # A clone goes on from its clip's last code, so clips get codes of the first stage only.
    codec[_CLIP_CODEBOOK][stage[: len(codec[_CLIP_CODEBOOK])] > 0] *= 100


def _tokenizer_config(vocabulary: tokenizer.Vocabulary) -> Config:
    named = {
        "image_token": "<|image_pad|>",
        "audio_token": "<|audio_pad|>",
        "video_token": "<|video_pad|>",
        "vision_bos_token": "<|vision_start|>",
        "vision_eos_token": "<|vision_end|>",
        "audio_bos_token": "<|audio_start|>",
        "audio_eos_token": "<|audio_end|>",
    }
    unlisted = ("<|endoftext|>", "<tts_text_eod>")
    listed = [token for token, special in vocabulary.added.items() if special and token not in unlisted]
    return vocabulary.config() | named | {"additional_special_tokens": listed, "extra_special_tokens": named}
