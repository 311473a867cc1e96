"""A run's worker in this process, without Ray, so that its model stays loaded from one row to the next."""

from __future__ import annotations

import dataclasses
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine import Engine
from engine.catalog import ModelInfo, family_named
from engine.loading import load
from pipeline.checks import CheckSettings
from pipeline.checks.run_language import guesses_of
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.run.driving.backlog import Backlog
from pipeline.run.driving.devices import choose_devices
from pipeline.run.driving.head_start import engine_options
from pipeline.run.driving.speak import check_settings
from pipeline.run.messages import Assignment, EngineLoader, Fault, Task
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.worker.loop import Worker
from pipeline.store import Entry, TakeFiles

_BATCH = 32
_ROWS_FOR_LANGUAGE = 2000


@dataclasses.dataclass(frozen=True)
class _Loaded:
    worker: Worker
    assignment: Assignment
    engine: Engine
    recipe: object


class Resident:
    """Use it from one thread. `options` are `device`, `accel` and `gpu_memory`."""

    def __init__(self, options: Mapping[str, Any], load_engine: EngineLoader = load) -> None:
        self._options, self._load_engine = dict(options), load_engine
        self._loaded: dict[str, _Loaded] = {}

    def holds(self, inputs: RunInputs, model: ModelInfo) -> bool:
        """Not if a run has changed the weights or the settings since it was loaded."""
        return model.name in self._loaded and self._loaded[model.name].recipe == _recipe(inputs, model)

    def load(self, inputs: RunInputs, model: ModelInfo) -> _Loaded:
        """Small models stay side by side. A large one takes the place of the last."""
        if not self.holds(inputs, model):
            if model.name in self._loaded or not family_named(model.family).small:
                self.close()
            engines: list[Engine] = []

            def load_engine(*arguments: Any, **options: Any) -> Engine:
                engines.append(self._load_engine(*arguments, **options))
                return engines[0]

            assignment = self._assignment(inputs, model, load_engine)
            self._loaded[model.name] = _Loaded(
                _started(assignment), assignment, engines[0], _recipe(inputs, model)
            )
        return self._loaded[model.name]

    def speak(
        self,
        inputs: RunInputs,
        tasks: Sequence[Task],
        record: Callable[[list[Entry]], None],
        *,
        goes_on: Callable[[int], bool] = lambda left: True,
    ) -> None:
        """As a run would, with its checks and retakes. `goes_on` is told how many rows are left."""
        for model in dict.fromkeys(task.style.model for task in tasks):
            own = [task for task in tasks if task.style.model == model]
            self._drive(model, self.load(inputs, model).worker, own, record, goes_on)

    def audition(self, inputs: RunInputs, task: Task) -> bytes:
        """A take's file, unchecked, which leaves no trace in the run folder."""
        model, entries = task.style.model, list[Entry]()
        loaded = self.load(inputs, model)
        with tempfile.TemporaryDirectory(prefix="quire-") as folder:
            aside: dict[str, Any] = {"root": locate(folder), "checks": CheckSettings(level="none")}
            worker = _started(
                dataclasses.replace(loaded.assignment, load_engine=lambda *_, **__: loaded.engine, **aside)
            )
            self._drive(model, worker, [task], entries.extend, lambda left: True)
            if not (path := entries[-1].audio_path):
                raise Refusal(f"It could not be spoken: {entries[-1].error}")
            return TakeFiles(locate(folder)).read(path)

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].engine.close()

    def _drive(
        self,
        model: ModelInfo,
        worker: Worker,
        tasks: list[Task],
        record: Callable[[list[Entry]], None],
        goes_on: Callable[[int], bool],
    ) -> None:
        backlog, held, room = Backlog(iter(tasks), len(tasks)), dict[int, Task](), 1
        while backlog.unsettled:
            new = backlog.take(room - len(held)) if goes_on(backlog.unsettled) else []
            held.update((task.row_hash, task) for task in new)
            if not held:
                return
            reply = worker.exchange(new)
            room = reply.capacity + 1
            for entries, doubt in reply.reports:
                task = held.pop(entries[-1].row_hash)
                if doubt or (entries[-1].status == "pending" and task.attempt < task.last_attempt):
                    backlog.retry(task, doubt)
                else:
                    backlog.settle(task)
            if reply.reports:
                record([entry for report in reply.reports for entry in report.entries])
            if reply.fault:
                self._loaded.pop(model.name).engine.close()
                raise Refusal(f"{model.label} broke down, and will be loaded again: {reply.fault.message}")

    def _assignment(self, inputs: RunInputs, model: ModelInfo, load_engine: EngineLoader) -> Assignment:
        settings = dataclasses.replace(
            inputs.settings, address=None, workers=1, max_batch=_BATCH, **self._options
        )
        devices = choose_devices(settings, model)
        languages, guesses = guesses_of(inputs.folder, sample=_ROWS_FOR_LANGUAGE)
        return Assignment(
            model=model,
            load_engine=load_engine,
            engine_options=engine_options(settings, devices),
            rows=1,
            checks=check_settings(settings, model),
            languages=frozenset(languages),
            guesses=guesses,
            root=inputs.folder.root,
            must_see=(),
            audio_format=settings.audio_format or "wav",
            run_seed=settings.seed or 0,
            outage_timeout=settings.outage_timeout,
        )


def _recipe(inputs: RunInputs, model: ModelInfo) -> object:
    settings = inputs.settings
    return (
        model.revision,
        settings.numerics(),
        settings.seed,
        settings.audio_format,
        check_settings(settings, model),
    )


def _started(assignment: Assignment) -> Worker:
    worker = Worker(owns_process=False)
    if isinstance(answer := worker.start(assignment), Fault):
        raise Refusal(f"{assignment.model.label} cannot be loaded: {answer.message}")
    return worker
