"""Judges a run's accepted files as they are now, and fails the rows of those that do not pass."""

from __future__ import annotations

import io
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import soundfile

from pipeline.checks.checker import Checker
from pipeline.checks.futures import known
from pipeline.checks.run_language import guesses_of
from pipeline.checks.scores.scorers import FINDINGS
from pipeline.checks.settings import CheckSettings
from pipeline.checks.take import Take
from pipeline.checks.verdict import UNVERIFIED, WORST_SCORE, Finding, Verdict
from pipeline.manifest import Row, rows
from pipeline.manifest.row import LENGTH_COLUMNS
from pipeline.manifest.sounds import said_in
from pipeline.review.accept import is_vouched_for
from pipeline.review.references import VOICE_COLUMNS, References
from pipeline.review.takes import file_of
from pipeline.store import RunFolder, RunWriter
from pipeline.store.entry import Entry, from_table
from pipeline.store.ledger import FAILED, OK
from pipeline.store.results import row_batches, states_of
from pipeline.store.takes import checksum, is_cut

_ROW_COLUMNS = ["id", "row_hash", "skip", "text", "spoken", "language", *LENGTH_COLUMNS]
CUT = "cut_file"
_READERS = 8
# Enough to fill a GPU's batches. On the CPU, an interruption would wait minutes for so many.
_TAKES_IN_FLIGHT, _TAKES_IN_FLIGHT_ON_CPU = 512, 8
_SAVE_SECONDS = 10


@dataclass
class CheckTotals:
    passed: int = 0
    transcribed: int = 0
    vouched_for: int = 0
    """Takes that a person accepted, which no check overrules."""
    rejected: list[tuple[str, Finding]] = field(default_factory=list)


class _Reading(NamedTuple):
    entry: Entry
    """The row's latest, with the file's size and length as they are now."""
    verdict: Future[Verdict] | None
    is_vouched_for: bool = False
    """Then a verdict serves only for its labels."""


def recheck(
    folder: RunFolder, settings: CheckSettings, *, device: str, on_take: Callable[[], object] = lambda: None
) -> CheckTotals:
    totals, ahead = CheckTotals(), _TAKES_IN_FLIGHT_ON_CPU if device == "cpu" else _TAKES_IN_FLIGHT
    with folder.writing() as writer:
        languages, guesses = guesses_of(folder) if settings.level == "asr" else (set(), None)
        checker = Checker(settings, device=device, languages=languages, guesses=guesses)
        readers, entries, saved_at = ThreadPoolExecutor(_READERS), [], time.monotonic()
        try:
            labels = settings.words or bool(settings.scores)
            for entry, verdict, vouched_for in _readings(folder, checker, readers, ahead, labels):
                if vouched_for or verdict is None:
                    totals.vouched_for += 1
                    if verdict and (labelled := entry._replace(**verdict.result().label_columns())) != entry:
                        entries.append(labelled)
                elif judged := _judged(folder, entry, verdict.result(), totals):
                    entries.append(judged)
                on_take()
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    _save(writer, entries)
                    saved_at = time.monotonic()
        finally:
            _save(writer, entries)
            readers.shutdown(cancel_futures=True)
            checker.close()
    return totals


def _to_judge(folder: RunFolder, more_columns: Sequence[str] = ()) -> Iterator[tuple[Row, Entry]]:
    """Accepted rows, and those that were until an earlier check."""
    ledger = folder.ledger()
    with folder.rows() as file:
        columns = [name for name in (*_ROW_COLUMNS, *more_columns) if name in file.schema_arrow.names]
        for batch in row_batches(file, columns):
            batch = batch.filter(np.isin(states_of(batch, ledger).status, (OK, FAILED)))
            for some in ledger.portions(hashes := batch["row_hash"].to_numpy()):
                for row, entry in zip(
                    rows(batch[some]), from_table(ledger.latest(hashes[some])), strict=True
                ):
                    if entry.status == "ok" or entry.event == "check":
                        yield row, entry


def _readings(
    folder: RunFolder, checker: Checker, readers: ThreadPoolExecutor, ahead: int, labels: bool
) -> Iterator[_Reading]:
    """In manifest order, with so many takes under way."""
    under_way: deque[Future[_Reading]] = deque()
    scorer = checker.similarity
    voices = References(folder, scorer, _to_judge(folder, VOICE_COLUMNS)) if scorer else None
    for row, entry in _to_judge(folder, VOICE_COLUMNS if scorer else ()):
        under_way.append(readers.submit(_read, folder, checker, voices, row, entry, labels))
        if len(under_way) >= ahead:
            yield under_way.popleft().result()
    for reading in under_way:
        yield reading.result()


