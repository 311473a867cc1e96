"""Kills a run's processes at seeded moments, resumes it, and checks that nothing was lost or redone."""

from __future__ import annotations

import contextlib
import os
import random
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from pipeline.run.driving.recorder import FLUSH_SECONDS
from pipeline.store import RunFolder
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.engine import StandIn, read_journal, write_models
from scripts.stand_in.forks import fork_of
from scripts.stand_in.nodes import Nodes
from scripts.stand_in.process import Command

VICTIMS = ("driver", "worker", "node")
WORKERS, BATCH, STEP_SECONDS = 2, 8, 0.2
HELD = 4 * BATCH
"""The most rows that a worker ever holds."""
PACK_TAKES = 24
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
    """One run folder, from its first kill to its audit.

    On `nodes`, only a driver's death may end the command. Without them, the node is the whole machine.
    """

    def __init__(
        self,
        scratch: Path,
        rows: int,
        chance: random.Random,
        tally: Tally,
        nodes: Nodes | None = None,
        flags: Sequence[str] = (),
        pack: bool = False,
    ) -> None:
        self._chance, self._tally, self._nodes = chance, tally, nodes
        self._journal, self._out = scratch / "journal", scratch / "run"
        self._journal.mkdir(parents=True)
        self._ids = write_rows(scratch / "rows.parquet", rows)
        self._arguments = ["run", scratch / "rows.parquet", "--out", self._out, "--device", "cpu"]
        self._arguments += ["--model", write_models(scratch / "models"), "--workers", WORKERS, *flags]
        self._arguments += ["--address", nodes.address] if nodes else []
        self._arguments += ["--pack", "--pack-takes", PACK_TAKES] if pack else []
        self._held = HELD + PACK_TAKES * pack
        self._recorded_at: dict[str, float] = {}
        self._sizes: dict[str, int] = {}
        self._counts: Counter[int] = Counter()
        self._allowed = 0

    def endure(self, victims: Iterable[str]) -> list[str]:
        """Kills as many of the victims as the run lasts for, lets it finish, and returns the others."""
        waiting, engine = (
            list(victims),
            StandIn(batch=BATCH, step_seconds=STEP_SECONDS, journal=str(self._journal)),
        )
        while True:
            with Command(*self._arguments, engine=engine) as command:
                fatal = False
                while waiting and not fatal and command.process.poll() is None:
                    if self._strike(command, waiting[0]):
                        victim = waiting.pop(0)
                        fatal = victim == "driver" or (victim == "node" and not self._nodes)
                        self._tally.kills[victim] += 1
                        self._allowed += WORKERS * self._held + UNRECORDED if fatal else self._held
                code = command.wait()
                assert fatal or code == 0, command.output
            if not fatal:
                self._audit()
                return waiting
            self._note_recorded()

    def _strike(self, command: Command, victim: str) -> bool:
        """Whether it hit. One driver or node in five dies by the clock, so also while the run starts."""
        worker = None
        if victim != "worker" and self._chance.random() < 0.2:
            moment = time.monotonic() + self._chance.uniform(0, 4)
            command.wait_for(lambda: time.monotonic() > moment)
        elif not (worker := self._await_worker(command)):
            return False
        if command.process.poll() is not None:
            return False
        with contextlib.suppress(psutil.NoSuchProcess):
            if victim == "driver":
                fork_of(command.process).kill()
            elif victim == "worker" and worker:
                worker.kill()
            elif nodes := self._nodes:
                hosts = [node for node in nodes.alive if worker in nodes.processes(node)]
                nodes.kill(self._chance.choice(hosts or nodes.alive))
                nodes.add()
            else:
                command.kill_all()
            return True
        return False

    def _await_worker(self, command: Command) -> psutil.Process | None:
        """One in mid-speech. It goes by progress, so that a slow machine is hit at the same points.

        A new worker is spared its first rows: they may be suspects, and one that is alone at its third crash
        is rightly failed.
        """
        before, stride = self._begun(), self._chance.randint(1, HELD)
        speaking: list[int] = []

        def reached() -> bool:
            speaking[:] = (pid for pid, n in self._begun().items() if n >= max(before[pid], HELD) + stride)
            return bool(speaking)

        if not command.wait_for(reached):
            return None
        time.sleep(self._chance.uniform(0, 0.5))
        family = command.descendants()
        if nodes := self._nodes:
            family += [process for node in nodes.alive for process in nodes.processes(node)]
        return next((process for process in family if process.pid in speaking), None)

    def _begun(self) -> Counter[int]:
        """Rows, by their worker's process id."""
        for file in os.scandir(self._journal):
            if self._sizes.get(file.name) != (size := file.stat().st_size):
                self._sizes[file.name] = size
                self._counts[int(Path(file).stem)] = Path(file).read_bytes().count(b"\n")
        return self._counts.copy()

    def _note_recorded(self) -> None:
        if (self._out / "rows.parquet").exists():
            for row in RunFolder.open(self._out).read_results(["text", "status"]).to_pylist():
                if row["status"] == "ok":
                    self._recorded_at.setdefault(row["text"], time.time())

    def _audit(self) -> None:
        results, begun = audit(self._out, self._ids), read_journal(self._journal)
        history = RunFolder.open(self._out).ledger().history()
        entries = Counter(id for table in history for id in table["id"].to_pylist())
        assert entries == Counter(self._ids), f"Recorded twice: {entries - Counter(self._ids)}"
        again = [entry for entry in begun if entry["at"] > self._recorded_at.get(entry["text"], entry["at"])]
        assert not again, f"Rows that the ledger held were spoken again: {again}"
        assert {row["attempts"] for row in results} == {1}, "A kill used up a row's attempts."
        redone = len(begun) - len(self._ids)
        assert redone <= self._allowed, f"{redone} rows were redone; at most {self._allowed} were in flight."
        self._tally.rows += len(self._ids)
        self._tally.redone += redone
        self._tally.in_flight += self._allowed
