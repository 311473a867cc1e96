"""Keeps an engine stepping on a thread of its own, so that many callers share its batch."""

from __future__ import annotations

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from engine.errors import EngineError, SpeechError
from engine.protocol import Engine
from engine.request import Request
from engine.speech import Chunk, Event, Failure
from engine.takes import REFUSED, STOPPED, fault, next_seed

log = logging.getLogger(__name__)

Listener = Callable[[Event], object]
_Call = tuple[Request, Listener, int]
"""With the attempts that are left."""


class Stepper:
    """Thread-safe. Listeners are called on the engine's thread, so they must only hand the event on."""

    def __init__(self, load: Callable[[], Engine]) -> None:
        # Reentrant, because the garbage collector may cancel a dropped stream on any thread.
        self._wake = threading.Condition(threading.RLock())
        self._waiting: OrderedDict[str, _Call] = OrderedDict()
        self._cancelled: list[str] = []
        self._running: dict[str, _Call] = {}
        self.stopped: str | None = None
        """Why it takes no more requests."""
        loaded: Future[Engine] = Future()
        # The engine is also loaded on that thread, since torch keeps its device, streams and modes by thread.
        self._thread = threading.Thread(target=self._run, args=(load, loaded), name="engine", daemon=True)
        self._thread.start()
        try:
            engine = loaded.result()
        except BaseException:
            self.stopped = "Loading was broken off."
            raise
        self.info, self.acceleration, self.capacity = engine.info, engine.acceleration, engine.capacity

    @property
    def running(self) -> int:
        """Requests that the engine holds."""
        return len(self._running)

    @property
    def waiting(self) -> int:
        """Requests that the engine has no room for yet."""
        return len(self._waiting)

    def submit(self, request: Request, listener: Listener, attempts: int = 1) -> None:
        """Unless it is cancelled, the listener gets one `Speech` or `Failure`: the last attempt's."""
        with self._wake:
            if self.stopped:
                raise EngineError(self.stopped)
            self._waiting[request.id] = request, listener, attempts
            self._wake.notify()

    def cancel(self, id: str) -> None:
        with self._wake:
            # A request that has ended is left alone: its id may come again, for another attempt.
            if self._waiting.pop(id, None) is None and id in self._running:
                self._cancelled.append(id)
                self._wake.notify()

    def close(self) -> None:
        with self._wake:
            self.stopped = self.stopped or "The model is closed."
            self._wake.notify()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self, load: Callable[[], Engine], loaded: Future[Engine]) -> None:
        try:
            engine = load()
        except BaseException as error:
            loaded.set_exception(error)
            return
        loaded.set_result(engine)
        try:
            while self._await_work():
                self._admit(engine)
                if self._running:
                    for event in engine.step():
                        self._deliver(event)
        except Exception as error:
            log.exception("The engine broke.")
            with self._wake:
                self.stopped = f"The engine broke: {type(error).__name__}: {error}"
        self._fail_all()
        engine.close()

    def _await_work(self) -> bool:
        with self._wake:
            self._wake.wait_for(lambda: self.stopped or self._waiting or self._running)
            return not self.stopped

    def _admit(self, engine: Engine) -> None:
        while self._cancelled:
            if self._running.pop(id := self._cancelled.pop(), None):
                engine.cancel(id)
        # No more than were waiting, so that steady arrivals cannot hold up the step.
        for _ in range(min(len(self._waiting), engine.capacity - engine.pending)):
            with self._wake:
                if not self._waiting:
                    return
                id, call = self._waiting.popitem(last=False)
                self._running[id] = call
            try:
                engine.add(call[0])
            except (ValueError, TypeError) as error:  # `RequestError`, or a text that the tokenizer rejects.
                self._deliver(Failure(id=id, kind=REFUSED, message=str(error)))

    def _deliver(self, event: Event) -> None:
        request, listener, attempts = self._running[event.id]
        if not isinstance(event, Chunk):
            with self._wake:
                del self._running[event.id]
                if attempts > 1 and isinstance(fault(event), SpeechError) and event.id not in self._cancelled:
                    retake = replace(request, seed=next_seed(request.seed))
                    self._waiting[event.id] = retake, listener, attempts - 1
                    return
        listener(event)

    def _fail_all(self) -> None:
        with self._wake:
            self._running |= self._waiting
            self._waiting.clear()
        for id in list(self._running):
            self._deliver(Failure(id=id, kind=STOPPED, message=str(self.stopped)))
