"""A run's third step, and the only one that needs Ray: speaks the rows, one checkpoint at a time."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from engine.catalog import ModelInfo, codec_of, download
from engine.languages import language_code
from pipeline import cluster
from pipeline.checks import CheckSettings
from pipeline.checks.settings import scores_in
from pipeline.errors import Refusal
from pipeline.run.driving.backlog import Backlog
from pipeline.run.driving.devices import Devices, choose_devices
from pipeline.run.driving.driver import Driver
from pipeline.run.driving.fleet import Fleet
from pipeline.run.driving.head_start import HeadStart, engine_options
from pipeline.run.driving.progress import Progress
from pipeline.run.driving.recorder import Recorder
from pipeline.run.driving.tally import Tally
from pipeline.run.messages import Assignment, EngineLoader, Packing
from pipeline.run.planning.plan import RunPlan, Stage
from pipeline.run.settings import RunSettings
from pipeline.run.summary import Summary, explaining_storage
from pipeline.store.sweep import sweep
from pipeline.store.takes import AudioFormat, take_folder

log = logging.getLogger(__name__)

_ROWS_PUBLISHED_IN_A_HURRY = 200_000
_PACK_TAKES = 10_000


def speak(
    planned: RunPlan, load_engine: EngineLoader, early: HeadStart | None = None, *, bar: bool
) -> Summary:
    inputs, writer, root = planned.inputs, planned.writer, planned.writer.folder.root
    summary = Summary(out=root.url, started_at=inputs.started_at, notices=inputs.notices)
    if not planned.stages:
        return summary
    models = [planned.designs.model] if planned.designs.missing else []
    models += [stage.model for stage in planned.stages]
    address, devices = (
        inputs.settings.address,
        early.devices if early else choose_devices(inputs.settings, models[0]),
    )
    # On a cluster each node fetches for itself, and the driver's may have no use for the weights.
    fetched = _in_background(lambda: _fetch([] if address else models))
    fleet_for = functools.partial(_fleet, planned, devices, load_engine, early)
    ray = early.ray if early else cluster.connect(address, cpus=devices.cpus, gpus=devices.gpus)
    try:
        with explaining_storage(root, summary), ray:
            summary.ray_ready_at = time.time()
            fetched.result()
            if planned.designs.missing:
                _design_voices(planned, fleet_for)
            _speak_rows(planned, fleet_for, summary, bar)
    except (KeyboardInterrupt, Refusal):
        if root.is_local and planned.staged.count <= _ROWS_PUBLISHED_IN_A_HURRY:
            with contextlib.suppress(OSError):
                sweep(writer, writer.folder.ledger())
                writer.publish()
        raise
    return summary


def _design_voices(planned: RunPlan, fleet_for: Callable[..., Fleet]) -> None:
    designs, folder = planned.designs, take_folder(0, planned.writer.shard)
    with designs.making():
        if tasks := [task._replace(folder=folder) for task in designs.missing]:
            log.info("Designing %d voice(s) with %s.", len(tasks), designs.model.label)
            languages = {task.style.voice.language for task in tasks}
            stage = Stage(designs.model, len(tasks), sum(len(task.text) for task in tasks), languages)
            stage.guesses.add(task.text for task in tasks if not language_code(task.style.voice.language))
            uncounted = Summary(out=planned.writer.folder.root.url, started_at=0)
            tally = Tally(uncounted, Progress(stage.rows, stage.characters))
            backlog = Backlog(iter(tasks), len(tasks))
            Driver(backlog, fleet_for(stage, "wav", None), tally, designs.keep, lambda _: None).run()
    planned.hash_again()


def _speak_rows(planned: RunPlan, fleet_for: Callable[..., Fleet], summary: Summary, bar: bool) -> None:
    """Each checkpoint gets new processes: that frees the last one's memory for certain."""
    stages, settings = planned.stages, planned.inputs.settings
    progress = Progress(sum(s.rows for s in stages), sum(s.characters for s in stages), bar=bar)
    packing = Packing(planned.writer.shard, settings.pack_takes or _PACK_TAKES) if settings.pack else None
    recorder = Recorder(planned.writer, settings.outage_timeout, packed=bool(packing))
    try:
        for stage in stages:
            log.info("Loading %s for %s row(s).", stage.model.label, f"{stage.rows:,}")
            fleet = fleet_for(stage, settings.audio_format or "wav", packing)
            fleet.resize(stage.rows)  # Workers start while the backlog fills.
            backlog = Backlog(planned.tasks(stage.model), stage.rows)
            Driver(backlog, fleet, Tally(summary, progress), recorder.record, recorder.record_interval).run()
        recorder.close()
    finally:
        recorder.close(hurry=True)
        progress.close()
        summary.last_ledger_at = recorder.last_written_at


def _fleet(
    planned: RunPlan,
    devices: Devices,
    load_engine: EngineLoader,
    early: HeadStart | None,
    stage: Stage,
    format: AudioFormat,
    packing: Packing | None,
) -> Fleet:
    settings = planned.inputs.settings
    assignment = Assignment(
        model=stage.model,
        load_engine=load_engine,
        engine_options=engine_options(settings, devices),
        rows=stage.rows,
        checks=check_settings(settings, stage.model),
        languages=frozenset(stage.languages),
        guesses=stage.guesses,
        root=planned.writer.folder.root,
        must_see=(planned.writer.lock.claim, *filter(None, [stage.clip])),
        audio_format=format,
        packing=packing,
        codec=codec_of(stage.model) if settings.keep_codes else None,
        gpu_share=settings.workers_per_gpu if devices.kind == "cuda" else 1,
        run_seed=settings.seed or 0,
        outage_timeout=settings.outage_timeout,
    )
    return Fleet(
        assignment,
        workers=devices.workers,
        stall_timeout=settings.stall_timeout,
        max_workers=settings.max_workers,
        elastic=devices.elastic,
        started=early.workers if early else [],
    )


def check_settings(settings: RunSettings, model: ModelInfo) -> CheckSettings:
    return CheckSettings(
        level=settings.check or "signal",
        asr_model=settings.asr_model,
        fraction=1.0 if settings.check_fraction is None else settings.check_fraction,
        words=bool(settings.words),
        scores=scores_in(settings.given()),
        advisory=model.random_weights or bool(settings.forced_length),
    )


def _fetch(models: list[ModelInfo]) -> None:
    """Downloads once for all workers, and has the first weights read into memory while Ray starts."""
    folders = [download(model) for model in models]
    if folders and hasattr(os, "posix_fadvise"):
        for weights in folders[0].glob("**/*.safetensors"):
            with contextlib.suppress(OSError), weights.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)


def _in_background(work: Callable[[], None]) -> Future[None]:
    """On a daemon thread, which unlike an executor's does not hold up Ctrl-C."""
    future: Future[None] = Future()

    def attempt() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=attempt, name="fetch", daemon=True).start()
    return future
