"""The part of a run that needs Ray: from starting it to the last ledger part."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from types import TracebackType

from engine.cards import count_cards
from engine.catalog import ModelInfo, download
from engine.languages import language_code
from pipeline import cluster
from pipeline.checks import CheckSettings
from pipeline.errors import Refusal
from pipeline.run.driving.backlog import Backlog
from pipeline.run.driving.driver import Driver
from pipeline.run.driving.fleet import Fleet
from pipeline.run.driving.progress import Progress
from pipeline.run.driving.recorder import Recorder
from pipeline.run.driving.tally import Tally
from pipeline.run.messages import Assignment, EngineLoader, Task
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.plan import Stage
from pipeline.run.settings import RunSettings
from pipeline.run.summary import Summary
from pipeline.store import RunWriter
from pipeline.store.takes import take_folder

log = logging.getLogger(__name__)


class Speaking:
    def __init__(
        self,
        writer: RunWriter,
        settings: RunSettings,
        summary: Summary,
        models: list[ModelInfo],
        load_engine: EngineLoader,
    ) -> None:
        self._writer, self._settings, self._summary = writer, settings, summary
        self._models, self._load_engine = models, load_engine
        self._is_local = not settings.address
        self._cards = count_cards() if self._is_local else 0
        self._device = self._choose_device()
        self._workers, self._threads = self._choose_workers()
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Speaking:
        # On a cluster each node fetches for itself, and the driver's may have no use for the weights.
        fetched = _in_background(lambda: _fetch(self._models if self._is_local else []))
        cpus = 1 if self._device == "cuda" else self._workers or _cores()
        gpus = self._cards if self._device == "cuda" else 0
        with contextlib.ExitStack() as stack:
            stack.enter_context(cluster.connect(self._settings.address, cpus=cpus, gpus=gpus))
            self._summary.ray_ready_at = time.time()
            fetched.result()
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._stack.close()

    def design(self, designs: Designs) -> None:
        with designs.making():
            folder = take_folder(0, self._writer.shard)
            if tasks := [task._replace(folder=folder) for task in designs.missing]:
                log.info("Designing %d voice(s) with %s.", len(tasks), designs.model.label)
                languages = {task.style.voice.language for task in tasks}
                stage = Stage(designs.model, len(tasks), sum(len(task.text) for task in tasks), languages)
                stage.guesses.add(t.text for t in tasks if not language_code(t.style.voice.language))
                assignment = dataclasses.replace(self._assignment(stage), audio_format="wav")
                apart = Tally(
                    Summary(out=self._summary.out, started_at=0), Progress(len(tasks), stage.characters)
                )
                backlog = Backlog(iter(tasks), len(tasks))
                Driver(backlog, self._fleet(assignment), apart, designs.keep, lambda _: None).run()

    def speak(self, stages: list[Stage], tasks: Callable[[ModelInfo], Iterator[Task]], *, bar: bool) -> None:
        """Each checkpoint gets new processes: that frees the last one's memory for certain."""
        progress = Progress(sum(s.rows for s in stages), sum(s.characters for s in stages), bar=bar)
        recorder = Recorder(self._writer, self._settings.outage_timeout)
        try:
            for stage in stages:
                log.info("Loading %s for %s row(s).", stage.model.label, f"{stage.rows:,}")
                fleet = self._fleet(self._assignment(stage))
                fleet.resize(stage.rows)
                backlog = Backlog(tasks(stage.model), stage.rows)
                tally = Tally(self._summary, progress)
                Driver(backlog, fleet, tally, recorder.record, recorder.record_interval).run()
            recorder.close()
        finally:
            recorder.close(hurry=True)
            progress.close()
            self._summary.last_ledger_at = recorder.last_written_at

    def _fleet(self, assignment: Assignment) -> Fleet:
        return Fleet(assignment, workers=self._workers, stall_timeout=self._settings.stall_timeout)

    def _assignment(self, stage: Stage) -> Assignment:
        settings = self._settings
        return Assignment(
            model=stage.model,
            load_engine=self._load_engine,
            engine_options={
                "accel": settings.accel,
                "device": self._device,
                "gpu_memory": settings.gpu_memory,
                "max_batch": settings.max_batch,
                "threads": self._threads,
                **settings.precision_option(),
            },
            rows=stage.rows,
            checks=CheckSettings(
                level=settings.check or "signal",
                asr_model=settings.asr_model,
                fraction=1.0 if settings.check_fraction is None else settings.check_fraction,
                advisory=stage.model.random_weights or bool(settings.forced_length),
            ),
            languages=frozenset(stage.languages),
            guesses=stage.guesses,
            root=self._writer.folder.root,
            must_see=(self._writer.lock.claim, *filter(None, [stage.clip])),
            audio_format=settings.audio_format or "wav",
            run_seed=settings.seed or 0,
            outage_timeout=settings.outage_timeout,
        )

    def _choose_device(self) -> str:
        asked, model = self._settings.device, self._models[0]
        if model.family == "piper":
            if asked == "cuda":
                raise Refusal(f"{model.label} is a Piper voice, which runs on the CPU only.")
            return "cpu"
        may_have_gpus = (
            not self._is_local or self._cards or (cluster.is_connected() and cluster.slots(gpu=True))
        )
        if asked == "cuda" and not may_have_gpus:
            raise Refusal("No NVIDIA card was found on this machine. `pipeline doctor` says more.")
        return asked or ("cuda" if may_have_gpus else "cpu")

    def _choose_workers(self) -> tuple[int | None, int | None]:
        """How many workers (None: as many as fit), and each one's CPU threads."""
        workers = self._settings.workers
        if self._device == "cuda":
            if workers and 0 < self._cards < workers:
                log.warning("This machine has %d GPU(s), so it runs no more workers than that.", self._cards)
                workers = self._cards
            return workers, None
        if self._models[0].family != "piper":
            workers = workers or 1  # Each copy of such a model takes gigabytes.
        if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            return workers, max(1, int(asked))
        return workers, max(1, _cores() // workers) if workers and self._is_local else 1


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
