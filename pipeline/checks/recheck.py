"""Judges a run's accepted files as they are now, and fails the rows of those that do not pass."""

from __future__ import annotations

import io
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import soundfile

from engine.languages import language_code
from pipeline.checks.asr.choice import Guesses
from pipeline.checks.checker import Checker
from pipeline.checks.review import Entry, is_vouched_for, moved
from pipeline.checks.settings import CheckSettings
from pipeline.checks.take import Take
from pipeline.checks.verdict import WORST_SCORE, Finding, Verdict
from pipeline.manifest import Row, rows
from pipeline.manifest.schema import LENGTH_COLUMNS
from pipeline.store import RunFolder, RunWriter
from pipeline.store.files import delete, put
from pipeline.store.ledger import FAILED, OK
from pipeline.store.results import row_batches, states_of
from pipeline.store.takes import REJECTED

_ROW_COLUMNS = ["id", "row_hash", "skip", "text", "spoken", "language", *LENGTH_COLUMNS]
_READERS = 8
# Enough to fill a GPU's batches. On the CPU, an interruption would wait minutes for so many.
_TAKES_IN_FLIGHT, _TAKES_IN_FLIGHT_ON_CPU = 512, 8
_SAVE_SECONDS = 10


@dataclass
class Outcome:
    passed: int = 0
    transcribed: int = 0
    vouched_for: int = 0
    """Takes that a person accepted, which no check overrules."""
    rejected: list[tuple[str, Finding]] = field(default_factory=list)


class _Reading(NamedTuple):
    entry: Entry
    """The row's latest, with the file's size and length as they are now."""
    verdict: Future[Verdict] | None


def recheck(
    folder: RunFolder, settings: CheckSettings, *, device: str, on_take: Callable[[], object] = lambda: None
) -> Outcome:
    outcome, ahead = Outcome(), _TAKES_IN_FLIGHT_ON_CPU if device == "cpu" else _TAKES_IN_FLIGHT
    with folder.writing() as writer:
        languages, guesses = _languages(folder) if settings.level == "asr" else (set(), None)
        checker = Checker(settings, device=device, languages=languages, guesses=guesses)
        readers, entries, saved_at = ThreadPoolExecutor(_READERS), [], time.monotonic()
        try:
            for entry, verdict in _readings(folder, checker, readers, ahead):
                if verdict is None:
                    outcome.vouched_for += 1
                elif judged := _judged(folder, entry, verdict.result(), outcome):
                    entries.append(judged)
                on_take()
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    _save(writer, entries)
                    saved_at = time.monotonic()
        finally:
            _save(writer, entries)
            readers.shutdown(cancel_futures=True)
            checker.close()
    return outcome


def _to_judge(folder: RunFolder) -> Iterator[tuple[Row, Entry]]:
    """Accepted rows, and those that were until an earlier check."""
    ledger = folder.ledger()
    with folder.rows() as file:
        for batch in row_batches(file, [name for name in _ROW_COLUMNS if name in file.schema_arrow.names]):
            batch = batch.filter(np.isin(states_of(batch, ledger).status, (OK, FAILED)))
            entries = ledger.latest(batch["row_hash"].to_numpy()).to_pylist()
            for row, entry in zip(rows(batch), entries, strict=True):
                if entry["status"] == "ok" or entry["event"] == "check":
                    yield row, entry


def _languages(folder: RunFolder) -> tuple[set[str | None], Guesses]:
    stated, guesses = set(), Guesses()
    for row, _ in _to_judge(folder):
        stated.add(language := language_code(row.language))
        if language is None:
            guesses.add([row.say])
    return stated, guesses


def _readings(
    folder: RunFolder, checker: Checker, readers: ThreadPoolExecutor, ahead: int
) -> Iterator[_Reading]:
    """In manifest order, with so many takes under way."""
    under_way: deque[Future[_Reading]] = deque()
    for row, entry in _to_judge(folder):
        under_way.append(readers.submit(_read, folder, checker, row, entry))
        if len(under_way) >= ahead:
            yield under_way.popleft().result()
    for reading in under_way:
        yield reading.result()


