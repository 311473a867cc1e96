"""Rides out an object store's outage. A disk's errors are not waited for."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from pipeline.files.location import Location, explain

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_PAUSE = 5.0


class StorageError(Exception):
    pass


class Storage:
    def __init__(self, outage_timeout: float) -> None:
        self._timeout = outage_timeout
        self._given_up = threading.Event()
        self.is_down = False

    def persist(self, place: Location, action: Callable[[Location], T]) -> T:
        """Repeats the action until it works, or raises `StorageError`."""
        started, pause = time.monotonic(), 0.25
        while True:
            try:
                value = action(place)
            except OSError as error:
                if isinstance(error, FileNotFoundError) and not place.is_local:
                    raise
                if place.is_local or time.monotonic() - started >= self._timeout or self._given_up.is_set():
                    raise StorageError(explain(place, error)) from error
                if not self.is_down:
                    log.warning("%s does not answer; waiting for it.", place.url)
                self.is_down = True
                self._given_up.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self.is_down = False
                return value

    def give_up(self) -> None:
        self._given_up.set()
