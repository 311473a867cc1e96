"""Finds every reason why a manifest cannot be spoken, with no GPU and no weights."""

from __future__ import annotations

import array
import difflib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine import Request, RequestError, Sampling
from engine.catalog import default_model, model_set
from engine.info import OPTIONAL_COLUMNS
from engine.languages import language_code
from pipeline.manifest.conversations import has_conversations
from pipeline.manifest.findings import Findings, Places
from pipeline.manifest.problems import quote
from pipeline.manifest.progress import with_progress
from pipeline.manifest.reader import Manifest
from pipeline.manifest.row import COLUMNS, LENGTH_COLUMNS, MAX_PAUSE_SECONDS, SAMPLING_COLUMNS
from pipeline.manifest.schema import column, header_key, said
from pipeline.manifest.skips import OWN_REASONS
from pipeline.manifest.voice_checks import VoiceChecker
from pipeline.manifest.voices import Voices


def validate(
    manifest: Manifest,
    *,
    voices: Voices | None = None,
    model: str | None = None,
    revision: str | None = None,
    cluster: bool = False,
    clips: bool = True,
) -> Findings:
    """With no `model`, checks against the one that a run would take. `clips=False` leaves clips unread."""
    voices = voices or Voices()
    notice = None
    if (model := model or voices.model) is None:
        model, notice = default_model(_languages(manifest, voices), cluster=cluster)
    findings = Findings(model=model, lineup=model_set(model, revision), notice=notice)
    if voices.model not in (None, model):
        findings.advice = (
            f"The voices file was written for {voices.model}. "
            f"`pipeline plan BOOK -o PLAN --update --model {model}` proposes voices for this model."
        )
    checker = VoiceChecker(findings, voices, manifest.metadata.language, clips=clips)
    keys, garbled = array.array("q"), Places()
    for batch in with_progress(manifest.batches(report=findings.report), "Validated"):
        keys.frombytes(_id_keys(batch).tobytes())
        spoken = batch.filter(batch.column("skip").is_null())
        _count(findings, batch, spoken)
        if len(spoken):
            _check_settings(findings, spoken)
            checker.check(spoken)
            _find_control_codes(spoken, garbled)
    (hashes := np.frombuffer(keys, np.int64)).sort()
    if len(repeated := hashes[1:][hashes[1:] == hashes[:-1]]):
        _report_repeated_ids(findings, manifest, np.unique(repeated))
    findings.warnings = [*manifest.warnings, *_warnings(manifest, findings)]
    if garbled.count:
        findings.warnings.append(f"{garbled}: the text has control codes or damaged characters.")
    if not findings.kinds and not findings.problem_count:
        findings.warnings.append("The manifest has no row to speak.")
    return findings


def _languages(manifest: Manifest, voices: Voices) -> Iterator[str | None]:
    """A generator, so that the manifest is read only where the default model depends on it."""
    names = [name for name in ("voice", "language") if name in manifest.schema.names]
    if not names:
        yield from _if_known(voices.get(None).language or manifest.metadata.language)
        return
    for batch in manifest.batches(report=lambda problem: None):
        spoken = pa.table(batch.select(names).filter(batch.column("skip").is_null()))
        for row in spoken.group_by(names).aggregate([]).to_pylist():
            language = row.get("language") or voices.get(row.get("voice")).language
            yield from _if_known(language or manifest.metadata.language)


def _if_known(language: str | None) -> list[str | None]:
    try:
        return [language_code(language)]
    except RequestError:
        return []


def _count(findings: Findings, batch: pa.RecordBatch, spoken: pa.RecordBatch) -> None:
    findings.rows += len(batch)
    for entry in pc.value_counts(batch.column("skip").drop_null()).to_pylist():
        findings.skipped[entry["values"]] += entry["counts"]
    findings.characters += pc.sum(pc.utf8_length(said(spoken))).as_py() or 0


