"""SIGKILLs a cluster's workers, drivers and whole nodes at seeded moments, and audits each run folder.

    python -m scripts.soak --kills 1000 --drivers 100 --nodes 30 [-- FLAGS OF pipeline run]

The cluster is a head and two nodes, in a network of its own. The engine is the stand-in.
"""

import itertools
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

import click

from scripts.stand_in import loopback
from scripts.stand_in.forks import forking
from scripts.stand_in.kills import WORKERS, Ordeal, Tally
from scripts.stand_in.nodes import Nodes

_KILLS_A_FOLDER, _ROWS_A_KILL = 50, 55


@click.command(help=__doc__)
@click.option("--kills", default=100, show_default=True, type=click.IntRange(1), help="In all.")
@click.option("--drivers", type=click.IntRange(0), help="Of them, drivers. [default: 10%]")
@click.option("--nodes", type=click.IntRange(0), help="Of them, nodes. [default: 3%] The rest are workers.")
@click.option("--seed", default=0, show_default=True)
@click.option("--pack/--no-pack", default=None, help="[default: every other run folder is packed]")
@click.argument("flags", nargs=-1)
def main(
    kills: int, drivers: int | None, nodes: int | None, seed: int, pack: bool | None, flags: tuple[str, ...]
) -> None:
    victims = ["driver"] * (kills // 10 if drivers is None else drivers)
    victims += ["node"] * (kills * 3 // 100 if nodes is None else nodes)
    if len(victims) > kills:
        raise click.UsageError("--drivers and --nodes come to more than --kills.")
    if not loopback.is_inside():
        if not loopback.is_possible():
            raise click.UsageError("It needs Linux, and the right to make a network namespace.")
        sys.exit(loopback.run("scripts.soak", *sys.argv[1:]).returncode)
    loopback.enter()
    chance = random.Random(seed)
    tallies = {
        kind: Tally() for kind in (["packed", "files"] if pack is None else ["packed" if pack else "files"])
    }
    victims += ["worker"] * (kills - len(victims))
    chance.shuffle(victims)
    with forking(), Nodes() as cluster:
        for _ in range(WORKERS):
            cluster.add()
        turns = itertools.cycle(tallies.items())
        while victims:
            kind, tally = next(turns)
            now, later = victims[:_KILLS_A_FOLDER], victims[_KILLS_A_FOLDER:]
            # Removed only after a pass, so that a failure can be looked into.
            scratch = Path(tempfile.mkdtemp(prefix="quire-soak-"))
            click.echo(f"{kills - len(victims)} kills survived; now in {scratch}", err=True)
            rows = _ROWS_A_KILL * (len(now) + 2)
            ordeal = Ordeal(scratch, rows, chance, tally, cluster, flags, pack=kind == "packed")
            victims = ordeal.endure(now) + later
            shutil.rmtree(scratch)
            click.echo(f"So far, {kind}: {json.dumps(vars(tally))}", err=True)
    click.echo(json.dumps({kind: vars(tally) for kind, tally in tallies.items()}, indent=2))


if __name__ == "__main__":
    main()