def _read(
    folder: RunFolder, checker: Checker, voices: References | None, row: Row, entry: Entry, labels: bool
) -> _Reading:
    try:
        data = file_of(folder, entry)
        if is_cut(data):
            return _unfit(entry, CUT, f"{entry.audio_path} is cut short. `pipeline run` makes it again.")
        samples, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    except FileNotFoundError:
        return _unfit(entry, "missing_file", f"{entry.audio_path} is gone.")
    except soundfile.SoundFileError:
        return _unfit(entry, "unreadable", f"{entry.audio_path} is not a sound file.")
    vouched_for, is_finite = is_vouched_for(folder, entry, data), np.isfinite(samples).all()
    if vouched_for and not (labels and is_finite):
        return _Reading(entry, None, True)
    if not is_finite:
        return _unfit(entry, "not_finite", "The samples are not finite.")
    if not entry.describes(data):
        # The depth of its last check still says what it takes to clear a failed row.
        entry = entry.as_edited()._replace(check=entry.check)
    seconds = len(samples) / rate
    lengths = folder.info.get("settings", {}) | row.lengths()
    take = Take(
        id=row.id,
        text=said_in(folder.info, row.text, row.spoken, entry.model),
        pcm=np.clip(samples.mean(axis=1) * 32768, -32768, 32767).astype(np.int16),
        sample_rate=rate,
        language=row.language,
        speed=lengths.get("speed", 1.0),
        timed=bool(lengths.get("duration") or lengths.get("min_seconds")),
        # The limit is met in whole frames, of up to 80 ms.
        truncated=seconds > lengths.get("max_seconds", math.inf) - 0.1,
        voice=voices.of(row, entry) if voices else None,
        instructed=bool(row.instruct),
    )
    if vouched_for:
        return _Reading(entry, checker.submit(take), True)
    return _Reading(
        entry._replace(
            audio_bytes=len(data), audio_hash=checksum(data), sample_rate=rate, duration_s=seconds
        ),
        checker.submit(take),
    )


def _unfit(entry: Entry, kind: str, message: str) -> _Reading:
    return _Reading(entry, known(Verdict(level="signal", worst=Finding(WORST_SCORE, kind, message))))


def _judged(folder: RunFolder, entry: Entry, verdict: Verdict, totals: CheckTotals) -> Entry | None:
    totals.transcribed += verdict.transcript is not None
    is_shallow = verdict.level != "asr" and not verdict.unverified
    # A limit can be lowered, so a score must not take the place of another fault.
    is_sound = not verdict.rejected or verdict.worst.kind in FINDINGS
    if entry.status != "ok" and is_sound and _overlooks(verdict, entry, is_shallow):
        finding = Finding(entry.check_score or WORST_SCORE, entry.error_kind or "", entry.error or "")
        totals.rejected.append((entry.id, finding))
        return None
    assert entry.audio_path
    path, entry = entry.audio_path, entry._replace(event="check")
    # Nor does it wipe out an earlier transcript, or the record that none could be had.
    was_sound = entry.status == "ok" or entry.error_kind in FINDINGS
    if is_shallow and entry.transcript and was_sound and is_sound:
        columns = verdict.score_columns() | _worst_of(verdict, entry)
    else:
        unverified = verdict.unverified or (is_shallow and is_sound and entry.check == UNVERIFIED)
        columns = replace(verdict, unverified=unverified).columns()
    if not verdict.rejected:
        totals.passed += 1
        if entry.status != "ok":
            folder.takes.put(path, file_of(folder, entry))
        return entry._replace(status="ok", error_kind=None, error=None, rejected_path=None, **columns)
    totals.rejected.append((entry.id, verdict.worst))
    _, kind, message = verdict.worst
    if kind == CUT:
        return entry.lost()
    kept = None if kind == "missing_file" else folder.takes.rejected(path, file_of(folder, entry))
    return entry._replace(status="failed", error_kind=kind, error=message, rejected_path=kept, **columns)


def _worst_of(verdict: Verdict, earlier: Entry) -> dict[str, Any]:
    """The columns that new scores change in a deeper check's verdict."""
    is_outdated = FINDINGS.get(earlier.check_finding or "") in verdict.score_columns()
    is_worse = verdict.worst.kind in FINDINGS and verdict.worst.score > (earlier.check_score or 0)
    if is_outdated or is_worse:
        return {"check_score": verdict.worst.score, "check_finding": verdict.worst.kind or None}
    return {}


def _overlooks(verdict: Verdict, failed: Entry, is_shallow: bool) -> bool:
    """A take that was rejected by a score, or with a transcript, is not cleared by a check without it."""
    if score := FINDINGS.get(failed.error_kind or ""):
        return score not in verdict.score_columns()
    return failed.check == "asr" and is_shallow


def _save(writer: RunWriter, entries: list[Entry]) -> None:
    """A rejected file leaves `audio/` only once the ledger names its copy."""
    writer.append(entries)
    writer.compact()
    for entry in entries:
        if entry.audio_path and entry.rejected_path not in (None, entry.audio_path):
            (writer.folder.root / entry.audio_path).delete()
    entries.clear()
