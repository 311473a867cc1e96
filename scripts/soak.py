"""SIGKILLs runs at seeded moments, and audits each folder: `python -m scripts.soak --kills 100`."""

import json
import random
import shutil
import tempfile
from pathlib import Path

import click

from scripts.stand_in.kills import VICTIMS, Ordeal, Tally

_KILLS_A_FOLDER, _ROWS = 10, 800
_WEIGHTS = {"driver": 3, "worker": 4, "raylet": 1, "node": 2}


@click.command(help=__doc__)
@click.option("--kills", default=100, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True)
def main(kills: int, seed: int) -> None:
    chance, tally = random.Random(seed), Tally()
    while (left := kills - tally.kills.total()) > 0:
        victims = chance.choices(VICTIMS, [_WEIGHTS[name] for name in VICTIMS], k=min(left, _KILLS_A_FOLDER))
        # Removed only after a pass, so that a failure can be looked into.
        scratch = Path(tempfile.mkdtemp(prefix="quire-soak-"))
        click.echo(f"{tally.kills.total()} kills survived; now in {scratch}", err=True)
        Ordeal(scratch, _ROWS, chance, tally).endure(victims)
        shutil.rmtree(scratch)
    click.echo(json.dumps(vars(tally), indent=2))


if __name__ == "__main__":
    main()
