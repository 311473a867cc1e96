"""The table of cases. A case is a function from `Options` to figures, `audio_s_per_s` among them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scripts.benchmark import omnivoice, qwen3
from scripts.benchmark.options import Options


class Case(NamedTuple):
    measure: Callable[[Options], dict[str, Any]]
    help: str
    changes: str = ""


_WHISPER = "check=asr,recogniser=whisper-large-v3-turbo"
_LABELLED = "check=asr,words=yes,keep_codes=yes"

CASES = {
    "preset": Case(qwen3.preset, "Qwen3-TTS in a preset voice: the headline"),
    "clone": Case(qwen3.clone, "16 voices, each cloned in context from a 10 s clip"),
    "clone-short-prompt": Case(qwen3.clone, "with the text fed frame by frame", "non_streaming_mode=no"),
    "packed": Case(qwen3.preset, "`preset` with --pack", "pack=yes"),
    "small": Case(qwen3.preset, "the 0.6B model", "size=0.6B"),
    "one-at-a-time": Case(qwen3.preset, "a batch of one", "max_batch=1,rows=8"),
    "fp8": Case(qwen3.preset, "the transformers in FP8", "precision=fp8"),
    "reproducible": Case(qwen3.preset, "samples that do not depend on the batch", "reproducible=yes"),
    "torch-graph": Case(qwen3.preset, "without FlashInfer", "accel=torch-graph"),
    "portable": Case(qwen3.preset, "the kernels that cards other than Hopper get", "portable=yes"),
    "8gb": Case(qwen3.preset, "a memory budget, which is not a small card's speed", "gpu_memory=8,rows=2048"),
    "8gb-fp8": Case(qwen3.preset, "likewise, in FP8", "gpu_memory=8,rows=2048,precision=fp8"),
    "24gb": Case(qwen3.preset, "likewise", "gpu_memory=24,rows=4096"),
    "4-cores": Case(qwen3.preset, "the driver, Ray and the worker on four cores", "cores=4"),
    "cold": Case(qwen3.preset, "start-up with empty kernel caches", "cold=yes"),
    "unchecked": Case(qwen3.preset, "without even the signal checks", "check=none"),
    "checked": Case(qwen3.preset, "every take transcribed and compared", "check=asr"),
    "words": Case(qwen3.preset, "`checked`, with each word timed", "check=asr,words=yes"),
    "labelled": Case(qwen3.preset, "`words`, with the codes kept", _LABELLED),
    "scored": Case(qwen3.preset, "`labelled`, with both scores", f"{_LABELLED},scores=yes"),
    "checked-clone-8gb": Case(qwen3.clone, "all at once in 8 GB", "check=asr,gpu_memory=8,rows=1024"),
    "checked-multilingual": Case(qwen3.multilingual, "nine languages, all transcribed by Whisper", _WHISPER),
    "checked-multilingual-8gb": Case(qwen3.multilingual, "in 8 GB", f"{_WHISPER},gpu_memory=8,rows=1024"),
    "sweep": Case(qwen3.sweep, "the engine alone at each of --batches, for scripts/bench_chart.py"),
    "book": Case(qwen3.book, "`pipeline run` on --book, from command to exit"),
    "qwen-tts": Case(qwen3.makers, "qwen-tts-hf, an unofficial port, patched (projected)"),
    "faster-qwen3-tts": Case(qwen3.faster, "a CUDA-graph engine for one request at a time"),
    "omnivoice": Case(omnivoice.clone, "OmniVoice, cloning with 32 steps and full guidance", "rows=256"),
    "omnivoice-fp8": Case(omnivoice.clone, "its transformer in FP8", "rows=256,precision=fp8"),
    "omnivoice-alone": Case(omnivoice.clone, "a batch of one", "max_batch=1,rows=32"),
    "omnivoice-torch": Case(omnivoice.clone, "plain torch operations, no graphs", "accel=torch,rows=48"),
    "omnivoice-makers": Case(omnivoice.makers, "the makers' package, alone and at batch 64"),
}
PEERS = ("qwen-tts", "faster-qwen3-tts")


def listing() -> str:
    return "\n".join(f"  {name:<26}{case.help}" for name, case in CASES.items())


def choose(label: str, options: Options) -> tuple[str, Options]:
    """The case and the options that `NAME[:OPTION=VALUE,…]` stands for."""
    name, _, changes = label.partition(":")
    if name not in CASES:
        raise ValueError(f"There is no case {name!r}. There are: {', '.join(CASES)}.")
    return name, options.with_text(CASES[name].changes).with_text(changes)
