"""Stops a resumed run that would leave finished rows behind for any reason but an edit."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from engine.errors import EngineError
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.hashing import hash_rows
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.planning.resume import revisions_in
from pipeline.run.planning.sources import open_rows
from pipeline.run.planning.styles import StyleResolver
from pipeline.store import RunFolder
from pipeline.store.ledger import OK, SKIPPED, Ledger
from pipeline.store.results import row_batches, states_of


def refuse_remakes(inputs: RunInputs, ledger: Ledger, rows: pq.ParquetFile) -> None:
    folder, url, changes = inputs.folder, inputs.manifest.location.url, _changes(inputs)
    recorded = folder.info.get("manifest", url)
    was_guessed = inputs.decoder.candidates and not inputs.decoder.encoding
    if not (changes or was_guessed or recorded != url) or not (folder.root / "rows.parquet").exists():
        return
    with folder.rows() as earlier:
        before, now = _hashes(earlier), _hashes(rows)
    if not len(lost := np.setdiff1d(before[ledger.states(before).status == OK], now)):
        return
    if was_guessed:
        _refuse_misreading(inputs, lost)
    if changes:
        fate = f"made again, because {'; '.join(changes)}"
    elif recorded != url and _is_another_work(folder, ledger, rows):
        # Many manifests have one name, and so one default folder. One that has only moved keeps its rows.
        fate = f"left out, because its manifest was {recorded}, and is now {url}"
    else:
        return
    minutes = ledger.states(lost).duration_s.sum(dtype=float) / 60
    raise Refusal(
        f"{len(lost):,} finished row(s) in {folder.root} ({minutes:,.1f} minutes of audio) would be {fate}. "
        "Add --redo-changed to do that, or choose another --out."
    )


def _is_another_work(folder: RunFolder, ledger: Ledger, rows: pq.ParquetFile) -> bool:
    """Whether under half of the finished text is in the new rows, and under half of those is finished."""
    with folder.rows() as earlier:
        finished, _ = _characters(earlier, ledger)
    shared, total = _characters(rows, ledger)
    return not shared or shared < min(finished, total) / 2


def _characters(rows: pq.ParquetFile, ledger: Ledger) -> tuple[int, int]:
    """Of the finished rows, and of all. Headings do not count: any two books have a "Chapter 1"."""
    finished = total = 0
    for batch in row_batches(
        rows, [n for n in ("row_hash", "skip", "text", "kind") if n in rows.schema_arrow.names]
    ):
        lengths = pc.utf8_length(batch["text"]).fill_null(0).to_numpy()
        if "kind" in batch.column_names and batch["kind"].type == pa.string():
            lengths = lengths * pc.not_equal(batch["kind"], "heading").fill_null(True).to_numpy()
        status = states_of(batch, ledger).status
        finished, total = finished + lengths[status == OK].sum(), total + lengths[status != SKIPPED].sum()
    return finished, total


def _changes(inputs: RunInputs) -> list[str]:
    """In words, the changes since the last run that could give other audio."""
    recorded, revisions = inputs.folder.info.get("settings", {}), revisions_in(inputs.folder.info)
    changes = [
        f"{name} was {recorded.get(name, 'not set')}, and is now {'not set' if value is None else value}"
        for name, value in inputs.settings.kept("audio").items()
        if inputs.folder.info and value != recorded.get(name)
    ]
    changed = (
        m for m in inputs.models.members if m.revision and revisions.get(m.name, m.revision) != m.revision
    )
    return changes + [
        f"the files of {model.name} have changed (revision {revisions[model.name]}, and now {model.revision})"
        for model in changed
    ]


def _refuse_misreading(inputs: RunInputs, lost: NDArray[np.int64]) -> None:
    """A folder does not record its files' encodings, so the likely ones are tried on its hashes."""
    folder, regained = inputs.folder, []
    name, (codec, *close) = next(iter(inputs.decoder.candidates.items()))
    # The first release tried these two before any other.
    for other in {*close, "cp1252", "mac-roman"} - {codec}:
        trial = TextDecoder(other, lambda _: None)
        # The last run cannot have used a reading that is refused.
        with contextlib.suppress(Refusal, EngineError):
            regained.append((int(np.isin(lost, _hashes_with(inputs, trial)).sum()), other))
    count, other = max(regained, default=(0, ""))
    if count:
        raise Refusal(
            f"{count:,} finished row(s) in {folder.root.url} would be made again, because "
            f"{name} now reads as {codec}, and was read as {other}. "
            f"Add --encoding {other} to keep them, or --redo-changed to take the new reading."
        )


def _hashes_with(inputs: RunInputs, decoder: TextDecoder) -> NDArray[np.int64]:
    with open_rows(inputs.settings, inputs.folder, decoder) as (manifest, voices):
        trial = replace(inputs, manifest=manifest, voices=voices)
        staged = hash_rows(manifest, StyleResolver(trial, Designs(trial)), inputs.settings.seed or 0, "")
    with contextlib.closing(staged), staged.rows() as rows:
        return _hashes(rows)


def _hashes(rows: pq.ParquetFile) -> NDArray[np.int64]:
    return rows.read(["row_hash"])["row_hash"].to_numpy()
