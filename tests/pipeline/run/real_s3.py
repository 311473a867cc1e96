"""The body of a test in `test_s3`: a run on SeaweedFS, which is killed and started again in mid-run."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.fs as pafs

from pipeline.files import locate
from scripts.stand_in import loopback
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.engine import StandIn, read_journal, write_models
from scripts.stand_in.process import Command
from tests.pipeline.run.helpers import quire
from tests.scripted import eventually

ENDPOINT, KEY, ROWS = "http://127.0.0.1:8333", "test", 160


@contextlib.contextmanager
def server(weed):
    """It ends by SIGKILL."""
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": KEY}], "actions": ["Admin"]}
    Path("s3.json").write_text(json.dumps({"identities": [user]}))
    Path("data").mkdir(exist_ok=True)
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=data", "-master.telemetry=false"]
    flags += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-s3", "-s3.config=s3.json"]
    flags += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    with open("weed.log", "a") as log, subprocess.Popen([weed, "server", *flags], stderr=log) as process:
        try:
            yield
        finally:
            process.kill()


def make_bucket():
    with contextlib.suppress(OSError):
        pafs.S3FileSystem(
            endpoint_override=ENDPOINT, region="us-east-1", allow_bucket_creation=True
        ).create_dir("quire")
        return True


def main(weed, *flags):
    loopback.enter()
    settings = {
        "ENDPOINT_URL": ENDPOINT,
        "REGION": "us-east-1",
        "ACCESS_KEY_ID": KEY,
        "SECRET_ACCESS_KEY": KEY,
    }
    os.environ.update({f"AWS_{name}": value for name, value in settings.items()})
    (journal := Path("journal").absolute()).mkdir()
    ids, out = write_rows(Path("rows.parquet"), ROWS), "s3://quire/run"
    run = ["run", "rows.parquet", "--out", out, "--model", write_models(Path("models")), "--device", "cpu"]
    with contextlib.ExitStack() as stack:
        with server(weed):
            eventually(make_bucket)
            command = stack.enter_context(
                Command(*run, *flags, engine=StandIn(step_seconds=0.5, take_seconds=1, journal=str(journal)))
            )
            assert command.wait_for(lambda: locate(f"{out}/ledger").list()), command.output
            assert len(read_journal(journal)) < ROWS
        assert command.wait_for(lambda: "does not answer" in command.output), command.output
        with server(weed):
            assert command.wait() == 0, command.output
            assert {row["attempts"] for row in audit(out, ids)} == {1}
            assert len(read_journal(journal)) == ROWS
            assert "Wrote 2 of 2" in quire("export", out, "-o", "s3://quire/set", "--shard-size", ROWS // 2)

            os.environ["AWS_SECRET_ACCESS_KEY"] = "mistyped"
            with Command(*run, engine=StandIn()) as refused:
                assert refused.wait() == 2 and "ACCESS_DENIED" in refused.output, refused.output
                assert "waiting" not in refused.output


if __name__ == "__main__":
    main(*sys.argv[1:])
