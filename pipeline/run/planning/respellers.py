"""Spreads the making of spoken forms over the machine's cores, once it has proved slow on one.

The helpers are plain programs on pipes: they end with a killed run, and do not import the caller's script.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pipeline.errors import Refusal

if TYPE_CHECKING:
    from pipeline.books.respelling import Respeller

SECONDS_ALONE = 2.0
_MOST_HELPERS = 63


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Respellers:
    def __init__(self, respeller: Respeller) -> None:
        self._respeller, self._seconds = respeller, 0.0
        self._helpers: list[Any] = []

    def spoken(self, batch: pa.RecordBatch) -> pa.Array:
        if self._seconds >= SECONDS_ALONE and not self._helpers:
            self._start(min(count_cores() - 1, _MOST_HELPERS))
        began = time.monotonic()
        own, *others = map(batch.take, np.array_split(np.arange(len(batch)), len(self._helpers) + 1))
        try:
            for helper, part in zip(self._helpers, others, strict=True):
                _send(part, helper.stdin)
            forms = [self._respeller.spoken(own), *(pickle.load(helper.stdout) for helper in self._helpers)]
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            raise Refusal("A process that made spoken forms has died. Run the command again.") from error
        self._seconds += time.monotonic() - began
        return pa.concat_arrays(forms)

    def close(self) -> None:
        while self._helpers:
            with contextlib.suppress(BrokenPipeError), self._helpers.pop() as helper:
                helper.kill()

    def _start(self, count: int) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
        for _ in range(count):
            # In a group of its own, so that Ctrl-C goes to the run alone.
            pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
            self._helpers.append(subprocess.Popen(command, env=environment, process_group=0, **pipes))
        for helper in self._helpers:
            with contextlib.suppress(BrokenPipeError):  # The next sending reports it.
                _send(self._respeller, helper.stdin)


def _send(value: object, pipe: Any) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with contextlib.suppress(EOFError, BrokenPipeError):
        respeller = pickle.load(sys.stdin.buffer)
        while True:
            _send(respeller.spoken(pickle.load(sys.stdin.buffer)), answers)
