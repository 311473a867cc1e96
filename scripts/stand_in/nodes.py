"""A Ray cluster whose nodes are added and killed at will. It is for use inside `loopback.run`."""

from __future__ import annotations

import contextlib
from typing import Any

import psutil

from pipeline.cluster.connection import no_helper_processes
from scripts.stand_in.forks import fork_of

_NODE = {"resources": {"TPU": 0}, "object_store_memory": 80 << 20, "include_dashboard": False}
QUICK = {
    # Ray notices a dead node in about 5 s, not 15. A busy node still has 10 s for each answer.
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    # A process that nobody uses costs as much to start as a worker.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
}


def kill_node(cluster: Any, node: Any) -> None:
    """Outright, with all its processes, and without a word to the head."""
    for process in _processes(node):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    cluster.remove_node(node, allow_graceful=False)


def _processes(node: Any) -> list[psutil.Process]:
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [*map(fork_of, raylet.children(recursive=True)), raylet]


class Nodes:
    """The head has no room for a worker. Every other node has room for one."""

    def __init__(self) -> None:
        from ray.cluster_utils import Cluster

        assert [name for name, each in psutil.net_if_stats().items() if each.isup] == ["lo"]
        with no_helper_processes():
            head = _NODE | {"num_cpus": 0, "_system_config": QUICK}
            self._cluster: Any = Cluster(True, head_node_args=head)
        self.address: str = self._cluster.address
        self.alive: list[Any] = []

    def __enter__(self) -> Nodes:
        return self

    def __exit__(self, *_: object) -> None:
        for node in list(self.alive):
            self.kill(node)
        self._cluster.shutdown()

    def add(self, *, gpu: bool = False) -> Any:
        with no_helper_processes():
            self.alive.append(self._cluster.add_node(num_cpus=int(not gpu), num_gpus=int(gpu), **_NODE))
        return self.alive[-1]

    def kill(self, node: Any) -> None:
        kill_node(self._cluster, node)
        self.alive.remove(node)

    def processes(self, node: Any) -> list[psutil.Process]:
        return _processes(node)

    def demand(self) -> list[dict[str, float]]:
        """What each request that has found no node asks for, as Ray's autoscaler is told."""
        requests = self._state().pending_resource_requests
        return [dict(each.request.resources_bundle) for each in requests for _ in range(each.count)]

    def idle(self) -> list[Any]:
        """The nodes that an autoscaler may remove."""
        ids = {each.node_id.hex() for each in self._state().node_states if each.idle_duration_ms > 0}
        return [node for node in self.alive if node.node_id in ids]

    def _state(self) -> Any:
        from ray.autoscaler.v2.sdk import get_cluster_resource_state

        return get_cluster_resource_state(self._cluster.head_node.get_gcs_client())
