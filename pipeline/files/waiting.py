"""Tells an object store's passing faults from its refusals, and waits the first kind out."""

from __future__ import annotations

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

OUTAGE_TIMEOUT = 900.0
_LONGEST_PAUSE = 5.0

# Arrow raises a plain OSError for all of these, with the cause in its text.
_FROM_A_STORE = re.compile(r"AWS Error |google::cloud::Status\(")
_DENIED = re.compile(
    r"AWS Error (ACCESS_DENIED|INVALID_(ACCESS_KEY_ID|SIGNATURE|CLIENT_TOKEN_ID)|SIGNATURE_DOES_NOT_MATCH"
    r"|MISSING_AUTHENTICATION_TOKEN|REQUEST_TIME_TOO_SKEWED|UNKNOWN \(HTTP status 40[13]\))"
    r"|Status\((PERMISSION_DENIED|UNAUTHENTICATED)"
)
_WRONG_REQUEST = re.compile(
    r"AWS Error (NO_SUCH_(BUCKET|KEY)|RESOURCE_NOT_FOUND|INVALID_|UNKNOWN \(HTTP status (3|4(?!08|09|16|29)))"
    r"|Status\((NOT_FOUND|INVALID_ARGUMENT|FAILED_PRECONDITION)"
)

_one_try = ContextVar("one_try", default=False)


def is_denial(error: OSError) -> bool:
    return _DENIED.search(str(error)) is not None


def is_silence(error: OSError) -> bool:
    return "NETWORK_CONNECTION" in str(error)


def may_pass(error: OSError) -> bool:
    """A busy or absent store may come back. A refusal, a missing file or a disk's error stands."""
    text = str(error)
    return bool(_FROM_A_STORE.search(text)) and not (is_denial(error) or _WRONG_REQUEST.search(text))


class Patience:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._given_up = threading.Event()
        self.is_down = False

    def repeat(self, url: str, action: Callable[[], T], worth: Callable[[OSError], bool] = may_pass) -> T:
        """Until it works, or the time is up. Where one such action holds another, only the outer waits."""
        if _one_try.get():
            return action()
        started, pause = time.monotonic(), 0.25
        while True:
            try:
                with without_waiting():
                    value = action()
            except OSError as error:
                if not worth(error) or time.monotonic() - started >= self.timeout or self._given_up.is_set():
                    self.is_down = False
                    raise
                if not self.is_down:
                    state = "does not answer" if is_silence(error) else "is busy or failing"
                    log.warning("%s %s; waiting for it, for up to %g s.", url, state, self.timeout)
                self.is_down = True
                self._given_up.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self.is_down = False
                return value

    def give_up(self) -> None:
        self._given_up.set()


usual = Patience(OUTAGE_TIMEOUT)
"""What every `Location` of this process waits with."""


@contextlib.contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """For all threads."""
    before, usual.timeout = usual.timeout, seconds
    try:
        yield
    finally:
        usual.timeout = before


@contextlib.contextmanager
def without_waiting() -> Iterator[None]:
    """For this thread."""
    token = _one_try.set(True)
    try:
        yield
    finally:
        _one_try.reset(token)
