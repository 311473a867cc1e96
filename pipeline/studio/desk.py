"""The open run folder: its rows as they are now, and the one thread on which all work is done."""

from __future__ import annotations

import contextlib
import functools
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock
from typing import Any, TypeVar

from engine import EngineError
from pipeline.books.plans.inputs import changed_since_planning
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.encoding import TextDecoder
from pipeline.run import RunSettings
from pipeline.run.driving.resident import Resident
from pipeline.run.planning.resolve import RunInputs, resolve
from pipeline.store import RunFolder
from pipeline.store.moving import is_there
from pipeline.studio.index import Index
from pipeline.studio.notes import Notes

log = logging.getLogger(__name__)

T = TypeVar("T")
HELD = "A run is writing to this folder, so the studio is read-only until it ends."
_STALENESS_S = 3


@dataclass
class Job:
    label: str
    share: float | None = None
    """Of the work that is done, where that is known. Such a job can be stopped."""
    stopping: bool = False


class Desk:
    def __init__(self, root: Location, resident: Resident) -> None:
        self.root, self.resident, self.notes = root, resident, Notes(root)
        self.job: Job | None = None
        self._thread, self._loading, self._turns = ThreadPoolExecutor(1, "studio"), Lock(), 0
        self._index, self._stamp, self._due = Index(self.folder), self._stamp_now(), 0.0
        self.version = time.time_ns() // 10**6
        """It changes whenever the page has something to fetch again."""
        self.written: object = None
        """The manifest's size and time after our last edit of it."""
        self._inputs: tuple[RunInputs, object] | None = None
        self._open_files = contextlib.ExitStack()

    @property
    def folder(self) -> RunFolder:
        return RunFolder.open(self.root)

    @property
    def decoder(self) -> TextDecoder:
        return TextDecoder(self.folder.info.get("settings", {}).get("encoding"), lambda note: None)

    def index(self, *, fresh: bool = False) -> Index:
        """While a run writes, it is read again only so often that reading takes a fifth of the time."""
        with self._loading:
            if (fresh or time.monotonic() > self._due) and (stamp := self._stamp_now()) != self._stamp:
                started = time.monotonic()
                self._index, self._stamp = Index(self.folder), stamp
                self._due = time.monotonic() + 4 * (time.monotonic() - started)
                self.version += 1
            return self._index

    def is_held(self) -> bool:
        """Whether anyone but us holds the folder's lock."""
        turns = self._turns
        return not self.job and self.folder.running() and turns == self._turns

    def stale(self) -> tuple[list[str], list[str]]:
        """The files that have changed since the last run, and since the plan was made."""
        return self._stale(self.version, time.monotonic() // _STALENESS_S)

    @functools.lru_cache(1)  # noqa: B019 (there is one desk)
    def _stale(self, *_: object) -> tuple[list[str], list[str]]:
        return self.folder.changed_inputs(), changed_since_planning(self.folder)

    def submit(self, label: str, work: Callable[[], T]) -> Future[T]:
        return self._thread.submit(self._work, label, work)

    def _work(self, label: str, work: Callable[[], T]) -> T:
        if self.folder.running():
            raise Refusal(HELD)
        self.job, self._turns = Job(label), self._turns + 1
        try:
            return work()
        finally:
            with contextlib.suppress(Refusal, OSError):
                self.index(fresh=True)
            self.job, self.version = None, self.version + 1

    def report(self, label: str, share: float | None = None) -> bool:
        """Shows how the job stands, and tells whether it is to go on."""
        assert self.job
        self.job.label, self.job.share = label, share
        return not self.job.stopping

    def inputs(self, *, fresh: bool = False) -> RunInputs:
        """What `pipeline run` would read. Only for the working thread."""
        if fresh or not self._inputs or self._inputs[1] != self._run_stamp():
            self._inputs = None
            self._open_files.close()
            manifest = self.folder.sources.get("manifest")
            if manifest is None or not is_there(manifest):
                raise Refusal(
                    f"The run's manifest{f', {manifest},' if manifest else ''} is gone. "
                    f"Name it once to `pipeline run --out {self.root}`."
                )
            settings = RunSettings(manifest=manifest.url, out=self.root.url)
            self.keep(resolve(settings, self.root, self._open_files))
        assert self._inputs
        return self._inputs[0]

    def keep(self, inputs: RunInputs) -> None:
        self._inputs = inputs, self._run_stamp()

    def set_setting(self, name: str, value: Any) -> None:
        """Among those that the folder remembers, so that later runs have it too. None drops it."""
        folder = self.folder
        with folder.writing(publish=False) as writer:
            settings = folder.info.get("settings", {}) | {name: value}
            writer.write_info(
                settings={k: v for k, v in settings.items() if v is not None}, folder=self.root.url
            )

    def warm(self) -> None:
        """Reads the sources and loads the model now, so that the first retake need not."""

        def load() -> None:
            try:
                inputs = self.inputs()
                self.resident.load(
                    inputs, inputs.models.for_voice((voice := inputs.voices.get(None)).kind, voice.preset)
                )
            except (Refusal, EngineError) as error:
                log.warning("No new takes can be made: %s", error)

        self.submit("Loading the model", load)

    def close(self) -> None:
        if job := self.job:
            job.stopping = True
        self._thread.shutdown(cancel_futures=True)
        self.resident.close()
        self._open_files.close()

    def _run_stamp(self) -> object:
        return [
            (info.size, info.mtime_ns)
            for info in ((self.root / n).info() for n in ("rows.parquet", "run.json"))
        ]

    def _stamp_now(self) -> object:
        return self._run_stamp(), sorted(
            (info.base_name, info.size) for info in (self.root / "ledger").list()
        )
