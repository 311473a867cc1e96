"""Decides each row's fate: a split, or a reason to leave it out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from pipeline.errors import Refusal
from pipeline.export.conversations import joined_item, joined_schema
from pipeline.export.formats import FORMATS
from pipeline.export.items import (
    SPEAKER_COLUMNS,
    Describer,
    Item,
    conversation_of,
    result_rows,
    rows_with_checksums,
    speaker,
)
from pipeline.export.scratch import Scratch
from pipeline.export.settings import ExportSettings
from pipeline.export.speakers import Speakers
from pipeline.export.splits import SPLITS, Splitter, lot, text_keys
from pipeline.export.where import Where
from pipeline.files import Location
from pipeline.manifest.conversations import CONVERSATION, SPEAKER, TURN, has_conversations, label
from pipeline.store import RunFolder
from pipeline.store.take_files import TakeFile

_SURVEYED = (
    *("status", "duration_s", "sample_rate", "check_score", "error_rate"),
    *(CONVERSATION, *SPEAKER_COLUMNS),
)
_FAILED = "failed"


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


class Joined(NamedTuple):
    """A conversation that is to be one recording."""

    item: Item
    turns: list[Chosen]


class _Row(NamedTuple):
    item: Item
    path: str
    checksum: int | None
    fault: str | None


class Selection:
    def __init__(self, runs: Sequence[RunFolder], settings: ExportSettings, scratch: Scratch) -> None:
        self._runs, self._settings, self._scratch = runs, settings, scratch
        self.counts, speakers = Counts(), Speakers(scratch)
        self.candidates = self.unnamed = 0
        """`unnamed` are the takes for which the model made up a voice."""
        if settings.conversations and not any(has_conversations(run.schema.names) for run in runs):
            raise Refusal(
                "conversations needs a run of chats, or one with `conversation` and `speaker` columns."
            )
        for run in runs:
            is_cast, names = "cast" in run.metadata.extra, run.schema.names
            if SPEAKER in names and (is_cast or has_conversations(names)):
                for row in result_rows(run, _SURVEYED):
                    if row["status"] == "ok" and (is_cast or conversation_of(row)):
                        speakers.check_label(row)
        self.describer = Describer(
            runs, by_voice=speakers.mislabelled, text=settings.text, joins=bool(settings.conversations)
        )
        turn = self.describer.schema
        self.schema = joined_schema(turn) if settings.conversations else turn
        self._where = Where(settings.where, turn) if settings.where else None
        highest_rate = self._survey(speakers)
        self.sample_rate = FORMATS[settings.format].sample_rate or settings.sample_rate or highest_rate
        self._split = Splitter(settings, scratch, speakers, runs).split

    def _survey(self, speakers: Speakers) -> int:
        """Returns the highest sample rate."""
        highest_rate = 0
        for run in self._runs:
            drifting = run.inventive_models
            for row in result_rows(run, None if self._where else _SURVEYED):
                if row["status"] == "ok" and not self._unfit(
                    row, self.describer.item(row, run) if self._where else None
                ):
                    self.candidates += 1
                    bare = row | {"instruct": None, "model": None}
                    drifts = row["model"] in drifting
                    self.unnamed += drifts and speaker(bare) == "default"
                    highest_rate = max(highest_rate, row["sample_rate"])
                    if self._settings.split_speakers:
                        is_steady = not drifts or speaker(bare, by_voice=True) != "default"
                        speakers.add(row, by_voice=speakers.mislabelled, is_steady=is_steady)
        return highest_rate

    def __iter__(self) -> Iterator[tuple[str, Chosen | Joined]]:
        if not self._settings.shuffle:
            yield from self._chosen()
            return
        for split, unit in self._chosen():
            # The turns of a conversation that is not joined have one lot, and so stay together.
            name = label(unit.item.get(CONVERSATION)) or unit.item["key"]
            self._scratch.hold("shuffled", lot(self._settings.seed, b"order " + name.encode()), (split, unit))
        yield from self._scratch.in_order("shuffled")

    def _chosen(self) -> Iterator[tuple[str, Chosen | Joined]]:
        counts = self.counts
        for run in self._runs:
            for name, rows in self._units(run):
                chosen = [Chosen(row.item, TakeFile(run.takes, row.path, row.checksum)) for row in rows]
                items = [row.item for row in rows]
                if any(row.fault for row in rows):
                    faults = (row.fault or "its conversation is not whole" for row in rows)
                    counts.filtered.update(fault for fault in faults if fault != _FAILED)
                    continue
                is_stray = self._settings.conversations and not name
                split = "not in a conversation" if is_stray else self._repeated(items) or self._split(items)
                if split not in SPLITS:
                    counts.filtered[split] += len(rows)
                    continue
                counts.exported += len(rows)
                if self._settings.conversations:
                    yield split, Joined(joined_item(items, name), chosen)
                else:
                    yield from ((split, one) for one in chosen)

    def _units(self, run: RunFolder) -> Iterator[tuple[str, list[_Row]]]:
        """Rows that stand alone; then each conversation, whose turns may lie anywhere in the manifest."""
        counts, scratch = self.counts, self._scratch
        for row, checksum in rows_with_checksums(run):
            counts.rows += 1
            counts.failed += row["status"] == "failed"
            counts.skipped += row["status"] == "skipped"
            if row["status"] == "skipped":
                continue
            item = self.describer.item(row, run)
            fault = {"failed": _FAILED, "pending": "not spoken yet"}.get(row["status"]) or self._unfit(
                row, item
            )
            unit = _Row(
                item, row["audio_path"], checksum if self.describer.describes_sound(item) else None, fault
            )
            if name := conversation_of(row):
                start = int(scratch.first("start", name, str(counts.rows)))
                scratch.hold("turns", start, (name, unit))
            else:
                yield "", [unit]
        for name, turns in groupby(scratch.in_order("turns"), lambda pair: pair[0]):
            rows = [row for _, row in turns]
            if all(label(row.item.get(TURN)).isdecimal() for row in rows):
                rows.sort(key=lambda row: int(label(row.item[TURN])))
            yield name, rows
        scratch.forget("start")

    def _unfit(self, row: dict[str, Any], item: Item | None) -> str | None:
        settings = self._settings
        if row["duration_s"] < (settings.min_seconds or 0):
            return "too short"
        if settings.max_seconds is not None and row["duration_s"] > settings.max_seconds:
            return "too long"
        for name, limit in (("check_score", settings.max_score), ("error_rate", settings.max_error_rate)):
            # Scores are stored in single precision, in which 0.1 is a little more than 0.1.
            if limit is not None and (row[name] is None or round(row[name], 6) > limit):
                return f"no {name}" if row[name] is None else f"{name} too high"
        return "does not meet --where" if self._where and item and not self._where.holds(item) else None

    def _repeated(self, items: Sequence[Item]) -> str | None:
        if not self._scratch.note("key", " ".join(item["key"] for item in items)):
            return "the same row is in an earlier run"
        if self._settings.drop_duplicates and not self._scratch.note("text", text_keys(items)[0]):
            return "duplicate text"
        return None
