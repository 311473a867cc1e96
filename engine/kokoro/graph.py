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
    is_float = second is not None and second.data_type == TensorProto.FLOAT
    rank = None if second is None else len(second.dims)
    if (
        node.op_type == "Pow"
        and second is not None
        and is_float
        and not rank
        and numpy_helper.to_array(second) == 2
    ):
        yield make_node("Mul", [node.input[0]] * 2, node.output)
    elif node.op_type == "Conv" and is_float and rank == 3:
        yield from _as_image(node, [*node.input], node.output[0])
    elif node.op_type == "ConvInteger" and len(node.input) == 4 and rank == 3:
        yield from _in_floats(node)
    else:
        yield node


def _as_image(node: NodeProto, inputs: list[str], output: str) -> Iterator[NodeProto]:
    """Only a convolution in two dimensions gets the blocked kernels, which copy no windows."""
    settings = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    for key in settings.keys() & {"dilations", "kernel_shape", "strides"}:
        settings[key] = [1, *settings[key]]
    if "pads" in settings:
        settings["pads"] = [0, settings["pads"][0], 0, settings["pads"][1]]
    image, weights, result = (f"{output}.{name}" for name in ("image", "weights", "2d"))
    yield make_node("Unsqueeze", [inputs[0], _HEIGHT], [image])
    yield make_node("Unsqueeze", [inputs[1], _HEIGHT], [weights])
    yield make_node("Conv", [image, weights, *inputs[2:]], [result], **settings)
    yield make_node("Squeeze", [result, _HEIGHT], [output])


def _in_floats(node: NodeProto) -> Iterator[NodeProto]:
    """The same sums of 8-bit numbers: the kernel for integers is the slower one."""
    [output], (samples, weights, *zeros) = node.output, node.input
    yield make_node("Constant", [], [f"{output}.one"], value_float=1.0)
    yield make_node("DequantizeLinear", [samples, f"{output}.one", zeros[0]], [f"{output}.x"])
    yield make_node("Cast", [weights], [f"{output}.raw"], to=TensorProto.FLOAT)
    yield make_node("Cast", [zeros[1]], [f"{output}.zero"], to=TensorProto.FLOAT)
    yield make_node("Sub", [f"{output}.raw", f"{output}.zero"], [f"{output}.w"])
    yield from _as_image(node, [f"{output}.x", f"{output}.w"], f"{output}.sums")
    yield make_node("Cast", [f"{output}.sums"], [output], to=TensorProto.INT32)
