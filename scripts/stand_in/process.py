"""A `pipeline` command as a real process, with every process that it starts kept in view."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from scripts.stand_in.engine import StandIn

_PROJECT = Path(__file__).parents[2]
PATIENCE = 300.0
"""Seconds. It only ends a wait that would never end."""


class Command:
    def __init__(self, *arguments: object, engine: StandIn | None = None, module: str = "pipeline") -> None:
        program = ["scripts.stand_in", json.dumps(dataclasses.asdict(engine))] if engine else [module]
        path = os.pathsep.join(filter(None, [str(_PROJECT), os.environ.get("PYTHONPATH")]))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (open until the end of the `with`)
        self.process = psutil.Popen(
            [sys.executable, "-m", *program, *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": path, "RAY_memory_monitor_refresh_ms": "0"},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        self._seen: set[psutil.Process] = set()

    def __enter__(self) -> Command:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        self.process.wait()
        self._log.close()

    @property
    def output(self) -> str:
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def descendants(self) -> list[psutil.Process]:
        """Those that live, orphans included."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self._seen.update(self.process.children(recursive=True))
        self._seen = set(filter(_lives, self._seen))
        return list(self._seen)

    def wait_for(self, condition: Callable[[], object]) -> bool:
        """False if the command ended first."""
        deadline = time.monotonic() + PATIENCE
        while self.process.poll() is None:
            met = condition()
            # A driver on a cluster starts no process, and looking for them costs more than it does.
            if "--address" not in self.process.args:
                self.descendants()
            if met:
                return True
            if time.monotonic() > deadline:
                raise TimeoutError(f"The command is stuck. It said:\n{self.output}")
            time.sleep(0.2)
        return False

    def wait(self) -> int:
        """The exit code. Raises if a process outlives the command."""
        self.wait_for(lambda: False)
        deadline = time.monotonic() + 30
        while left := self.descendants():
            if time.monotonic() > deadline:
                raise RuntimeError(f"These outlived the command: {left}")
            time.sleep(0.1)
        return int(self.process.returncode)

    def kill_all(self) -> None:
        for process in [*self.descendants(), self.process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _lives(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
