"""For work that must know when it is waiting for an object store, or be able to stop waiting."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pipeline.files.location import Location, explain
from pipeline.files.waiting import Patience

T = TypeVar("T")


class StorageError(Exception):
    pass


class Storage(Patience):
    def __init__(self, outage_timeout: float) -> None:
        super().__init__(outage_timeout)

    def persist(self, place: Location, action: Callable[[Location], T]) -> T:
        """Repeats the action until it works, or raises `StorageError`. A disk's errors are not waited for."""
        try:
            return action(place) if place.is_local else self.repeat(place.url, lambda: action(place))
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not place.is_local:
                raise
            raise StorageError(explain(place, error)) from error
