"""The cases for OmniVoice: cloning with all 32 steps and full guidance."""

import re
from typing import Any

from engine.omnivoice.script import FRAME_RATE
from scripts.benchmark import host, points, runs, workload
from scripts.benchmark.options import Options

CHECKPOINT = "OmniVoice"

_MAKERS_BATCHES = (1, 8, 16, 32, 64)

# The published sizes: 28 layers of width 1,024, with 16 query and 8 key heads of 128 and an MLP of 3,072.
_FLOP_A_TOKEN = 2 * 28 * 1024 * (2 * (16 + 8) * 128 + 3 * 3072)
_FLOP_A_PAIR_OF_TOKENS = 4 * 28 * 16 * 128
_HEAD_FLOP_A_FRAME = 2 * 1024 * 8 * 1025
_STEPS = 32
_CONTROL_TOKENS = 9
_PADDING_SECONDS = 0.2
_TOKEN = re.compile(r"\w+|[.,]")


def clone(options: Options) -> dict[str, Any]:
    result = runs.speak(options, options.checkpoint(CHECKPOINT), voices=workload.VOICES)
    if not options.tiny:
        flop = flop_per_audio_second(workload.lines(options.rows))
        result["tflop_per_s"] = result["audio_s_per_s"] * flop / 1e12
        if peak := host.peak_flops(result.get("device", "")):
            result["share_of_peak"] = result["audio_s_per_s"] * flop / peak
    return result


def makers(options: Options) -> dict[str, Any]:
    return points.measure(
        "scripts.benchmark.omnivoice_peer",
        "makers",
        options.checkpoint(CHECKPOINT),
        packages="omnivoice",
        limit=options.limit,
        device=options.device,
        rows=options.rows,
        batches=options.batch_sizes(_MAKERS_BATCHES),
    )


def flop_per_audio_second(lines: list[workload.Line]) -> float:
    """The transformer's matrix products and attention for these rows. The codec is not counted."""
    _, transcript = workload.clip(0)
    flop = 0
    for line in lines:
        frames = int(line.seconds * FRAME_RATE)
        prompt = _CONTROL_TOKENS + len(_TOKEN.findall(f"{transcript} {line.text}"))
        for tokens in (prompt + int(workload.CLIP_SECONDS * FRAME_RATE) + frames, frames):
            flop += tokens * (_FLOP_A_TOKEN + tokens * _FLOP_A_PAIR_OF_TOKENS)
        flop += frames * _HEAD_FLOP_A_FRAME
    return _STEPS * flop / sum(line.seconds + _PADDING_SECONDS for line in lines)
