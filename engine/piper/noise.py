"""Gives a Piper voice a seed.

A voice's ONNX graph draws its own noise, and ONNX Runtime seeds that only once, as a session is made. So the
graph is changed in memory to read its noise from an input.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node

from engine.runtime.sessions import cpu_session

# A prime, and enough for 15 s of speech; a longer sentence reads the values again, out of step.
_POOL = 262_139


class SeededSession:
    """Stands in for the `InferenceSession` of a `PiperVoice`."""

    def __init__(self, path: Path, threads: int | None) -> None:
        model = onnx.load_model_from_string(path.read_bytes())
        self._inputs = _feed_noise(model.graph)
        self._session = cpu_session(model.SerializeToString(), threads)
        self.noise = np.random.default_rng()

    def run(self, outputs: None, inputs: dict[str, Any]) -> list[Any]:
        pools = {name: self.noise.standard_normal(_POOL, dtype=np.float32) for name in self._inputs}
        return self._session.run(outputs, inputs | pools)

    def close(self) -> None:
        self._session = None


def _feed_noise(graph: onnx.GraphProto) -> list[str]:
    """Replaces each random node by a read of a new input, and returns those inputs' names."""
    inputs: list[str] = []
    nodes = []
    for node in graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        pool, like = f"noise{len(inputs)}", node.input[0]
        inputs.append(pool)
        graph.input.append(onnx.helper.make_tensor_value_info(pool, onnx.TensorProto.FLOAT, [_POOL]))
        for name, value in (("zero", 0), ("one", 1), ("length", _POOL)):
            graph.initializer.append(
                onnx.numpy_helper.from_array(np.array(value, np.int64), f"{pool}.{name}")
            )
        nodes += [
            make_node("Size", [like], [f"{pool}.size"]),
            make_node("Range", [f"{pool}.zero", f"{pool}.size", f"{pool}.one"], [f"{pool}.range"]),
            make_node("Mod", [f"{pool}.range", f"{pool}.length"], [f"{pool}.places"]),
            make_node("Gather", [pool, f"{pool}.places"], [f"{pool}.values"]),
            make_node("Shape", [like], [f"{pool}.shape"]),
            make_node("Reshape", [f"{pool}.values", f"{pool}.shape"], list(node.output)),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return inputs
