"""What the user asks of an export, by flags or in a job file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pipeline.errors import Refusal
from pipeline.settings import REQUIRED, Settings, setting

if TYPE_CHECKING:
    FormatName = str
else:
    _FILES = sorted(Path(__file__).with_name("formats").glob("[!_]*.py"))
    FormatName = Literal[tuple(file.stem for file in _FILES if file.stem != "base")]


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    blank_is_unset = True

    out: str = setting("A new folder, on disk or s3://.", REQUIRED, short="-o", metavar="DIR", path=True)
    format: FormatName = setting("The layout of the set.", "hf")
    sample_rate: int | None = setting(
        "By default the highest among the takes.", metavar="HZ", least=4000, most=192_000
    )
    audio_format: Literal["wav", "flac"] = setting("Of the set's audio.", "wav")
    shard_size: int = setting("Items to a shard.", 1000, least=1, most=100_000)
    min_seconds: float | None = setting("Leave out shorter takes.", least=0, most=math.inf)
    max_seconds: float | None = setting("Leave out longer takes.", least=0, most=math.inf)
    max_score: float | None = setting(
        "The highest check_score to keep; 1 is a run's own limit.", least=0, most=math.inf
    )
    max_error_rate: float | None = setting(
        "The highest error rate of a transcript to keep.", least=0, most=math.inf
    )
    where: str | None = setting("Keep the items that meet this SQL condition.", metavar="EXPR")
    drop_duplicates: bool = setting("Keep only the first take of each text.", False)
    validation: float = setting("Such as 0.05.", 0.0, metavar="SHARE", least=0, most=1)
    test: float = setting("Such as 0.05.", 0.0, metavar="SHARE", least=0, most=1)
    split_speakers: bool = setting("Splits share no speaker either.", False)
    resplit: bool = setting("Ignore the source's own splits.", False)
    shuffle: bool = setting("Put the items in a random order.", False)
    seed: int = setting("Of the splits, the order and the gaps between turns.", 0)
    text: Literal["written", "spoken"] | None = setting("The text to train on. By default each format's own.")
    conversations: Literal["mono", "stereo"] | None = setting("Make each conversation one recording.")
    path_prefix: str | None = setting("nemo and qwen: goes before each listed path.", metavar="DIR")
    parallel: int | None = setting(
        "Shards at a time. By default one a core, up to 8.", metavar="N", least=1, most=1024
    )
    jobs: int | None = setting("The earlier name of --parallel.", metavar="N", least=1, most=1024)
    address: str | None = setting("Write the shards on this Ray cluster.", metavar="RAY")

    def check_together(self) -> None:
        if self.validation + self.test >= 1:
            raise Refusal("validation and test are shares of the set, and must add up to less than 1.")
        if self.split_speakers and not self.validation + self.test:
            raise Refusal("split-speakers needs a share for validation or test, such as --test 0.1.")
        from pipeline.export.formats import FORMATS  # Too slow to load for --help.

        format = FORMATS[self.format]
        if self.audio_format not in format.audio_formats:
            raise Refusal(f"The loaders of {self.format} do not read {self.audio_format.upper()} files.")
        if format.sample_rate and self.sample_rate not in (None, format.sample_rate):
            raise Refusal(f"The loaders of {self.format} read only {format.sample_rate} Hz.")
        if self.conversations and not format.holds_conversations:
            able = ", ".join(name for name, other in FORMATS.items() if other.holds_conversations)
            raise Refusal(f"conversations is for {able}; {self.format} holds single utterances.")
        if self.path_prefix and not format.lists_paths:
            listing = " and ".join(name for name, other in FORMATS.items() if other.lists_paths)
            raise Refusal(f"path-prefix is for {listing}; {self.format} lists no paths.")

    @property
    def shares(self) -> dict[str, float]:
        """Of the splits that were asked for."""
        shares = {"test": self.test, "validation": self.validation, "train": 1 - self.test - self.validation}
        return {split: share for split, share in shares.items() if share}
