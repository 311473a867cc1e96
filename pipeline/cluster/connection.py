"""Starts a private Ray that stays on loopback, or joins a cluster."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from pipeline.errors import Refusal

# A process that has used one token cannot change to another.
_TOKEN = secrets.token_hex(32)
_OBJECT_STORE_BYTES = 512 << 20
# Ray's node will not start without two agents, so it gets `cat` for each, which idles until the node ends.
_NO_AGENTS = [
    "--dashboard_agent_command=/bin/sh -c cat",
    "--runtime_env_agent_command=/bin/sh -c cat",
    "--dashboard_agent_listen_port=-1",
    "--runtime_env_agent_port=-1",
    "--metrics_export_port=-1",
    "--metrics-agent-port=-1",
]


def is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextlib.contextmanager
def connect(address: str | None, *, cpus: int, gpus: int) -> Iterator[None]:
    """Joins a cluster or starts a private one; a connection that the process already has is used as it is."""
    if is_connected():
        yield
        return
    with contextlib.ExitStack() as stack:
        if address is None:
            stack.enter_context(_environment(_private_environment()))
        import ray

        stack.callback(ray.shutdown)
        with _own_signal_handlers():
            if address is None:
                _start(cpus, gpus)
            else:
                _join(address)
        yield


def _private_environment() -> dict[str, str]:
    packages = str(Path(__file__).parents[2])
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Loopback only, on Linux too.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_worker_niceness": "0",  # At Ray's 15, any other busy program starves the stepping thread.
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It would answer SIGTERM with a C++ stack trace.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
        "PYTHONPATH": os.pathsep.join(filter(None, [packages, os.environ.get("PYTHONPATH")])),
    }


def _start(cpus: int, gpus: int) -> None:
    import ray
    from ray._private import ray_constants

    with no_helper_processes():
        if getattr(ray_constants, "ENABLE_RAY_CLUSTER", True):
            raise Refusal(
                "Ray was imported before the run, and would now listen on every interface. Set "
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before importing it, or call ray.init() yourself."
            )
        try:
            ray.init(
                address="local",
                include_dashboard=False,
                num_cpus=cpus,
                num_gpus=gpus,
                resources={"TPU": 0},  # Counting them would ask a cloud metadata address.
                object_store_memory=_OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                log_to_driver=False,
                job_config=_job_config(),
            )
        except Exception as error:  # Ray raises plain exceptions here.
            raise Refusal(f"Ray could not start: {error} RAY_TMPDIR sets its scratch folder.") from error


@contextlib.contextmanager
def no_helper_processes() -> Iterator[None]:
    """Leaves Ray its two servers and the workers.

    The API server asks cloud metadata addresses where it is, even with no dashboard. The monitors and agents
    serve only the dashboard, an autoscaler and runtime environments; they are most of the start's cost, and
    the node aborts if a busy machine takes 15 s to load them.
    """
    import ray
    from ray._private import node, services

    if not hasattr(services, "start_api_server") or not hasattr(services, "start_ray_process"):
        raise Refusal(f"Ray {ray.__version__} cannot be kept off the network. Install ray 2.61.")
    start_process = services.start_ray_process

    def start_without_agents(command: list[str], *arguments: Any, **options: Any) -> Any:
        if "agent_command=" in " ".join(command):
            command = command + _NO_AGENTS
        return start_process(command, *arguments, **options)

    with (
        mock.patch.object(services, "start_api_server", lambda *_, **__: (None, None)),
        mock.patch.object(services, "start_ray_process", start_without_agents),
        mock.patch.object(node.Node, "start_monitor", lambda _: None, create=True),
        mock.patch.object(node.Node, "start_log_monitor", lambda _: None, create=True),
    ):
        yield


def _join(address: str) -> None:
    import ray

    if address.startswith(("http://", "https://")):
        raise Refusal(f"{address} is a job server: use `pipeline submit`, or give the head's HOST:6379.")
    try:
        config: Any = None if "://" in address else _job_config()  # Ray Client adds no folder.
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False, job_config=config)
    except Exception as error:
        raise Refusal(f"Cannot join the Ray cluster at {address}: {error}") from error


def _job_config() -> Any:
    """Ray puts the current folder first on the workers' path, where a user's engine.py would hide ours."""
    from ray.job_config import JobConfig

    class DriversPathOnly(JobConfig):
        def _serialize(self) -> Any:
            own = set(map(os.path.realpath, sys.path))
            self._py_driver_sys_path: list[str] = [
                p for p in self._py_driver_sys_path if os.path.realpath(p) in own
            ]
            return super()._serialize()

    return DriversPathOnly()


def job_client(address: str) -> Any:
    headers = _job_headers()
    token_file = Path("~/.ray/auth_token").expanduser()
    has_token = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys() or token_file.exists()
    # Ray sends a token only in the first mode, and in that mode will not ask a server without one.
    mode = os.environ.get("RAY_AUTH_MODE") or ("token" if has_token else "disabled")
    # Ray prefers RAY_ADDRESS to its argument, and RAY_API_SERVER_ADDRESS to both.
    with _environment({"RAY_AUTH_MODE": mode, "RAY_API_SERVER_ADDRESS": address}):
        from ray.job_submission import JobSubmissionClient

        logging.getLogger("ray").setLevel(logging.WARNING)
        return JobSubmissionClient(address, headers=headers)


def _job_headers() -> dict[str, str] | None:
    """As `ray job` reads them, for a job server behind a proxy. They may be secret: no error shows them."""
    if not (text := os.environ.get("RAY_JOB_HEADERS")):
        return None
    with contextlib.suppress(ValueError):
        headers = json.loads(text)
        if isinstance(headers, dict) and all(
            isinstance(value, str) and (name + value).isprintable() for name, value in headers.items()
        ):
            return {name: value.strip() for name, value in headers.items()}
    raise Refusal('RAY_JOB_HEADERS must be a JSON object of texts, such as {"Authorization": "Bearer …"}.')


@contextlib.contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _own_signal_handlers() -> Iterator[None]:
    """`ray.init` takes SIGTERM over, and turns it into an exit with another code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGTERM, handler)
