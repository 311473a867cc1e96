"""Takes that the published models made, from a folder with an `index.jsonl`."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from pipeline.checks.asr.choice import MULTILINGUAL_ON_CPU
from pipeline.checks.asr.loading import load_recogniser
from pipeline.checks.levels import FRAMES_PER_SECOND, frame_power
from pipeline.checks.signal import PAUSE_DB
from pipeline.checks.tags import sound_tags
from scripts.damage.alignment import word_starts
from scripts.damage.takes import Spoken, digest

_LEAD_SECONDS = 0.25
_SHORTEST_LAST_WORD_SECONDS = 0.15


def real_takes(folder: Path, cache: Path, languages: tuple[str, ...]) -> list[Spoken]:
    """Leaves out those marked `may_be_cut`. Only takes in `languages` are aligned, and so can be damaged."""
    cache.mkdir(parents=True, exist_ok=True)
    takes = []
    for line in map(json.loads, (folder / "index.jsonl").read_text("utf-8").splitlines()):
        if line["may_be_cut"]:
            continue
        pcm, rate = soundfile.read(folder / line["file"], dtype="int16")
        words, path = np.empty((0, 2), np.int64), cache / f"{digest(pcm.tobytes())}.npy"
        if line["language"] in languages and len(pcm) < 29 * rate:
            if not path.exists():
                np.save(path, _words(pcm, rate, line["text"], line["language"]))
            words = np.load(path)
        takes.append(Spoken(line["text"], pcm, rate, words, None, line["language"], line["model"]))
    return takes


@functools.cache
def _whisper() -> Any:
    whisper = load_recogniser(MULTILINGUAL_ON_CPU, "cpu")
    whisper.model.set_attn_implementation("eager")
    return whisper


def _words(pcm: NDArray[np.int16], rate: int, text: str, language: str) -> NDArray[np.int64]:
    whisper, lead = _whisper(), round(_LEAD_SECONDS * rate)
    power = frame_power(pcm, rate)
    silent = len(power) - 1 - np.flatnonzero(power > power.max() * 10 ** (PAUSE_DB / 10))[-1]
    end = len(pcm) - silent * rate // FRAMES_PER_SECOND
    audio = whisper.upload([np.pad(pcm, (lead, 0))], rate, 30)
    encoded = whisper.encoder(whisper.spectrogram(audio))
    words = " ".join(sound_tags().sub("", text).split())
    seconds = word_starts(
        whisper.model, whisper.processor.tokenizer, encoded, words, language, (lead + end) / rate
    )
    starts = np.unique(
        (seconds * rate - lead).clip(0, end - _SHORTEST_LAST_WORD_SECONDS * rate).astype(np.int64)
    )
    return np.stack([starts, [*starts[1:], end]], 1)
