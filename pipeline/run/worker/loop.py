"""The process that owns one device. Its main thread only steps the engine; all else is on other threads."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import socket
import sys
import time
import traceback
from collections import deque
from concurrent.futures import Future
from typing import Any

from engine import Engine, EngineError, RequestError, Stats, Voice
from engine.catalog import ModelInfo
from engine.speech import Chunk
from pipeline import cluster
from pipeline.checks import Checker
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outages import Storage, StorageError
from pipeline.run.messages import Assignment, EngineLoader, Fault, Ready, Reply, Task
from pipeline.run.summary import peak_host_memory
from pipeline.run.worker.auditions import Auditions
from pipeline.run.worker.finisher import Finisher
from pipeline.run.worker.pieces import Piece, pieces_of
from pipeline.run.worker.voice_cache import VoiceCache

EXCHANGE_SECONDS = 0.5
# The stepping thread gives up the GIL at every kernel launch, and by default waits 5 ms to get it back.
_SWITCH_INTERVAL = 0.0002
_CLIPS_AHEAD = 128
# Thousands of rows arrive at once, and the card must not wait until all are in the engine.
_FEED_SECONDS = 0.03


class Worker:
    def __init__(self, *, owns_process: bool = True) -> None:
        self._owns_process = owns_process
        sys.setswitchinterval(_SWITCH_INTERVAL)
        self._waiting: deque[Piece] = deque()
        self._loading: deque[tuple[Piece, Future[Voice]]] = deque()
        self._speaking: dict[str, Piece] = {}
        self._held = 0
        self._fault: Fault | None = None
        self._stats = Stats()
        self._prepared: tuple[ModelInfo, dict[str, Any], Engine] | None = None

    def hello(self) -> tuple[str, str]:
        """Its name, and its node."""
        return worker_name(), cluster.this_node()

    def prepare(
        self, load: EngineLoader, model: ModelInfo, options: dict[str, Any] | None, rows: int
    ) -> None:
        """Does early what `start` is likely to need. Whatever fails here fails there too, and is reported."""
        with contextlib.suppress(Exception):
            importlib.import_module("torch")
            if options is not None:
                options = options | {"reserved_memory": 0}
                engine = load(model, **options)
                self._prepared = model, options, engine
                engine.warm(rows)

    def start(self, assignment: Assignment) -> Ready | Fault:
        try:
            _prove_access(assignment)
            options = dict(assignment.engine_options)
            checker = Checker(
                assignment.checks,
                device=options["device"],
                languages=assignment.languages,
                guesses=assignment.guesses,
                gpu_memory=options.get("gpu_memory"),
            )
            options["reserved_memory"] = checker.reserved_memory + assignment.spare_memory
            self._engine = self._load(assignment, options)
            self._engine.warm(assignment.rows)
            self._stats = self._engine.stats()
        except (EngineError, Refusal) as error:
            return Fault("refused", str(error))
        except Exception as error:
            return _fault(error)
        if self._owns_process:
            # A full collection would otherwise walk all of torch's objects, while the card idles.
            gc.freeze()
        self._assignment = assignment
        self._voices = VoiceCache(assignment.outage_timeout)
        accel = self._engine.acceleration
        self._auditions = Auditions(checker.similarity, assignment.guesses)
        self._finisher = Finisher(
            assignment, checker, worker_name(), accel.mode, accel.precision, self._auditions
        )
        return Ready(acceleration=accel, capacity=self._engine.capacity, stats=self._stats)

    def exchange(self, tasks: list[Task], seal: bool = False) -> Reply:
        """Takes new rows, works for a moment, and returns those that have ended. `seal` ends its pack."""
        if self._fault is None:
            try:
                self._held += len(tasks)
                for task in tasks:
                    self._waiting += pieces_of(task, self._assignment.run_seed)
                self._finisher.seal(at_once=seal)
                self._work(time.monotonic() + EXCHANGE_SECONDS, seal)
                self._stats = self._engine.stats()
            except Exception as error:
                # Its frames hold pinned memory, and freeing that after a CUDA fault aborts the process.
                self._error = error
                self._fault = _fault(error)
                self._finisher.drain()
        reports = self._finisher.collect()
        sealed, packed = self._finisher.collect_packed()
        self._held -= len(reports) + len(packed)
        return Reply(
            reports=reports + sealed,
            packed=packed,
            packs_are_stuck=bool(self._assignment.packing) and self._finisher.saver.storage.is_down,
            stats=self._stats,
            capacity=self._engine.capacity,
            host_memory=peak_host_memory(),
            awaits_storage=self._finisher.awaits_storage or self._voices.storage.is_down,
            fault=self._fault,
        )

    def _load(self, assignment: Assignment, options: dict[str, Any]) -> Engine:
        if self._prepared:
            if self._prepared[:2] == (assignment.model, options):
                return self._prepared[2]
            self._prepared[2].close()
        return assignment.load_engine(assignment.model, **options)

    def _work(self, deadline: float, seal: bool) -> None:
        engine, finisher = self._engine, self._finisher
        while time.monotonic() < deadline and (self._held > finisher.finished or (seal and finisher.busy)):
            finisher.raise_fault()
            self._feed()
            if engine.pending:
                for event in engine.step():
                    if isinstance(event, Chunk):
                        continue
                    if piece := self._speaking.pop(event.id, None):
                        finisher.submit(piece, event)
                    else:
                        self._auditions.hear(event)
            elif finisher.finished and not self._waiting and not self._loading and not finisher.busy:
                return
            else:
                time.sleep(0.002)

    def _feed(self) -> None:
        self._auditions.feed(self._engine)
        while self._finisher.again:
            self._waiting.appendleft(self._finisher.again.popleft())
        # One row can be thousands of pieces, which must not outrun a slow checker.
        room = min(
            self._engine.capacity - self._engine.pending, self._engine.capacity * 4 - self._finisher.busy
        )
        deadline = time.monotonic() + _FEED_SECONDS
        while room > 0 and time.monotonic() < deadline:
            while self._waiting and len(self._loading) < _CLIPS_AHEAD:
                piece = self._waiting.popleft()
                self._loading.append((piece, self._voices.get(piece.task.style)))
            if not self._loading or not self._loading[0][1].done():
                return
            piece, voice = self._loading.popleft()
            try:
                request = piece.request(voice.result())
                self._auditions.go_before(request, piece.task.style, self._engine)
                self._engine.add(request)
            except RequestError as error:
                self._finisher.refuse(piece, error)
            else:
                self._speaking[request.id] = piece
                room -= 1


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _prove_access(assignment: Assignment) -> None:
    storage = Storage(assignment.outage_timeout)
    for file in assignment.must_see:
        if not storage.persist(file, Location.exists):
            raise Refusal(
                f"This node cannot see {file.url}. The run folder and the clips must be on storage that "
                "every node sees: a shared disk, or s3://."
            )
    probe = assignment.root / f".{os.urandom(8).hex()}.tmp"
    storage.persist(probe, lambda file: file.write_bytes(b"probe"))
    storage.persist(probe, Location.delete)


def _fault(error: Exception) -> Fault:
    if isinstance(error, StorageError):
        return Fault("storage", str(error))
    traceback.print_exception(error)  # Into Ray's log of this worker.
    place = traceback.extract_tb(error.__traceback__)[-1]
    summary = (str(error).strip().splitlines() or [""])[0][:500]
    message = f"{type(error).__name__}: {summary} ({os.path.basename(place.filename)}, line {place.lineno})"
    exhausted = (
        "MemoryError" in type(error).__name__ or "out of memory" in summary or "ALLOC_FAILED" in summary
    )
    return Fault("out_of_memory" if exhausted else "worker_crashed", message)
