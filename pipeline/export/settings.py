"""What the user asks of an export, by flags or in a job file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, get_args

from pipeline.errors import Refusal

FormatName = Literal["hf", "nemo", "lhotse", "webdataset", "ljspeech", "qwen"]

QWEN_RATE = 24_000
_RANGES = {
    "sample_rate": (4000, 192_000),
    "shard_size": (1, 100_000),
    "validation": (0, 1),
    "test": (0, 1),
    "jobs": (1, 1024),
    **dict.fromkeys(("min_seconds", "max_seconds", "max_score", "max_error_rate"), (0, math.inf)),
}


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    out: str
    format: FormatName = "hf"
    sample_rate: int | None = None
    """None keeps the highest rate among the takes."""
    audio_format: Literal["wav", "flac"] = "wav"
    shard_size: int = 1000
    """Items."""
    min_seconds: float | None = None
    max_seconds: float | None = None
    max_score: float | None = None
    max_error_rate: float | None = None
    drop_duplicates: bool = False
    validation: float = 0.0
    test: float = 0.0
    split_speakers: bool = False
    seed: int = 0
    path_prefix: str | None = None
    jobs: int | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        if not self.out:
            raise Refusal("The export needs a folder to be written to.")
        if self.format not in (formats := get_args(FormatName)):
            raise Refusal(f"The export's format must be one of {', '.join(formats)}, not {self.format!r}.")
        if self.audio_format not in ("wav", "flac"):
            raise Refusal(f"audio-format must be wav or flac, not {self.audio_format!r}.")
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                span = f"at least {least}" if most == math.inf else f"from {least:,} to {most:,}"
                raise Refusal(f"{name.replace('_', '-')} must be {span}, not {value}.")
        if self.validation + self.test >= 1:
            raise Refusal("validation and test are shares of the set, and must add up to less than 1.")
        if self.split_speakers and not self.validation + self.test:
            raise Refusal("split-speakers needs a share for validation or test, such as --test 0.1.")
        if self.format == "ljspeech" and self.audio_format != "wav":
            raise Refusal("LJSpeech's loaders read only WAV files.")
        if self.format == "qwen" and self.sample_rate not in (None, QWEN_RATE):
            raise Refusal(f"Qwen3-TTS's fine-tuning script reads only {QWEN_RATE} Hz.")
        if self.path_prefix and self.format not in ("nemo", "qwen"):
            raise Refusal(f"path-prefix is for nemo and qwen; {self.format} lists no paths.")

    @property
    def shares(self) -> dict[str, float]:
        """Of the splits that were asked for."""
        shares = {"test": self.test, "validation": self.validation, "train": 1 - self.test - self.validation}
        return {split: share for split, share in shares.items() if share}
