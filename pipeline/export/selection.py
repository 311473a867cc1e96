"""Decides each row's fate: a split, or a reason to leave it out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.catalog import families
from pipeline.export.formats import FORMATS
from pipeline.export.items import SPEAKER_COLUMNS, Describer, Item, result_rows, speaker
from pipeline.export.scratch import Scratch
from pipeline.export.settings import ExportSettings
from pipeline.export.splits import Splitter, text_key
from pipeline.files import Location
from pipeline.store import RunFolder
from pipeline.store.take_files import TakeFile

_SURVEYED = ("status", "duration_s", "sample_rate", "check_score", "error_rate", *SPEAKER_COLUMNS)


@dataclass
class Counts:
    """`rows` is the sum of the others."""

    rows: int = 0
    exported: int = 0
    filtered: Counter[str] = field(default_factory=Counter)
    failed: int = 0
    skipped: int = 0

    def lines(self) -> list[tuple[str, int]]:
        filtered = [(f"filtered: {reason}", count) for reason, count in sorted(self.filtered.items())]
        return [
            ("exported", self.exported),
            *filtered,
            ("failed", self.failed),
            ("skipped", self.skipped),
            ("all rows", self.rows),
        ]


class Chosen(NamedTuple):
    item: Item
    take: TakeFile | Location


class Selection:
    def __init__(self, runs: Sequence[RunFolder], settings: ExportSettings, scratch: Scratch) -> None:
        self._runs, self._settings, self._scratch = runs, settings, scratch
        self.describer, self.counts = Describer(runs), Counts()
        self.candidates = highest_rate = 0
        seconds: dict[str, float] = defaultdict(float)
        self.unnamed = 0
        """Takes for which the model made up a voice."""
        for run in runs:
            known = (model for model in run.info.get("models", ()) if model.get("family") in families())
            drifting = {m["name"] for m in known if families()[m["family"]].invents_voices(m["name"])}
            for row in result_rows(run, _SURVEYED):
                if row["status"] == "ok" and not self._unfit(row):
                    self.candidates += 1
                    self.unnamed += (
                        row["model"] in drifting
                        and speaker(row | {"instruct": None, "model": None}) == "default"
                    )
                    highest_rate = max(highest_rate, row["sample_rate"])
                    if settings.split_speakers:
                        seconds[speaker(row).casefold()] += row["duration_s"]
        self.sample_rate = FORMATS[settings.format].sample_rate or settings.sample_rate or highest_rate
        self._splitter = Splitter(settings, scratch, seconds)

    def __iter__(self) -> Iterator[tuple[str, Chosen]]:
        counts = self.counts
        for run in self._runs:
            for row in result_rows(run):
                counts.rows += 1
                counts.failed += row["status"] == "failed"
                counts.skipped += row["status"] == "skipped"
                if row["status"] in ("failed", "skipped"):
                    continue
                item = self.describer.item(row)
                reason = (
                    "not spoken yet"
                    if row["status"] == "pending"
                    else self._unfit(row) or self._repeated(item)
                )
                if not reason and (split := self._splitter.split(item)):
                    counts.exported += 1
                    yield split, Chosen(item, TakeFile(run.takes, row["audio_path"]))
                else:
                    counts.filtered[reason or "its text is in another split"] += 1

    def _unfit(self, row: dict[str, Any]) -> str | None:
        settings = self._settings
        if row["duration_s"] < (settings.min_seconds or 0):
            return "too short"
        if settings.max_seconds is not None and row["duration_s"] > settings.max_seconds:
            return "too long"
        for name, limit in (("check_score", settings.max_score), ("error_rate", settings.max_error_rate)):
            # Scores are stored in single precision, in which 0.1 is a little more than 0.1.
            if limit is not None and (row[name] is None or round(row[name], 6) > limit):
                return f"no {name}" if row[name] is None else f"{name} too high"
        return None

    def _repeated(self, item: Item) -> str | None:
        if not self._scratch.note("key", item["key"]):
            return "the same row is in an earlier run"
        if self._settings.drop_duplicates and not self._scratch.note("text", text_key(item["text"])):
            return "duplicate text"
        return None
