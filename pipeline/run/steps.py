"""A run from end to end: resolve, plan, speak, publish."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine.loading import load
from pipeline.books.plans.inputs import changed_under
from pipeline.checks.settings import score_names
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.files.waiting import waiting_at_most
from pipeline.manifest.in_memory import save_rows
from pipeline.manifest.reader import manifest_name
from pipeline.run.driving.head_start import head_start
from pipeline.run.driving.speak import speak
from pipeline.run.messages import EngineLoader
from pipeline.run.planning.plan import RunPlan, plan
from pipeline.run.planning.resolve import resolve
from pipeline.run.settings import RunSettings
from pipeline.run.status import describe_unscored, describe_untimed
from pipeline.run.summary import Summary, explaining_storage, peak_host_memory
from pipeline.store import RunFolder, Shard
from pipeline.store.repair import repair_rows
from pipeline.store.sweep import sweep

log = logging.getLogger(__name__)


def run(
    settings: RunSettings | Any,
    *,
    redo: Sequence[str] = (),
    progress: bool = False,
    load_engine: EngineLoader = load,
    **options: Any,
) -> Summary:
    """Speaks whatever the run folder lacks. Rows that fail are in the summary; they raise nothing.

    Raises `Refusal` or `EngineError` for a run that cannot work, and `RunStopped` for one that cannot go on.
    With `redo`, it speaks the rows of those ids again, and no others.
    `progress` draws a bar on a terminal. Each worker calls `load_engine` as it would `engine.loading.load`.
    In place of `settings` it takes rows: an Arrow table, a list of dicts or a `datasets.Dataset`. They are
    saved in the run folder, and `options` are the settings, with `out` among them.
    """
    settings = (
        replace(settings, **options) if isinstance(settings, RunSettings) else _saved(settings, options)
    )
    root = locate(settings.out or os.path.join("runs", manifest_name(settings.manifest)))
    with explaining_storage(root), contextlib.ExitStack() as cleanup:
        cleanup.enter_context(waiting_at_most(settings.outage_timeout))
        if folder := RunFolder.find(root):
            repair_rows(folder, Shard.parse(settings.shard or "0/1"))
        early = None if folder else head_start(settings, load_engine, cleanup)
        inputs = resolve(settings, root, cleanup)
        for sentence in changed_under(inputs.manifest.location, inputs.manifest.metadata):
            log.warning("Out of date: %s", sentence)
        planned = plan(inputs, redo, cleanup)
        summary = speak(planned, load_engine, early, bar=progress)
        summary.displaced = planned.displaced
        planned.end()
        return publish(planned, summary)


def _saved(rows: Any, options: dict[str, Any]) -> RunSettings:
    settings = RunSettings.from_table(options | {"manifest": "rows"})
    if not settings.out:
        raise Refusal('Rows from Python need a run folder: run(rows, out="runs/rows").')
    with explaining_storage(root := locate(settings.out)):
        return replace(settings, manifest=save_rows(rows, root / "inputs").url)


def publish(planned: RunPlan, summary: Summary) -> Summary:
    """Clears away stray files, rebuilds `results.parquet`, and adds the folder's totals to the summary."""
    writer, folder = planned.writer, planned.writer.folder
    with explaining_storage(folder.root, summary):
        if planned.stages:
            writer.compact(fully=True)  # In a bucket, each pass over the ledger costs requests for each part.
            sweep(writer, writer.ledger())
        writer.publish()
        summary.forecast = planned.pilot.forecast(folder, summary) if planned.pilot else None
        ledger = writer.ledger()
        summary.counts, summary.doubtful, summary.unverified = folder.tally(ledger=ledger)
        if planned.inputs.settings.words and (untimed := summary.counts["ok"] - folder.timed(ledger=ledger)):
            log.warning("%s", describe_untimed(untimed))
        for score in score_names(planned.inputs.settings.score):
            if unscored := summary.counts["ok"] - folder.labelled(score, ledger=ledger):
                log.warning("%s", describe_unscored(unscored, score))
        own = summary.counts if writer.shard.count == 1 else folder.tally(writer.shard, ledger=ledger).counts
        summary.failed = own["failed"]
    summary.ended_at, summary.driver_memory = time.time(), peak_host_memory()
    return summary
