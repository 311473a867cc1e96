"""A real job server with nodes that come and go.

Such a Ray asks cloud metadata addresses where it is, so it runs in a network that has only loopback.
"""

import os
import subprocess
import sys

import pytest

from scripts.oracles import PROJECT


def test_a_job_on_nodes_that_join_and_die(piper, tmp_path):
    if (
        sys.platform != "linux"
        or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode
    ):
        pytest.skip("needs the right to make a network namespace")
    from huggingface_hub.constants import HF_HUB_CACHE

    # An empty bootstrap file keeps Ray from probing for its provider.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTHONPATH": str(PROJECT),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "HF_HUB_OFFLINE": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.urandom(32).hex(),
    }
    command = ["unshare", "--net", sys.executable, "-m", "tests.pipeline.run.two_nodes", piper]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-8000:]
