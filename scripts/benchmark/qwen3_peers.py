"""Times other Qwen3-TTS engines on the benchmark's rows. It runs in their environment: see `points.py`."""

import itertools
import statistics
import time
from collections.abc import Iterator
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from scripts.benchmark import points, workload
from scripts.oracles import qwen3

_FRAMES_A_SECOND = 12.5
_TIMED_STEPS = 6
_CODEC_BATCH, _CODEC_FRAMES = 32, 150
_VOICE = {"speaker": "ryan", "language": "english"}


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def _frames(line: workload.Line) -> int:
    return round(line.seconds * _FRAMES_A_SECOND)


def _release(module: str) -> str:
    name = packages_distributions()[module][0]
    return f"{name} {version(name)}"


def _time_generation(model: Any, texts: list[str], steps: int) -> tuple[float, float]:
    """Seconds to the first logits, and for each frame after that."""
    times: list[float] = []
    hook = model.model.talker.codec_head.register_forward_hook(lambda *_: times.append(_now()))
    with hook, mock.patch.object(model.model.speech_tokenizer, "decode", return_value=([], 0)):
        began = _now()
        model.generate_custom_voice(texts, max_new_tokens=steps + 1, **_VOICE)
    return times[0] - began, statistics.median(after - before for before, after in itertools.pairwise(times))


def _time_codec(model: Any, batch: int) -> float:
    """Seconds a frame, the second time that it meets the shape."""
    rows = [{"audio_codes": codes} for codes in torch.randint(2048, (batch, _CODEC_FRAMES, 16))]
    for _ in range(2):
        began = _now()
        model.model.speech_tokenizer.decode(rows)
    return (_now() - began) / (batch * _CODEC_FRAMES)


def makers(folder: Path, *, device: str, rows: int, batches: list[int]) -> Iterator[dict[str, Any]]:
    """A whole run would take many minutes, so each part is timed and the run is worked out from them."""
    model = qwen3.load(folder, device, torch.float32 if device == "cpu" else torch.bfloat16)
    # cuDNN's attention plans each new length once, which a long run would earn back and this one cannot.
    torch.backends.cuda.enable_cudnn_sdp(False)
    lines = workload.lines(rows)
    frames = sorted(map(_frames, lines), reverse=True)
    # Neighbours in a sorted manifest, of middling length.
    texts = sorted((line.text for line in lines), key=len)
    _time_generation(model, texts[:2], 2)
    for batch in dict.fromkeys(min(batch, rows) for batch in batches):
        first = (rows - batch) // 2
        prompt, step = _time_generation(model, texts[first : first + batch], _TIMED_STEPS)
        codec = _time_codec(model, min(batch, _CODEC_BATCH))
        seconds = sum(prompt + longest * step for longest in frames[::batch]) + sum(frames) * codec
        yield {
            "release": _release("qwen_tts"),
            "batch": batch,
            "audio_s_per_s": sum(frames) / _FRAMES_A_SECOND / seconds,
            "projected": (
                f"from the prompt, the first {_TIMED_STEPS} frames and the codec, with rows sorted by their "
                "true length; later frames are slower and need more memory, so this flatters it"
            ),
            "prompt_s": prompt,
            "frame_ms": step * 1e3,
            "codec_us_a_frame": codec * 1e6,
        }


def faster(folder: Path, *, device: str, seconds: float) -> Iterator[dict[str, Any]]:
    """Whole requests, one at a time, until the seconds are spent."""
    qwen3.import_package()
    from faster_qwen3_tts import FasterQwen3TTS

    model = FasterQwen3TTS.from_pretrained(str(folder), device=device, dtype=torch.bfloat16)
    warm_up, *lines = workload.lines(64)
    model.generate_custom_voice(warm_up.text, max_new_tokens=4, **_VOICE)
    began, audio = _now(), 0.0
    for count, line in enumerate(lines, start=1):
        (samples,), rate = model.generate_custom_voice(line.text, max_new_tokens=_frames(line), **_VOICE)
        audio += len(samples) / rate
        if (wall := _now() - began) > seconds or count == len(lines):
            break
    yield {
        "release": _release("faster_qwen3_tts"),
        "batch": 1,
        "audio_s_per_s": audio / wall,
        "rows": count,
        "audio_s": audio,
        "wall_s": wall,
    }


if __name__ == "__main__":
    points.answer(makers, faster)
