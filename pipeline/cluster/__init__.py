"""Ray, which no other package imports: processes, and calls to them."""

from __future__ import annotations

import socket
from collections.abc import Callable, Collection, Sequence
from typing import Any

from pipeline.cluster.connection import connect as connect
from pipeline.cluster.connection import is_connected as is_connected
from pipeline.cluster.connection import job_client as job_client

Call = Any
"""A call that is under way."""

_KNOCK_SECONDS = 0.25


class WorkerDied(Exception):
    pass


class Actor:
    """A process that has a core, or a GPU with `share` - 1 others. Only the driver ever restarts it."""

    def __init__(self, kind: type, *, gpu: bool, share: int = 1) -> None:
        import ray

        resources = {"num_gpus": 1 / share, "num_cpus": 0} if gpu else {"num_cpus": 1}
        self._handle: Any = (
            ray.remote(kind).options(max_restarts=0, scheduling_strategy="SPREAD", **resources).remote()
        )

    def call(self, method: str, *arguments: object) -> Call:
        return getattr(self._handle, method).remote(*arguments)

    def kill(self) -> None:
        import ray

        ray.kill(self._handle)


def task(work: Callable[..., Any], *arguments: object) -> Call:
    """Runs on any free core. Ray repeats it if its node dies."""
    import ray

    return ray.remote(work).remote(*arguments)


def finished(calls: Sequence[Call], timeout: float) -> list[Call]:
    """Waits for one, and returns all that have ended."""
    import ray

    if not ray.wait(list(calls), timeout=timeout)[0]:
        return []
    return ray.wait(list(calls), num_returns=len(calls), timeout=0)[0]


def result(call: Call) -> Any:
    import ray

    try:
        return ray.get(call)
    except ray.exceptions.RayError as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        raise WorkerDied(lines[-1].split(" Some common causes")[0][:600] if lines else repr(error)) from error


def slots(*, gpu: bool) -> int:
    """How many workers the cluster has room for at this moment."""
    import ray

    return sum(
        int(node["Resources"].get("GPU" if gpu else "CPU", 0)) for node in ray.nodes() if node["Alive"]
    )


def this_node() -> str:
    import ray

    return ray.get_runtime_context().get_node_id()


def nodes() -> dict[str, bool]:
    """Whether each is alive, by its id. Ray takes 15 s or more to notice one that was killed outright."""
    import ray

    return {node["NodeID"]: node["Alive"] for node in ray.nodes()}


def node_is_alive(node_id: str) -> bool:
    return nodes().get(node_id, False)


def nodes_answer(node_ids: Collection[str]) -> bool:
    """Whether all of these nodes accept a connection at this moment."""
    import ray

    try:
        for node in ray.nodes():
            if node["NodeID"] in node_ids:
                address = (node["NodeManagerAddress"], node["NodeManagerPort"])
                socket.create_connection(address, _KNOCK_SECONDS).close()
    except OSError:
        return False
    return True
