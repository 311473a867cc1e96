"""Runs a module in a new network that has only loopback.

A Ray with several nodes asks cloud metadata addresses where it is, and other servers may call home.
"""

from __future__ import annotations

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import psutil

_PROJECT = Path(__file__).parents[2]
_UNSHARE = ["unshare", "--net"] + ["--map-root-user"] * bool(os.geteuid())
_SET_FLAGS, _UP = 0x8914, 1


def is_possible() -> bool:
    return sys.platform == "linux" and not subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode


def is_inside() -> bool:
    """Whether this network is new and empty."""
    return not any(interface.isup for interface in psutil.net_if_stats().values())


def enter() -> None:
    """The module calls this first."""
    if not is_inside():
        sys.exit("This runs only in a network of its own: start it with `loopback.run`.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))


def run(module: str, *arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """The options are those of `subprocess.run`."""
    from huggingface_hub.constants import HF_HUB_CACHE

    # A short path, since Ray's sockets go in it.
    with tempfile.TemporaryDirectory(prefix="q", ignore_cleanup_errors=True) as home:
        # An empty bootstrap file keeps Ray from probing for its provider.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
            "HOME": home,
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(filter(None, [str(_PROJECT), os.environ.get("PYTHONPATH")])),
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "HF_HUB_OFFLINE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(32).hex(),
            "RAY_memory_monitor_refresh_ms": "0",
            "RAY_worker_niceness": "0",
            # A job server's dozen processes start slowly on a busy machine.
            "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "180",
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "180",
        }
        command = [*_UNSHARE, sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.run(command, env=environment, text=True, **options)