def _find_control_codes(batch: pa.RecordBatch, places: Places) -> None:
    found = pc.match_substring_regex(said(batch), r"[\x00-\x08\x0e-\x1f\x7f\x{fffd}]")
    for row in batch.select(["_file", "_row"]).filter(found).to_pylist():
        places.add(row["_file"], row["_row"])


def _check_settings(findings: Findings, batch: pa.RecordBatch) -> None:
    file, places = batch.column("_file")[0].as_py(), batch.column("_row")
    for name in (*SAMPLING_COLUMNS, *LENGTH_COLUMNS, "pause_after", "seed"):
        if name not in batch.schema.names:
            continue
        values, fault = batch.column(name), _fault_finder(name)
        # Every limit is a range, so the two extremes speak for the whole column.
        if any(map(fault, pc.min_max(values).as_py().values())):
            for value, row in zip(values.to_pylist(), places.to_pylist(), strict=True):
                if message := fault(value):
                    findings.add(message, file, [row])
    crossed = places.filter(pc.greater(column(batch, "min_seconds"), column(batch, "max_seconds")))
    if len(crossed):
        findings.add("min_seconds is above max_seconds.", file, crossed.to_pylist())


def _fault_finder(name: str) -> Callable[[Any], str | None]:
    def fault(value: Any) -> str | None:
        if value is None:
            return None
        if name == "seed":
            return None if value >= 0 else "seed must not be negative. Leave it empty for the run's own."
        if name == "pause_after":
            fits = 0 <= value <= MAX_PAUSE_SECONDS
            return None if fits else f"pause_after must be 0 to {MAX_PAUSE_SECONDS} seconds, not {value}."
        try:
            if name in SAMPLING_COLUMNS:
                Sampling(**{name: value})
            else:
                Request(id="", text="text", **{name: value})
        except RequestError as error:
            return str(error)
        return None

    return fault


def _id_keys(batch: pa.RecordBatch) -> np.ndarray:
    """They hold only within this process, which makes them five times as quick."""
    return np.fromiter(map(hash, batch.column("id").to_pylist()), np.int64, len(batch))


def _report_repeated_ids(findings: Findings, manifest: Manifest, suspects: np.ndarray) -> None:
    """A second pass, because the first kept only hashes."""
    first_use: dict[str, tuple[str, int]] = {}
    for batch in manifest.batches(report=lambda problem: None):
        hashes = _id_keys(batch)
        nearest = suspects[np.searchsorted(suspects, hashes).clip(max=len(suspects) - 1)]
        for row in batch.select(["id", "_file", "_row"]).filter(nearest == hashes).to_pylist():
            place = (row["_file"], row["_row"])
            if (first := first_use.setdefault(row["id"], place)) is not place:
                where = f"row {first[1]}" if first[0] == place[0] else f"{first[0]}, row {first[1]}"
                findings.add(f"The id {quote(row['id'])} is also that of {where}.", place[0], [place[1]])


def _warnings(manifest: Manifest, findings: Findings) -> Iterator[str]:
    names, model = manifest.schema.names, findings.lineup.members[0]
    if own := [(why, count) for why, count in findings.skipped.most_common() if why not in OWN_REASONS]:
        listed = ", ".join(f"{quote(why)} ({count:,})" for why, count in own[:10]) + ", …" * (len(own) > 10)
        yield f"Rows are skipped because `skip` says {listed}. To hear a row, empty that cell."
    if has_conversations(names) and not {"voice", "ref_audio"}.intersection(names):
        yield "All the speakers of a conversation will have one voice. Add --cast to give each their own."
    absent = [name for name in COLUMNS if name not in names]
    for name in names:
        key = header_key(name)
        meant = difflib.get_close_matches(key.replace("speaker", "voice"), absent, n=1, cutoff=0.85)
        if name not in COLUMNS and meant:
            yield f"The column {name!r} is only passed through. To use it, add --column {meant[0]}={name}."
        if name in OPTIONAL_COLUMNS and name not in model.columns:
            yield f"{model.label} ignores the column {name!r}."
