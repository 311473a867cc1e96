"""Times the makers' OmniVoice package on the benchmark's rows. It runs in their environment: see `points.py`.

It gets half precision, as its own commands use, clips that are already encoded, and shapes that it has met.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import soundfile
import torch

from scripts.benchmark import points, workload
from scripts.oracles import omnivoice

_ROWS_ALONE = 3
_TRIAL_STEPS = 3


class _Speaker:
    def __init__(self, folder: Path, device: str) -> None:
        self._model = omnivoice.load(folder, device, torch.float32 if device == "cpu" else torch.float16)
        clip, transcript = workload.clip(0)
        self._voice = self._model.create_voice_clone_prompt((clip.samples, clip.sample_rate), transcript)

    def step_seconds(self, lines: list[workload.Line]) -> float:
        """A step that is not the first; all of them do the same work."""
        times: list[float] = []
        hook = self._model.register_forward_hook(lambda *_: times.append(_now()))
        with hook, mock.patch.object(self._model, "_decode_and_post_process"):
            self._generate(lines, num_step=_TRIAL_STEPS)
        return times[-1] - times[-2]

    def speak(self, batches: list[list[workload.Line]]) -> points.Point:
        for lines in batches:
            self._generate(lines, num_step=1)
        rate, audio = self._model.sampling_rate, 0.0
        with tempfile.TemporaryDirectory(prefix="quire-peer-") as folder:
            began = _now()
            for lines in batches:
                for index, samples in enumerate(self._generate(lines)):
                    soundfile.write(f"{folder}/{index}.wav", samples, rate)
                    audio += len(samples) / rate
            wall = _now() - began
        return {
            "release": f"omnivoice {version('omnivoice')}",
            "batch": len(batches[0]),
            "audio_s_per_s": audio / wall,
            "rows": sum(map(len, batches)),
            "audio_s": audio,
            "wall_s": wall,
        }

    def _generate(self, lines: list[workload.Line], **settings: Any) -> list[Any]:
        return self._model.generate(
            [line.text for line in lines],
            language="en",
            voice_clone_prompt=self._voice,
            duration=[line.seconds for line in lines],
            **settings,
        )


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def _middling(lines: list[workload.Line], count: int) -> list[workload.Line]:
    """Neighbours in a sorted manifest: of the mean length, and with next to no padding."""
    mean = statistics.fmean(line.seconds for line in lines)
    return sorted(lines, key=lambda line: abs(line.seconds - mean))[:count]


def makers(folder: Path, *, device: str, rows: int, batches: list[int]) -> Iterator[points.Point]:
    """One request at a time, and then one whole batch of the size whose steps are quickest."""
    speaker, lines = _Speaker(folder, device), workload.lines()
    if 1 in batches:
        yield speaker.speak([[line] for line in _middling(lines, min(rows, _ROWS_ALONE))])
    step_ms: dict[int, float] = {}
    for batch in sorted({min(batch, rows) for batch in batches} - {1}):
        try:
            step_ms[batch] = 1e3 * speaker.step_seconds(_middling(lines, batch)) / batch
        except torch.OutOfMemoryError:
            break
    if step_ms:
        best = min(step_ms, key=step_ms.__getitem__)
        yield speaker.speak([_middling(lines, best)]) | {"step_ms_a_row": step_ms}


if __name__ == "__main__":
    points.answer(makers)
