"""What the driver and its workers say to each other. No take's audio is among it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from engine import Acceleration, Engine, Sampling, Stats
from engine.catalog import ModelInfo
from engine.family import CodecKind
from engine.takes import derive_seed
from pipeline.checks import CheckSettings, Verdict
from pipeline.checks.asr.choice import Guesses
from pipeline.files import Location
from pipeline.manifest import VoiceSpec
from pipeline.store.codes import Codes
from pipeline.store.entry import Entry
from pipeline.store.shard import Shard
from pipeline.store.takes import AudioFormat

PIECE_LENGTH = 500
"""About half a minute, which the models speak best."""

EngineLoader = Callable[..., Engine]
"""Takes the arguments of `engine.loading.load`. Workers must be able to unpickle it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Style:
    """All that shapes a take but its text and seed. Many rows share one."""

    model: ModelInfo
    voice: VoiceSpec
    clip_digest: str | None = None
    """Of the clip's file."""
    sampling: Sampling = field(default_factory=Sampling)
    options: dict[str, Any] = field(default_factory=dict)
    """Further arguments of `Request`."""
    forced_length: bool = False
    precision: str | None = None
    reproducible: bool = False
    longest_uncut: int
    """A longer text is spoken in pieces. It is in no hash, so changing it remakes nothing."""


class Doubt(NamedTuple):
    """A doubtful take that is to get its one retake."""

    entry: Entry
    lengths: list[int]
    """Of its pieces, in samples."""
    verdicts: list[Verdict]
    codes: Sequence[Sequence[Codes]] = ()
    """Of each piece, as `Outcome` has them."""


class Task(NamedTuple):
    """One attempt at a row."""

    row_hash: int
    id: str
    text: str
    style: Style
    folder: str
    own_seed: int | None
    attempt: int
    last_attempt: int
    doubt: Doubt | None = None
    """The take that this one is to improve on."""


class Report(NamedTuple):
    """What came of a task."""

    entries: list[Entry]
    """For the ledger. The last is the row's state."""
    doubt: Doubt | None = None

    def amended(self, take: Entry, **changes: Any) -> Report:
        """With what is known of its new take only once that is stored."""
        stored = take._replace(**changes)
        entries = [stored if entry is take else entry for entry in self.entries]
        return Report(entries, self.doubt and self.doubt._replace(entry=stored))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def seed_of(task: Task, run_seed: int) -> int:
    if task.own_seed is None:
        return derive_seed(run_seed, task.id, task.attempt)
    return task.own_seed if task.attempt == 1 else derive_seed("own", task.own_seed, task.id, task.attempt)


def entry_for(task: Task, run_seed: int, **outcome: Any) -> Entry:
    return Entry(
        id=task.id,
        row_hash=task.row_hash,
        event="take",
        attempts=task.attempt,
        seed=seed_of(task, run_seed),
        model=task.style.model.name,
        revision=task.style.model.revision,
        finished_at=datetime.now(UTC),
        **outcome,
    )


def retake_lost(doubt: Doubt, retake: Entry) -> Report:
    """The retake was no better, so the doubtful take stays."""
    return Report([retake, doubt.entry._replace(event="keep", attempts=retake.attempts)])


class Packing(NamedTuple):
    shard: Shard
    takes: int
    """The most in a pack."""


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """All that a worker needs to start: its model, its checks and the run folder."""

    model: ModelInfo
    load_engine: EngineLoader
    engine_options: dict[str, Any]
    rows: int
    checks: CheckSettings
    languages: frozenset[str | None]
    root: Location
    must_see: tuple[Location, ...]
    """Files by which a worker proves that it shares the driver's storage."""
    audio_format: AudioFormat
    run_seed: int
    outage_timeout: float
    guesses: Guesses | None = None
    spare_memory: float = 0.0
    """GiB to leave unused, after running out."""
    packing: Packing | None = None
    gpu_share: int = 1
    """So many workers have one GPU."""
    codec: CodecKind | None = None
    """Set where the takes' codes are to be kept."""


@dataclass(frozen=True, kw_only=True)
class Ready:
    acceleration: Acceleration
    capacity: int
    stats: Stats


@dataclass(frozen=True)
class Fault:
    """The end of a worker. `refused` and `storage` would end any other worker too, so no row is blamed."""

    kind: Literal["worker_crashed", "worker_hung", "out_of_memory", "node_lost", "refused", "storage"]
    message: str


@dataclass(frozen=True, kw_only=True)
class Reply:
    reports: list[Report]
    stats: Stats
    capacity: int
    host_memory: int
    awaits_storage: bool = False
    fault: Fault | None = None
    packed: Sequence[int] = ()
    """The hashes of rows whose takes have gone into a pack. Their reports come once it is sealed."""
    packs_are_stuck: bool = False
    """The store does not take them. The driver has nothing to write meanwhile, so would not notice."""
