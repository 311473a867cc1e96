"""From a name or a folder to a recogniser."""

from __future__ import annotations

import re
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CTC_MAPPING_NAMES

from engine import ModelError
from pipeline.checks.asr.ctc import WaveformCTC
from pipeline.checks.asr.generic import ProcessorFed
from pipeline.checks.asr.recogniser import Recogniser
from pipeline.checks.asr.whisper import Whisper

_GIB = 2**30
_QKV = re.compile(r"self_attn\.[qkv]_proj\.weight")
_UNTRACKED_GIB = 0.2
"""Kernels, graphs and FFT plans, which torch's allocator does not count."""
_SMALL_BUDGET_GIB = 12


def load_recogniser(
    name: str, device: str, dtype: torch.dtype | None = None, *, words: bool = False
) -> Recogniser:
    """`words` is whether its transcripts will be asked for their words' times."""
    dtype = dtype or _dtype(device)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            model, report, processor = _read(name, dtype, local_files_only=True)
        except (OSError, ValueError, TypeError):
            model, report, processor = _read(name, dtype, local_files_only=False)
    except (OSError, ValueError, TypeError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ModelError(
            f"Cannot load the speech recogniser {name}: {cause} "
            "--asr-model takes the hub name or the folder of a Whisper or CTC model."
        ) from error
    if missing := missing_weights(report):
        raise ModelError(f"{name} is not a trained speech recogniser: it has no weights for {missing[0]}.")
    # Whisper joins these three and frees them, which gives memory back only if they lie together.
    for _, weight in sorted(model.named_parameters(), key=lambda named: bool(_QKV.search(named[0]))):
        weight.data = weight.data.to(device)
    model = model.to(device).eval().requires_grad_(False)
    if model.config.model_type == "whisper":
        recogniser: Recogniser = Whisper(model, processor)
    elif not model.config.is_encoder_decoder and model.main_input_name == "input_values":
        recogniser = WaveformCTC(model, processor)
    else:
        recogniser = ProcessorFed(model, processor)
    recogniser.times_words = words
    if recogniser.stream is not None:
        recogniser.stream.wait_stream(torch.cuda.current_stream(device))
    return recogniser


def load_warm(
    name: str, device: str, gpu_memory: float | None = None, *, words: bool = False
) -> tuple[Recogniser, float]:
    """Also gives the GiB of GPU memory that it needs, as measured on its largest batch."""
    if device == "cpu":
        return load_recogniser(name, device, words=words), 0.0
    before = torch.cuda.memory_reserved(device)
    recogniser = load_recogniser(name, device, words=words)
    if is_small_budget(device, gpu_memory):
        recogniser.batch_seconds = recogniser.small_batch_seconds
    recogniser.warm()
    return recogniser, (torch.cuda.memory_reserved(device) - before) / _GIB + _UNTRACKED_GIB


def is_small_budget(device: str, gpu_memory: float | None) -> bool:
    """Whether full batches would leave the engine no room."""
    card = torch.cuda.get_device_properties(device).total_memory / _GIB
    return min(gpu_memory or card, card) <= _SMALL_BUDGET_GIB


def missing_weights(report: dict[str, Any]) -> list[str]:
    # The mask's embedding is only for training, and most checkpoints leave it out.
    return sorted(key for key in report["missing_keys"] if "masked_spec_embed" not in key)


def _read(name: str, dtype: torch.dtype, *, local_files_only: bool) -> tuple[Any, dict[str, Any], Any]:
    config = transformers.AutoConfig.from_pretrained(
        name, local_files_only=local_files_only, trust_remote_code=False
    )
    is_ctc = config.model_type in MODEL_FOR_CTC_MAPPING_NAMES
    loader = transformers.AutoModelForCTC if is_ctc else transformers.AutoModelForSpeechSeq2Seq
    model, report = loader.from_pretrained(
        name, dtype=dtype, output_loading_info=True, local_files_only=local_files_only
    )
    return model, report, transformers.AutoProcessor.from_pretrained(name, local_files_only=local_files_only)


def _dtype(device: str) -> torch.dtype:
    if device == "cpu":
        return torch.float32
    return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
