"""What a run reports when it ends."""

from __future__ import annotations

import contextlib
import resource
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from engine import Acceleration, Stats
from pipeline.errors import Refusal
from pipeline.files import Location, explain
from pipeline.files.outages import StorageError


class RunStopped(Refusal):
    """A run that had begun cannot go on. What it finished is kept, and running again resumes."""

    exit_code = 1


@dataclass(kw_only=True)
class WorkerSummary:
    name: str
    model: str
    acceleration: Acceleration
    capacity: int
    warm_stats: Stats
    """Before its first row."""
    stats: Stats
    host_memory: int = 0
    """Peak bytes."""


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """For the rows that a pilot left, in proportion to their characters."""

    rows: int
    audio_s: float
    wall_s: float
    """With the pilot's workers, not counting their start."""
    disk_bytes: int
    """Rejected takes included."""
    free_bytes: int | None
    """None in an object store."""
    rows_for_full_speed: int | None
    """Set where the pilot was too small to keep its workers' batches full."""

    def lines(self) -> list[str]:
        lines = [
            f"Forecast for the other {self.rows:,} row(s): {clock(self.audio_s)} of audio, "
            f"{clock(self.wall_s)} to make, {_size(self.disk_bytes)} on disk."
        ]
        if self.rows_for_full_speed:
            lines.append(
                "The pilot was too small to keep the batch full, so the rest will go quicker than that. "
                f"--limit {self.rows_for_full_speed} would measure it."
            )
        if self.free_bytes is not None and self.free_bytes < self.disk_bytes:
            lines.append(f"Only {_size(self.free_bytes)} is free. --audio-format flac takes less room.")
        return lines


@dataclass(kw_only=True)
class Summary:
    """Times are seconds since the epoch. All but the first three counts is about this call alone."""

    out: str
    started_at: float
    counts: dict[str, int] = field(default_factory=dict)
    """The whole manifest's rows, by status."""
    doubtful: int = 0
    unverified: int = 0
    """These two are among the manifest's `ok` rows."""
    made: int = 0
    failed: int = 0
    """Rows of this run's shard that are failed now, whenever they failed."""
    audio_s: float = 0.0
    notices: list[str] = field(default_factory=list)
    displaced: list[str] = field(default_factory=list)
    """A sentence for each recording, edit or chosen take that a change of its row has put out of use."""
    workers: list[WorkerSummary] = field(default_factory=list)
    forecast: Forecast | None = None
    """After a pilot."""
    ray_ready_at: float | None = None
    first_row_at: float | None = None
    """When a warm worker was first handed a row."""
    last_ledger_at: float | None = None
    ended_at: float | None = None
    driver_memory: int = 0
    """Peak bytes."""

    @property
    def speaking_s(self) -> float:
        return self.last_ledger_at - self.first_row_at if self.first_row_at and self.last_ledger_at else 0.0

    @property
    def audio_s_per_s(self) -> float:
        return self.audio_s / self.speaking_s if self.speaking_s else 0.0


@contextlib.contextmanager
def explaining_storage(root: Location, summary: Summary | None = None) -> Iterator[None]:
    """A storage error is a refusal until a row has been handed out, and stops the run after that."""
    try:
        yield
    except (OSError, StorageError) as error:
        message = explain(root, error) if isinstance(error, OSError) else str(error)
        raise (RunStopped if summary and summary.first_row_at else Refusal)(message) from error


def peak_host_memory() -> int:
    """Bytes."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def clock(seconds: float) -> str:
    minutes, whole = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{whole:02d}"


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
