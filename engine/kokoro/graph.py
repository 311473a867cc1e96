"""Opens Kokoro's graph, changed in memory so that ONNX Runtime takes faster paths. The weights stay."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

from engine.runtime.sessions import cpu_session

_HEIGHT = "quire.height"


def open_session(file: Path, threads: int | None) -> Any:
    model = onnx.load_model_from_string(file.read_bytes())
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = [new for node in graph.node for new in _faster(node, constants)]
    if any(_HEIGHT in node.input for node in nodes):
        graph.initializer.append(numpy_helper.from_array(np.array([2], np.int64), _HEIGHT))
    graph.ClearField("node")
    graph.node.extend(nodes)
    return cpu_session(model.SerializeToString(), threads)


def _faster(node: NodeProto, constants: dict[str, TensorProto]) -> Iterator[NodeProto]:
    second = constants.get(node.input[1]) if len(node.input) > 1 else None
    if second is None or second.data_type != TensorProto.FLOAT:
        yield node
    elif node.op_type == "Pow" and not second.dims and numpy_helper.to_array(second) == 2:
        yield make_node("Mul", [node.input[0]] * 2, node.output)
    elif node.op_type == "Conv" and len(second.dims) == 3:
        yield from _as_image(node, second)
    else:
        yield node


def _as_image(node: NodeProto, weights: TensorProto) -> Iterator[NodeProto]:
    """Only a convolution in two dimensions gets the blocked kernels, which copy no windows."""
    [output], given = node.output, {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    settings: dict[str, Any] = given | {
        key: [1, *given[key]] for key in ("dilations", "kernel_shape", "strides") if key in given
    }
    if "pads" in given:
        settings["pads"] = [0, given["pads"][0], 0, given["pads"][1]]
    yield make_node("Unsqueeze", [node.input[0], _HEIGHT], [f"{output}.image"])
    yield make_node("Unsqueeze", [weights.name, _HEIGHT], [f"{output}.weights"])
    yield make_node(
        "Conv", [f"{output}.image", f"{output}.weights", *node.input[2:]], [f"{output}.2d"], **settings
    )
    yield make_node("Squeeze", [f"{output}.2d", _HEIGHT], [output])
