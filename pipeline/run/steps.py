"""A run from end to end: refuse what cannot work, plan, speak a checkpoint at a time, publish."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import ClipError
from engine.catalog import ModelInfo
from engine.loading import load
from pipeline.errors import Refusal
from pipeline.files import Location, explain, locate
from pipeline.files.outages import StorageError
from pipeline.manifest.findings import Findings
from pipeline.manifest.reader import manifest_name
from pipeline.manifest.validation import validate
from pipeline.run.driving.speak import Speaking
from pipeline.run.messages import EngineLoader
from pipeline.run.planning import resume
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.pilot import Pilot
from pipeline.run.planning.plan import Plan, Stage
from pipeline.run.planning.sources import open_rows, refuse_book_settings
from pipeline.run.planning.styles import Stylist
from pipeline.run.settings import RunSettings
from pipeline.run.summary import RunStopped, Summary
from pipeline.run.worker.loop import peak_host_memory
from pipeline.store import RunFolder, RunWriter, Shard
from pipeline.store.ledger import Ledger
from pipeline.store.results import find_rows
from pipeline.store.sweep import sweep

log = logging.getLogger(__name__)

_ROWS_PUBLISHED_IN_A_HURRY = 200_000


def run(
    settings: RunSettings,
    *,
    redo: Sequence[str] = (),
    progress: bool = False,
    load_engine: EngineLoader = load,
) -> Summary:
    """Speaks whatever the run folder lacks. Rows that fail are in the summary; they raise nothing.

    Raises `Refusal` or `EngineError` for a job that cannot work, and `RunStopped` for one that cannot go on.
    With `redo`, it speaks the rows of those ids again, and no others.
    `progress` draws a bar on a terminal. Each worker calls `load_engine` as it would `engine.loading.load`.
    """
    started_at = time.time()
    root = locate(settings.out or os.path.join("runs", manifest_name(settings.manifest)))
    summary = Summary(out=root.url, started_at=started_at)
    try:
        with contextlib.ExitStack() as scratch:
            _Job(settings, root, summary, progress, load_engine, scratch).run(redo)
    except (OSError, StorageError) as error:
        message = explain(root, error) if isinstance(error, OSError) else str(error)
        raise (RunStopped if summary.first_row_at else Refusal)(message) from error
    summary.ended_at, summary.driver_memory = time.time(), peak_host_memory()
    return summary


class _Job:
    def __init__(
        self,
        settings: RunSettings,
        root: Location,
        summary: Summary,
        bar: bool,
        load_engine: EngineLoader,
        scratch: contextlib.ExitStack,
    ) -> None:
        self._summary, self._bar, self._load_engine = summary, bar, load_engine
        self._scratch = scratch
        self._pilot: Pilot | None = None
        self._only: NDArray[np.intp] | None = None
        self._shard = Shard.parse(settings.shard) if settings.shard else Shard()
        self._folder = RunFolder.find(root) or RunFolder(root, {})
        if not self._folder.info:
            _refuse_foreign_folder(root)
        address = settings.address or os.environ.get("RAY_ADDRESS") or None
        files: dict[str, Any] = {
            name: locate(file).url
            for name in ("voices", "cast", "lexicon")
            if (file := getattr(settings, name))
        }
        self._settings = resume.inherit(
            dataclasses.replace(settings, address=address, **files), self._folder.info
        )
        refuse_book_settings(settings)
        try:
            self._manifest, self._voices = scratch.enter_context(open_rows(self._settings, self._folder))
        except Refusal as error:
            if kept := sorted(self._settings.given().keys() - settings.given().keys() - {"model", "address"}):
                raise Refusal(
                    f"{error}\nKept from the last run: {', '.join(kept)}. --fresh-settings drops them."
                ) from error
            raise

        # A resumed run decodes the clips only if it turns out to need them.
        self._clips_checked = not self._folder.info
        findings = self._validate(clips=self._clips_checked)
        needed = {findings.lineup.for_kind(kind) for kind in findings.kinds}
        if "design" in findings.kinds:
            if (cloner := findings.lineup.for_kind("clone")).can_clone:
                needed.add(cloner)
            else:
                findings.warnings.append(f"{cloner.label} cannot clone, so a described voice differs by row.")
        for member in needed:
            member.check_precision(self._settings.precision)
        self._lineup = resume.pinned(findings.lineup, needed, self._folder.info)
        model = locate(findings.model).url if self._lineup.members[0].is_local else findings.model
        self._settings = dataclasses.replace(self._settings, model=model)
        summary.notices = [model.notice for model in self._lineup.members if model.revision and model.notice]
        for line in filter(None, [findings.notice, *findings.warnings, *summary.notices]):
            log.warning("%s", line)

        choices = (self._settings, self._lineup, self._voices)
        self._designs = Designs(root, *choices, self._manifest.metadata.language)
        self._stylist = Stylist(
            *choices,
            self._designs,
            self._manifest.metadata.language,
            resume.prompts_clones_whole(self._folder.info),
        )

    def run(self, redo: Sequence[str]) -> None:
        with self._folder.writing(self._shard) as writer:
            ledger, stages = self._prepare(writer, redo)
            if stages:
                self._speak(writer, ledger, stages)
        if self._pilot:
            self._summary.forecast = self._pilot.forecast(self._folder, self._summary)
        self._summary.counts, self._summary.doubtful, self._summary.unverified = self._folder.tally()
        whole = self._shard.count == 1
        self._summary.failed = (self._summary.counts if whole else self._folder.counts(self._shard))["failed"]

    def _validate(self, *, clips: bool) -> Findings:
        settings = self._settings
        findings = validate(
            self._manifest,
            voices=self._voices,
            model=settings.model,
            cluster=bool(settings.address),
            clips=clips,
        )
        findings.refuse()
        return findings

    def _make_plan(self) -> None:
        try:
            self._plan = Plan(self._manifest, self._settings, self._stylist, self._shard)
        except ClipError:
            self._validate(clips=True)  # It names the rows.
            raise
        self._scratch.callback(self._plan.draft.close)
        self._plan.only = self._only

    def _choose_rows(self, ledger: Ledger, redo: Sequence[str]) -> None:
        if redo:
            with self._plan.draft.rows() as rows:
                self._only = np.sort([position for position, _ in find_rows(rows, redo)])
        elif self._settings.limit:
            self._pilot = self._plan.pilot(ledger, self._settings.limit)
            self._only = self._pilot.positions
        self._plan.only = self._only

    def _prepare(self, writer: RunWriter, redo: Sequence[str]) -> tuple[Ledger, list[Stage]]:
        self._make_plan()
        ledger = self._folder.ledger()
        changed = resume.changes(self._settings, self._lineup, self._folder.info)
        if changed and not self._settings.redo_changed:
            resume.refuse_to_redo(self._folder, ledger, self._plan.hashes(), changed)
        if not self._settings.redo_changed:
            resume.refuse_other_manifest(
                self._folder, ledger, self._plan.hashes(), self._manifest.location.url
            )
        if sweep(writer, ledger):
            ledger = self._folder.ledger()
        self._choose_rows(ledger, redo)
        stages = self._plan.stages(ledger)
        if not self._clips_checked and any(stage.clones for stage in stages):
            self._validate(clips=True)
        # The record first: with it, a run that was killed in between is resumed with the same settings.
        writer.write_info(
            **resume.record(self._settings, self._manifest.location.url, self._lineup, self._folder.info)
        )
        writer.write_rows(self._plan.draft)
        return ledger, stages

    def _speak(self, writer: RunWriter, ledger: Ledger, stages: list[Stage]) -> None:
        models: list[ModelInfo] = [self._designs.model] * bool(self._designs.missing) + [
            s.model for s in stages
        ]
        try:
            with Speaking(writer, self._settings, self._summary, models, self._load_engine) as speaking:
                if self._designs.missing:
                    speaking.design(self._designs)
                    # Rows are hashed with their clip's contents, which exist only now.
                    self._make_plan()
                    writer.write_rows(self._plan.draft)
                    stages = self._plan.stages(ledger)
                speaking.speak(stages, lambda model: self._plan.tasks(model, ledger), bar=self._bar)
        except (KeyboardInterrupt, Refusal, StorageError):
            if self._folder.root.is_local and self._plan.rows <= _ROWS_PUBLISHED_IN_A_HURRY:
                with contextlib.suppress(OSError):
                    sweep(writer, self._folder.ledger())
                    writer.publish()
            raise
        sweep(writer, self._folder.ledger())


def _refuse_foreign_folder(root: Location) -> None:
    if "/runtime_resources/working_dir_files/" in root.path:
        raise Refusal(
            f"{root.url} is in Ray's copy of the working folder, which ends with the job. Give --out in full."
        )
    if root.info().is_file:
        raise Refusal(f"{root.url} is a file. --out names a folder.")
    for name in ("results.parquet", "throughput.parquet", "rows.parquet"):
        # Beside a ledger it is a run's own, and another shard may have written the record just now.
        if (root / name).exists() and not (root / "ledger").exists() and not (root / "run.json").exists():
            raise Refusal(
                f"{root.url} is not a run folder, and a run would replace its {name}. Choose another --out."
            )
