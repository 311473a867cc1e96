"""The body of a test in `test_cluster`. It refuses to run anywhere but in a new, empty network."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import psutil

from pipeline.cluster import connection
from pipeline.store import RunFolder
from scripts.stand_in import loopback
from scripts.stand_in.audit import audit, write_rows
from scripts.stand_in.nodes import QUICK, kill_node
from scripts.stand_in.process import Command
from tests.pipeline.run.helpers import quire

ROWS = 80


def pipeline(*arguments, code=0, module="pipeline", **environment):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def workers(out):
    if not (out / "rows.parquet").exists():
        return set()
    return set(RunFolder.open(out).read_results(["worker"])["worker"].drop_null().to_pylist())


def add_node(cluster):
    """Without the dashboard's agent, which a busy machine cannot load before the node gives up on it."""
    flags = [flag for flag in connection._NO_AGENTS if "runtime_env" not in flag]
    with mock.patch.object(connection, "_NO_AGENTS", flags), connection.no_helper_processes():
        return cluster.add_node(num_cpus=1, resources={"TPU": 0}, object_store_memory=100 << 20)


def submit_with_a_node_that_joins_and_one_that_dies(cluster, server, voice):
    out, job = Path("run").absolute(), Path("my job.toml")
    job.write_text(f'manifest = "rows.parquet"\nout = "run"\nmodel = "{voice}"\ncheck = "none"\n')
    ids = write_rows(Path("rows.parquet"), [f"Row {number}." for number in range(ROWS)])
    assert "RAY_AUTH_TOKEN" in pipeline("submit", job, *server, code=2, RAY_AUTH_TOKEN="0" * 64)

    first = add_node(cluster)
    with Command("submit", job, *server) as command:
        assert command.wait_for(lambda: workers(out)), command.output
        # Held still, so that it has rows when it dies, and leaves some for the second node.
        psutil.Process(int(workers(out).pop().rpartition(":")[2])).suspend()
        add_node(cluster)
        assert command.wait_for(lambda: len(workers(out)) == 2), command.output
        kill_node(cluster, first)
        assert command.wait() == 0, command.output
        assert "Lost the worker" in command.output and f"{ROWS} ok" in command.output, command.output
    assert {row["attempts"] for row in audit(out, ids)} == {1}
    return job, out


def stop_a_job(job, server):
    write_rows(Path("rows.parquet"), 5000)
    id = quire("submit", job, *server, "--no-wait").split()[0]
    with Command("job", "logs", "--follow", id, *server) as logs:
        assert logs.wait_for(lambda: "Loading" in logs.output), logs.output
        assert quire("job", "status", id, *server).strip() == "running"
        quire("job", "stop", id, *server)
        assert logs.wait() == 130, logs.output
    assert quire("job", "status", id, *server).strip() == "stopped"


def main(voice):
    loopback.enter()
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "resources": {"TPU": 0}, "object_store_memory": 100 << 20, "_system_config": QUICK}
    cluster = Cluster(True, head_node_args=head | {"include_dashboard": True, "dashboard_host": "127.0.0.1"})
    try:
        server = ("--address", f"http://{cluster.webui_url}")
        job, out = submit_with_a_node_that_joins_and_one_that_dies(cluster, server, voice)

        quire("export", out, "-o", "here", "--shard-size", ROWS // 2)
        pipeline("export", out, "-o", "there", "--shard-size", ROWS // 2, "--address", cluster.address)
        here, there = (
            [file.read_bytes() for file in sorted(Path(n).glob("data/*"))] for n in ("here", "there")
        )
        assert len(here) == 2 and here == there

        stop_a_job(job, server)

        ids = write_rows(Path("rows.parquet"), ["Through plain Ray."])
        plain = (
            "job",
            "submit",
            *server,
            "--",
            "python",
            "-m",
            "pipeline",
            "run",
            Path("rows.parquet").absolute(),
        )
        pipeline(*plain, "--model", voice, "--out", out.with_name("plain"), module="ray.scripts.scripts")
        audit(out.with_name("plain"), ids)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
