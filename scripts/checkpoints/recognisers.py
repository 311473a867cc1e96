"""Speech recognisers of the published sizes. What they write is nonsense, at the cost of the real thing."""

import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.whisper.tokenization_whisper import LANGUAGES

TOKENS_PER_SECOND = 5
"""Random weights never end a transcript. Real ones have about this many, outside English."""


def write(name: str, folder: Path, *, tiny: bool, device: str, corpus: Sequence[str]) -> None:
    transformers.logging.disable_progress_bar()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        (_whisper if name.startswith("whisper") else _wav2vec2)(folder, tiny, device)


def _wav2vec2(folder: Path, tiny: bool, device: str) -> None:
    letters = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_uppercase]
    (folder / "vocab.json").write_text(json.dumps({letter: id for id, letter in enumerate(letters)}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"))
    transformers.Wav2Vec2Processor(transformers.Wav2Vec2FeatureExtractor(), tokenizer).save_pretrained(folder)
    small: dict[str, Any] = {
        "hidden_size": 48,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "conv_dim": (16,) * 7,
    }
    # The config's defaults are those of the base model.
    config = transformers.Wav2Vec2Config(**(small if tiny else {}))
    with torch.device(device):
        transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)


def _whisper(folder: Path, tiny: bool, device: str) -> None:
    words = [f"Ġw{number}" for number in range(300 if tiny else 50_257)]
    languages = [f"<|{code}|>" for code in LANGUAGES]
    tasks = ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
    special = ["<|endoftext|>", "<|startoftranscript|>", *languages, *(f"<|{task}|>" for task in tasks)]
    ids = {token: id for id, token in enumerate([*words, *special])}
    tokenizer = transformers.WhisperTokenizer(vocab=ids, merges=[], additional_special_tokens=special)
    transformers.WhisperProcessor(transformers.WhisperFeatureExtractor(128), tokenizer).save_pretrained(
        folder
    )
    end, start = ids["<|endoftext|>"], ids["<|startoftranscript|>"]
    marks: dict[str, Any] = {
        "bos_token_id": end,
        "eos_token_id": end,
        "pad_token_id": end,
        "decoder_start_token_id": start,
    }
    width, heads = (32, 2) if tiny else (1280, 20)
    config = transformers.WhisperConfig(
        vocab_size=len(ids) + 1501,
        num_mel_bins=128,
        d_model=width,
        encoder_layers=1 if tiny else 32,
        decoder_layers=1 if tiny else 4,
        encoder_attention_heads=heads,
        decoder_attention_heads=heads,
        encoder_ffn_dim=4 * width,
        decoder_ffn_dim=4 * width,
        begin_suppress_tokens=None,
        **marks,
    )
    with torch.device(device):
        model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig(
        is_multilingual=True,
        lang_to_id={token: ids[token] for token in languages},
        task_to_id={task: ids[f"<|{task}|>"] for task in tasks[:2]},
        no_timestamps_token_id=ids["<|notimestamps|>"],
        suppress_tokens=list(range(end, config.vocab_size)),
        forced_tokens_per_second=TOKENS_PER_SECOND,
        max_length=config.max_target_positions,
        **marks,
    )
    model.to(torch.float16).save_pretrained(folder)
