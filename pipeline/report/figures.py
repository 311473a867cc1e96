"""A run's totals, from one pass over its results that keeps a few numbers a row."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.manifest import column
from pipeline.store import RunFolder

MAX_VOICES = MAX_REASONS = 40
_COLUMNS = [
    *("id", "text", "spoken", "voice", "ref_audio", "language", "row_hash", "status", "duration_s"),
    *(
        "attempts",
        "audio_path",
        "error_kind",
        "error",
        "check",
        "check_score",
        "check_finding",
        "transcript",
        "skip",
    ),
]


@dataclass(frozen=True)
class VoiceFigures:
    name: str
    seconds: NDArray[np.float32]
    rates: NDArray[np.float32]
    """Characters a second."""


@dataclass
class Figures:
    statuses: Counter[str] = field(default_factory=Counter)
    accepted_seconds: float = 0.0
    transcribed: int = 0
    doubtful: int = 0
    unverified: int = 0
    failed_rows: Counter[str] = field(default_factory=Counter)
    failed_takes: Counter[str] = field(default_factory=Counter)
    """By kind, those of rows that passed later included."""
    skips: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    """The first rows of each of the commonest reasons."""
    voices: list[VoiceFigures] = field(default_factory=list)
    """Those with the most rows."""
    voice_count: int = 0
    worst: dict[str, pa.Table] = field(default_factory=dict)
    """Results of the highest scores, for `doubtful`, `failed` and the other `ok` rows."""


def gather(folder: RunFolder, *, worst: int) -> Figures:
    figures, measures, ledger = Figures(), [], folder.ledger()
    for table in folder.results(_COLUMNS):
        figures.statuses += _tally(table["status"])
        ok, failed = (table.filter(pc.field("status") == status) for status in ("ok", "failed"))
        figures.accepted_seconds += pc.sum(ok["duration_s"]).as_py() or 0
        figures.transcribed += len(ok) - ok["transcript"].null_count
        figures.failed_rows += _tally(failed["error_kind"].fill_null("unknown"))
        _count_skipped(
            figures, table.select(["id", "text", "skip"]).filter(pc.field("skip").is_valid()), worst
        )
        measures.append(_measures(ok))
        states = ledger.states(ok["row_hash"].to_numpy())
        is_doubtful = states.doubtful & (not folder.is_noise)
        figures.doubtful += int(is_doubtful.sum())
        figures.unverified += int(states.unverified.sum())
        passed = ok.filter(~is_doubtful)
        for status, rows in (("doubtful", ok.filter(is_doubtful)), ("failed", failed), ("ok", passed)):
            earlier = [figures.worst[status]] if status in figures.worst else []
            figures.worst[status] = _highest(pa.concat_tables([*earlier, _highest(rows, worst)]), worst)
    for table in ledger.history(["event", "error_kind"]):
        figures.failed_takes += _tally(table.filter(pc.field("event").isin(["take", "check"]))["error_kind"])
    if measures:
        figures.voices, figures.voice_count = _by_voice(pa.concat_tables(measures))
    return figures


def _count_skipped(figures: Figures, rows: pa.Table, listed: int) -> None:
    counts = _tally(rows["skip"])
    figures.skips += counts
    for reason, _ in counts.most_common(MAX_REASONS):
        first = figures.skipped.setdefault(reason, [])
        first += rows.filter(pc.field("skip") == reason)[: listed - len(first)].to_pylist()


def _tally(values: pa.ChunkedArray) -> Counter[str]:
    return Counter(
        {found["values"]: found["counts"] for found in pc.value_counts(values.drop_null()).to_pylist()}
    )


def _highest(rows: pa.Table, count: int) -> pa.Table:
    """Rows with no score, which have no take to hear, come last."""
    return rows.take(pc.sort_indices(rows["check_score"].fill_null(-1), [("", "descending")])[:count])


def _measures(ok: pa.Table) -> pa.Table:
    seconds = ok["duration_s"].fill_null(0).to_numpy().astype(np.float32)
    characters = pc.utf8_length(pc.coalesce(column(ok, "spoken"), ok["text"])).to_numpy().astype(np.float32)
    voice = pc.coalesce(column(ok, "voice"), column(ok, "ref_audio"), "default").cast(pa.string())
    return pa.table({"voice": voice, "seconds": seconds, "rate": characters / np.maximum(seconds, 0.01)})


def _by_voice(measures: pa.Table) -> tuple[list[VoiceFigures], int]:
    counts = pc.value_counts(measures["voice"])
    voices = []
    for place in np.argsort(-counts.field("counts").to_numpy(), kind="stable")[:MAX_VOICES].tolist():
        name = counts.field("values")[place].as_py()
        rows = measures.filter(pc.equal(measures["voice"], name))
        voices.append(VoiceFigures(name, rows["seconds"].to_numpy(), rows["rate"].to_numpy()))
    return voices, len(counts)
