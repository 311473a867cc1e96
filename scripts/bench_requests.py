"""Counts the requests of a whole run in a bucket, on moto: `python -m scripts.bench_requests`. Prints JSON.

The takes are tiny, but come at one GPU's pace, and a pack ends after as many as fill it at --take-seconds.
"""

import json
import os
import tempfile
from collections import Counter
from pathlib import Path

import click

from pipeline.run import RunSettings, run
from pipeline.run.worker.packer import PACK_BYTES
from scripts.bench_scale import write_manifest_folder
from scripts.stand_in.engine import StandIn, write_models
from scripts.stand_in.s3_server import S3Server

_BATCH, _WAV_BYTES_A_SECOND = 128, 48_000


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", default=100_000)
@click.option("--pack/--no-pack", default=True)
@click.option("--take-seconds", default=12.0)
@click.option("--speed", default=2600.0, help="Seconds of audio a second.")
def main(rows: int, pack: bool, take_seconds: float, speed: float) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="quire-requests-") as name,
        S3Server(os.environ.__setitem__) as s3,
    ):
        settings = RunSettings(
            manifest=str(write_manifest_folder(Path(name, "rows"), rows)),
            out=f"{s3.url}/run",
            model=str(write_models(Path(name, "models"))),
            device="cpu",
            check="none",
            pack=pack,
            pack_takes=min(10_000, round(PACK_BYTES / (take_seconds * _WAV_BYTES_A_SECOND))),
        )
        s3.requests.clear()
        summary = run(settings, load_engine=StandIn(batch=_BATCH, step_seconds=_BATCH * take_seconds / speed))
        places = Counter([*path.split("/")[3:], "listings"][0].partition(".")[0] for _, path in s3.requests)
    figures: dict[str, object] = {
        "takes": summary.made,
        "takes_per_s": round(summary.made / summary.speaking_s),
    }
    figures |= {"requests": places.total(), "per_100_takes": 100 * places.total() / summary.made}
    click.echo(json.dumps(figures | {"by_place": dict(places.most_common())}, indent=2))


if __name__ == "__main__":
    main()
