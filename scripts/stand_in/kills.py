"""Kills a run's processes at seeded moments, resumes it, and checks that nothing was lost or redone."""

from __future__ import annotations

import contextlib
import random
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pipeline.run.driving.recorder import FLUSH_SECONDS
from pipeline.store import RunFolder
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.engine import StandIn, read_journal, write_models
from scripts.stand_in.process import Command

VICTIMS = ("driver", "worker", "raylet", "node")
WORKERS, BATCH, STEP_SECONDS = 2, 8, 0.2
HELD = 4 * BATCH
"""The most rows that a worker ever holds."""
UNRECORDED = round(WORKERS * BATCH / STEP_SECONDS * FLUSH_SECONDS)
"""Rows that end between two writes of the ledger."""


@dataclass
class Tally:
    kills: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    redone: int = 0
    in_flight: int = 0
    """The most that the kills could rightly have cost."""


class Ordeal:
    """One run folder, from its first kill to its audit."""

    def __init__(self, scratch: Path, rows: int, chance: random.Random, tally: Tally) -> None:
        self._chance, self._tally = chance, tally
        self._journal, self._out = scratch / "journal", scratch / "run"
        self._journal.mkdir(parents=True)
        self._ids = write_rows(scratch / "rows.parquet", rows)
        self._arguments = ["run", scratch / "rows.parquet", "--out", self._out, "--device", "cpu"]
        self._arguments += ["--model", write_models(scratch / "models"), "--workers", WORKERS]
        self._recorded_at: dict[str, float] = {}
        self._allowed = 0

    def endure(self, victims: Iterable[str]) -> None:
        """Kills as many of the victims as the run lasts for, and lets it finish."""
        waiting = list(victims)
        stride = 2 * len(self._ids) // len(waiting)
        while True:
            engine = StandIn(batch=BATCH, step_seconds=STEP_SECONDS, journal=str(self._journal))
            with Command(*self._arguments, engine=engine) as command:
                fatal = False
                while waiting and not fatal and self._await_moment(command, waiting[0], stride):
                    if self._kill(command, waiting[0]):
                        fatal = waiting.pop(0) != "worker"
                code = command.wait()
                assert fatal or code == 0, command.output
            if not fatal:
                return self._audit()
            self._note_recorded()

    def _await_moment(self, command: Command, victim: str, stride: int) -> bool:
        """By progress and not by the clock, so that a slow machine is hit at the same points."""
        begun = read_journal(self._journal)
        if victim in ("driver", "node") and self._chance.random() < 0.2:
            moment = time.monotonic() + self._chance.uniform(0, 5)
            return command.wait_for(lambda: time.monotonic() > moment)
        target = len(begun) + self._chance.randint(1, stride)

        def reached() -> bool:
            now = read_journal(self._journal)
            all_begun = len({entry["text"] for entry in now}) == len(self._ids)
            return len(now) >= target or (all_begun and len(now) > len(begun))

        alive = command.wait_for(reached)
        time.sleep(self._chance.uniform(0, 0.5))
        return alive and command.process.poll() is None

    def _kill(self, command: Command, victim: str) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess, StopIteration):
            family = {process.pid: process for process in command.descendants()}
            if victim == "node":
                command.kill_all()
            elif victim == "driver":
                command.process.kill()
            elif victim == "raylet":
                next(process for process in family.values() if process.name() == "raylet").kill()
            else:
                latest = reversed(read_journal(self._journal))
                next(family[entry["pid"]] for entry in latest if entry["pid"] in family).kill()
            self._tally.kills[victim] += 1
            self._allowed += HELD if victim == "worker" else WORKERS * HELD + UNRECORDED
            return True
        return False

    def _note_recorded(self) -> None:
        if (self._out / "rows.parquet").exists():
            for row in RunFolder.open(self._out).read_results(["text", "status"]).to_pylist():
                if row["status"] == "ok":
                    self._recorded_at.setdefault(row["text"], time.time())

    def _audit(self) -> None:
        results, begun = audit(self._out, self._ids), read_journal(self._journal)
        again = [entry for entry in begun if entry["at"] > self._recorded_at.get(entry["text"], entry["at"])]
        assert not again, f"Rows that the ledger held were spoken again: {again}"
        assert {row["attempts"] for row in results} == {1}, "A kill used up a row's attempts."
        redone = len(begun) - len(self._ids)
        assert redone <= self._allowed, f"{redone} rows were redone; at most {self._allowed} were in flight."
        self._tally.rows += len(self._ids)
        self._tally.redone += redone
        self._tally.in_flight += self._allowed
