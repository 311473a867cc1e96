"""The body of a test in `test_cluster`. It plays the autoscaler, by the demand that Ray itself reports."""

from pathlib import Path

from scripts.stand_in import loopback
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.engine import StandIn, read_journal, write_models
from scripts.stand_in.nodes import Nodes
from scripts.stand_in.process import Command
from tests.scripted import eventually

GPU = {"GPU": 1}


def main():
    loopback.enter()
    (journal := Path("journal").absolute()).mkdir()
    # The longest row goes first. The shortest is the tail: it holds its worker until `gate` exists.
    ids = write_rows(Path("rows.parquet"), [*(f"This is row {n}." for n in range(399)), "!wait"])
    flags = ["--out", "run", "--model", write_models(Path("models")), "--max-workers", 2, "--max-batch", 8]
    with Nodes() as nodes:
        engine = StandIn(step_seconds=0.3, journal=str(journal))
        with Command("run", "rows.parquet", *flags, "--address", nodes.address, engine=engine) as command:

            def until(condition):
                assert command.wait_for(condition), command.output

            def speakers():
                return len({entry["pid"] for entry in read_journal(journal)})

            until(lambda: nodes.demand() == [GPU, GPU])
            only = nodes.add(gpu=True)
            until(lambda: speakers() == 1 and nodes.demand() == [GPU])

            nodes.kill(only)
            until(lambda: "(node_lost)" in command.output and nodes.demand() == [GPU, GPU])

            # One that dies while its worker is starting.
            brief = nodes.add(gpu=True)
            until(lambda: any("worker" in " ".join(p.cmdline()).lower() for p in nodes.processes(brief)[:-1]))
            nodes.kill(brief)

            for _ in range(2):
                nodes.add(gpu=True)
            until(lambda: speakers() == 3 and not nodes.demand())

            until(lambda: any(entry["text"] == "!wait" for entry in read_journal(journal)))
            until(lambda: len(nodes.idle()) == 1)
            nodes.kill(*nodes.idle())
            assert not nodes.demand()
            (journal / "gate").touch()
            assert command.wait() == 0, command.output
            assert "could not start" not in command.output, command.output
            assert "worker_crashed" not in command.output, command.output
        eventually(lambda: nodes.idle() == nodes.alive and not nodes.demand())
    assert {row["attempts"] for row in audit("run", ids)} == {1}


if __name__ == "__main__":
    main()
