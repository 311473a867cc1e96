"""The dataset card: what is in the set, how it was made, and under which terms."""

from __future__ import annotations

import dataclasses
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pipeline.export.formats.base import Format
from pipeline.export.items import Item, model_label
from pipeline.export.selection import Counts
from pipeline.export.settings import ExportSettings
from pipeline.store import RunFolder
from pipeline.store.takes import recording_of

_LONGEST_TABLE = 100
_OF_THE_MACHINE = ("out", "parallel", "jobs", "address", "path_prefix")


class Totals:
    """Items and seconds by split, voice, language and check."""

    def __init__(self) -> None:
        self.items: dict[str, Counter[str]] = defaultdict(Counter)
        self.seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.recordings = 0
        """Items that a person's file replaced."""

    def add(self, split: str, item: Item, turns: Sequence[Item] | None = None) -> None:
        """A conversation counts once in its split, and turn by turn in the rest."""
        self._count("split", split, item)
        for take in turns or [item]:
            self.recordings += bool(recording_of(take["model"]))
            self._count("voice", take["voice"] or take["speaker"], take)
            self._count("language", take["language"] or "not stated", take)
            self._count("check", take["check"] or "none", take)

    def _count(self, by: str, name: str, item: Item) -> None:
        self.items[by][name] += 1
        self.seconds[by][name] += item["duration_s"]

    def rows(self, by: str) -> list[tuple[str, int, float]]:
        """Name, items and hours, the largest first."""
        return [(name, count, self.seconds[by][name] / 3600) for name, count in self.items[by].most_common()]


def record(
    runs: Sequence[RunFolder], settings: ExportSettings, counts: Counts, totals: Totals
) -> dict[str, Any]:
    """The contents of `export.json`. It holds no date and no path, so the same input gives the same bytes."""
    models = [
        model | {"name": model_label(model["name"])} for run in runs for model in run.info.get("models", ())
    ]
    return {
        "format_version": 1,
        "synthetic": True,
        "recordings": totals.recordings,
        "settings": {k: v for k, v in dataclasses.asdict(settings).items() if k not in _OF_THE_MACHINE},
        "models": list({(model["name"], model.get("revision")): model for model in models}.values()),
        "counts": vars(counts),
        "hours": {by: {name: hours for name, _, hours in totals.rows(by)} for by in totals.items},
    }


def card(facts: dict[str, Any], counts: Counts, totals: Totals, format: Format) -> str:
    settings, splits = facts["settings"], list(totals.items["split"])
    hours = sum(facts["hours"]["split"].values())
    joined = settings.get("conversations")
    header = {
        "task_categories": ["text-to-speech", "automatic-speech-recognition"],
        "tags": ["audio", "synthetic"],
    }
    parts = [
        "\n".join(
            [
                "---",
                *(f"{k}: {json.dumps(v)}" for k, v in (header | format.hub_header(splits)).items()),
                "---",
            ]
        ),
        "# Synthetic speech",
        f"{totals.items['split'].total():,} {'conversations' if joined else 'items'}, {hours:,.2f} hours, "
        f"as {joined or 'mono'} 16-bit {settings['audio_format'].upper()} at {settings['sample_rate']:,} Hz.",
        f"**All but {totals.recordings:,} item(s) are synthetic:** text-to-speech models made them, through "
        "Quire. The others are recordings, whose `model` is `file:` and the name of the file."
        if totals.recordings
        else "**All of it is synthetic:** text-to-speech models made it, through Quire.",
    ]
    if any(model.get("random_weights") for model in facts["models"]):
        parts.append("**A model had random weights: its audio is noise, not speech.**")
    parts += ["## Loading", format.loading, "## Contents"]
    for by in ("split", "voice", "language", "check"):
        rows = totals.rows(by)
        if rest := rows[_LONGEST_TABLE:]:
            rows[_LONGEST_TABLE:] = [
                (f"{len(rest):,} more", sum(r[1] for r in rest), sum(r[2] for r in rest))
            ]
        parts.append(_table((by.title(), "Items", "Hours"), [(n, f"{c:,}", f"{h:,.3f}") for n, c, h in rows]))
    models = [
        [model.get(key) or "unknown" for key in ("name", "revision", "licence")] for model in facts["models"]
    ]
    parts += [
        "## Models and licences",
        _table(("Model", "Revision", "Licence"), models),
        "A model's licence may limit what its output is used for. The texts and voices have their own terms.",
        "## How it was made",
        "Each item has its model, revision, seed and check scores. These were the export's settings:",
        _table(
            ("Setting", "Value"), [(k, v) for k, v in settings.items() if v is not None and v is not False]
        ),
        _table(("Rows of the manifests", "Count"), [(name, f"{count:,}") for name, count in counts.lines()]),
    ]
    return "\n\n".join(parts) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def text(cell: object) -> str:
        return re.sub(r"([\\`*\[\]<>|&!~]|\b_|_\b)", r"\\\1", " ".join(str(cell).split()))

    return "\n".join(f"| {' | '.join(map(text, row))} |" for row in [header, ["---"] * len(header), *rows])