def _read(folder: RunFolder, checker: Checker, row: Row, entry: Entry) -> _Reading:
    try:
        data = _file(folder, entry)
        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    except FileNotFoundError:
        return _unfit(entry, "missing_file", f"{entry['audio_path']} is gone.")
    except soundfile.SoundFileError:
        return _unfit(entry, "unreadable", f"{entry['audio_path']} is not a sound file.")
    if is_vouched_for(folder, entry, data):
        return _Reading(entry, None)
    if not np.isfinite(samples).all():
        return _unfit(entry, "not_finite", "The samples are not finite.")
    seconds = len(samples) / rate
    lengths = folder.info.get("settings", {}) | row.lengths()
    take = Take(
        id=row.id,
        text=row.say,
        pcm=np.clip(samples.mean(axis=1) * 32768, -32768, 32767).astype(np.int16),
        sample_rate=rate,
        language=row.language,
        speed=lengths.get("speed", 1.0),
        timed=bool(lengths.get("duration") or lengths.get("min_seconds")),
        # The limit is met in whole frames, of up to 80 ms.
        truncated=seconds > lengths.get("max_seconds", math.inf) - 0.1,
    )
    return _Reading(
        entry | {"audio_bytes": len(data), "sample_rate": rate, "duration_s": seconds}, checker.submit(take)
    )


def _file(folder: RunFolder, entry: Entry) -> bytes:
    """A file that was put back under `audio/` counts before the copy that a check set apart."""
    if entry["rejected_path"] and not (folder.root / entry["audio_path"]).exists():
        return folder.read_bytes(entry["rejected_path"])
    return folder.read_bytes(entry["audio_path"])


def _unfit(entry: Entry, kind: str, message: str) -> _Reading:
    verdict: Future[Verdict] = Future()
    verdict.set_result(Verdict(level="signal", worst=Finding(WORST_SCORE, kind, message)))
    return _Reading(entry, verdict)


def _judged(folder: RunFolder, entry: Entry, verdict: Verdict, outcome: Outcome) -> Entry | None:
    outcome.transcribed += verdict.transcript is not None
    if (
        entry["status"] != "ok"
        and entry["check"] == "asr"
        and verdict.level != "asr"
        and not verdict.rejected
    ):
        # Only a transcript can clear a take that was rejected with one.
        outcome.rejected.append(
            (entry["id"], Finding(entry["check_score"], entry["error_kind"], entry["error"]))
        )
        return None
    entry = entry | {"event": "check"}
    if not verdict.rejected:
        outcome.passed += 1
        if entry["status"] != "ok":
            put(folder.root / entry["audio_path"], _file(folder, entry), durable=True)
            entry |= {"status": "ok", **dict.fromkeys(["error_kind", "error", "rejected_path", "transcript"])}
        # A look at the signal alone does not wipe out an earlier transcript.
        return entry if entry["transcript"] and verdict.transcript is None else entry | verdict.columns()
    outcome.rejected.append((entry["id"], verdict.worst))
    kept = None
    if verdict.worst.kind != "missing_file":
        kept = moved(entry["audio_path"], REJECTED)
        put(folder.root / kept, _file(folder, entry), durable=True)
    failure = {"status": "failed", "error_kind": verdict.worst.kind, "error": verdict.worst.message}
    return entry | verdict.columns() | failure | {"rejected_path": kept}


def _save(writer: RunWriter, entries: list[Entry]) -> None:
    """A rejected file leaves `audio/` only once the ledger names its copy."""
    writer.append(entries)
    writer.compact()
    for entry in entries:
        if entry["rejected_path"]:
            delete(writer.folder.root / entry["audio_path"])
    entries.clear()
